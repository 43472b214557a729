package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

const sixDigitKeys = 1_000_000

// startPlain starts a daemon without the race detector, under which the tests of whole pools take too long.
func startPlain(t *testing.T, clock *harness.Clock, flags ...string) *harness.Daemon {
	t.Helper()
	d := harness.NewDaemon(t, flags...)
	d.Binary, d.Clock = harness.PlainBinary(t), clock
	return d.Start().WaitReady()
}

// nextKeys draws keys, and tries again while the store is merely slow.
func nextKeys(t *testing.T, conn *harness.Conn, count uint32) (keys []string, expires time.Time, err error) {
	t.Helper()
	harness.Eventually(t, "keys", func() error {
		if keys, expires, err = conn.Keys("pins", count); statusOf(err).Retryable() {
			return err
		}
		return nil
	})
	return keys, expires, err
}

func sixDigits(t *testing.T, key string) uint64 {
	number, err := strconv.ParseUint(key, 10, 64)
	if err != nil || len(key) != 6 {
		t.Fatalf("%q is not a key of six digits", key)
	}
	return number
}

// drawAllSixDigitKeys checks that each key comes once, and returns what follows the last.
func drawAllSixDigitKeys(t *testing.T, conn *harness.Conn) ([]string, error) {
	t.Helper()
	var ledger harness.Ledger
	for left := sixDigitKeys; left > 0; {
		keys, expires, err := nextKeys(t, conn, uint32(min(left, protocol.MaxCount)))
		if err != nil || !expires.IsZero() {
			t.Fatalf("with %d keys left: expiry %v, %v", left, expires, err)
		}
		for _, key := range keys {
			ledger.Add("the pool", protocol.Run{First: sixDigits(t, key), Length: 1})
		}
		left -= len(keys)
	}
	if err := ledger.Check(); err != nil {
		t.Fatal(err)
	}
	keys, _, err := nextKeys(t, conn, 1)
	return keys, err
}

func TestFullPoolGrows(t *testing.T) {
	t.Parallel()
	d := startPlain(t, nil, newFleet(t).Flags()...)
	d.Run("keys", "create", "pins", "--alphabet", "digits", "--length", "6")
	if keys, err := drawAllSixDigitKeys(t, d.Dial()); err != nil || len(keys[0]) != 7 {
		t.Errorf("after all keys of six digits: %q, %v", keys, err)
	}
	var pool protocol.Pool
	if d.HTTP().JSON(http.MethodGet, "/v1/keys/pins", "", &pool); pool.Length != 7 || pool.Used+pool.Free != 10*sixDigitKeys {
		t.Errorf("the pool is %+v", pool)
	}
}

func TestFullPoolAtItsMaxLengthIsExhausted(t *testing.T) {
	t.Parallel()
	d := startPlain(t, nil, newFleet(t).Flags()...)
	d.Run("keys", "create", "pins", "--alphabet", "digits", "--length", "6", "--max-length", "6")
	_, err := drawAllSixDigitKeys(t, d.Dial())
	wantRefusal(t, err, protocol.Exhausted, "pins")
	d.Stop()
	wantProblem(t, d.Start().WaitReady().HTTP().Get("/v1/keys/pins/next"), 410, "EXHAUSTED")
}

const keyTTL, keyQuarantine = 24 * time.Hour, 6 * time.Hour

// expiringPool follows each key of a pool with a TTL, whose daemons share one stepped clock.
type expiringPool struct {
	t        *testing.T
	clock    *harness.Clock
	expiryMS []int64 // by key; 0 if never issued
	returned int     // how many keys were issued again
}

func newExpiringPool(t *testing.T, d *harness.Daemon) *expiringPool {
	d.Run("keys", "create", "pins", "--alphabet", "digits", "--length", "6", "--max-length", "6",
		"--ttl", keyTTL.String(), "--quarantine", keyQuarantine.String())
	return &expiringPool{t: t, clock: d.Clock, expiryMS: make([]int64, sixDigitKeys)}
}

// draw takes up to count keys, fails the test if one is back too soon, and reports whether it got any.
func (p *expiringPool) draw(conn *harness.Conn, count uint32) bool {
	p.t.Helper()
	began := time.Now().Add(p.clock.Offset())
	keys, expires, err := nextKeys(p.t, conn, count)
	ended := time.Now().Add(p.clock.Offset())
	if err != nil {
		wantRefusal(p.t, err, protocol.Exhausted)
		return false
	}
	if issued := expires.Add(-keyTTL); issued.Before(began.Add(-time.Second)) || issued.After(ended) {
		p.t.Fatalf("keys drawn at %v expire at %v", ended, expires)
	}
	for _, key := range keys {
		expiryMS := &p.expiryMS[sixDigits(p.t, key)]
		if *expiryMS != 0 {
			p.returned++
		}
		if last := time.UnixMilli(*expiryMS); ended.Before(last.Add(keyQuarantine)) {
			p.t.Fatalf("%s, with an expiry of %v, came back at %v", key, last, ended)
		}
		*expiryMS = expires.UnixMilli()
	}
	return true
}

// drain draws until the pool has had nothing to give for a while.
func (p *expiringPool) drain(conn *harness.Conn) {
	p.t.Helper()
	for lastKey := time.Now(); time.Since(lastKey) < 2*time.Second; time.Sleep(loadPause) {
		if p.draw(conn, protocol.MaxCount) {
			lastKey = time.Now()
		}
	}
}

func TestKeysComeBackOnlyAfterExpiryAndQuarantine(t *testing.T) {
	t.Parallel()
	flags, clock := newFleet(t).Flags(quickRollCall...), harness.NewClock(t, 0)
	busy := startPlain(t, clock, flags...)
	pool, conn := newExpiringPool(t, busy), busy.Dial()
	pauseWithABlock := func() (resume func()) {
		d := startPlain(t, clock, flags...)
		held := d.Dial()
		pool.draw(held, 1)
		d.Signal(syscall.SIGSTOP)
		return func() {
			d.Signal(syscall.SIGCONT)
			pool.draw(held, 500)
		}
	}
	resumeEarly, resumeLate := pauseWithABlock(), pauseWithABlock()
	pool.drain(conn)

	// If keys were issued now from the block taken earlier, they would still be live when the pool reuses that block.
	clock.Set(keyTTL - time.Hour)
	resumeEarly()
	clock.Set(keyTTL + keyQuarantine - 10*time.Minute)
	pool.drain(conn)

	clock.Set(keyTTL + keyQuarantine + 3*time.Hour)
	harness.Eventually(t, "the keys to come back", func() error {
		if pool.draw(conn, protocol.MaxCount); pool.returned < sixDigitKeys*9/10 {
			return fmt.Errorf("%d so far", pool.returned)
		}
		return nil
	})
	pool.drain(conn)
	resumeLate() // by now another daemon has issued the keys of its block again
}

func TestPoolRecordStaysSmall(t *testing.T) {
	t.Parallel()
	d := startPlain(t, harness.NewClock(t, 0)) // On a shared store, each step would cost a roll call.
	d.Run("keys", "create", "pins", "--length", "8", "--ttl", "1m", "--quarantine", "40h")
	conn := d.Dial()
	// If the pool stored a mark for each step, it would pass its limit on marks before the first one expired.
	const steps, step = 600, 5 * time.Minute
	var last []byte
	for i := range steps {
		d.Clock.Set(time.Duration(i) * step)
		_, _, err := nextKeys(t, conn, 1)
		must(t, err)
		var export struct{ Pools map[string]json.RawMessage }
		d.HTTP().JSON(http.MethodGet, "/v1/export", "", &export)
		var record bytes.Buffer
		must(t, json.Compact(&record, export.Pools["pins"]))
		if record.Len() >= 16_000 || bytes.Equal(record.Bytes(), last) {
			t.Fatalf("at step %d, the record is too long or unchanged: %s", i, &record)
		}
		last = record.Bytes()
	}
	var pool protocol.Pool
	if d.HTTP().JSON(http.MethodGet, "/v1/keys/pins", "", &pool); pool.Recovered == 0 {
		t.Errorf("no key came back: %+v", pool)
	}
}
