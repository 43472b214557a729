package e2e

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// A draw makes one request, and enters what it gets in a ledger.
// For values that have an order, it returns them too.
type draw func(conn *harness.Conn, ledger *harness.Ledger) ([]protocol.Run, error)

func drawRuns(request func(*harness.Conn) ([]protocol.Run, error)) draw {
	return func(conn *harness.Conn, ledger *harness.Ledger) ([]protocol.Run, error) {
		runs, err := request(conn)
		ledger.Add(conn.RemoteAddr().String(), runs...)
		return runs, err
	}
}

func ids(count uint32) draw {
	return drawRuns(func(conn *harness.Conn) ([]protocol.Run, error) { return conn.IDs(count) })
}

func shardIDs(shard, count uint32) draw {
	return drawRuns(func(conn *harness.Conn) ([]protocol.Run, error) { return conn.ShardIDs(shard, count) })
}

func sequenceValues(name string, count uint32) draw {
	return drawRuns(func(conn *harness.Conn) ([]protocol.Run, error) { return conn.Sequence(name, count) })
}

func poolKeys(name string, count uint32) draw {
	return func(conn *harness.Conn, ledger *harness.Ledger) ([]protocol.Run, error) {
		keys, _, err := conn.Keys(name, count)
		ledger.AddKeys(conn.RemoteAddr().String(), keys...)
		return nil, err
	}
}

// newLedger returns a ledger that is checked when the test ends.
func newLedger(t *testing.T) *harness.Ledger {
	ledger := &harness.Ledger{}
	t.Cleanup(func() {
		if ledger.Count() == 0 && !t.Failed() && !t.Skipped() {
			t.Error("nothing was drawn")
		}
		if err := ledger.Check(); err != nil {
			t.Error(err)
		}
	})
	return ledger
}

// call is one request of a load.
type call struct {
	began, ended    time.Time
	lowest, highest uint64
	err             error
}

// load is a caller that draws over and over in the background, and redials a daemon that went away.
// It fails the test if values do not rise on one connection.
type load struct {
	t      *testing.T
	cancel context.CancelFunc
	done   sync.WaitGroup

	mutex sync.Mutex
	calls []call
}

// loadPause leaves the processor to other tests.
const loadPause = 5 * time.Millisecond

func startLoad(t *testing.T, d *harness.Daemon, ledger *harness.Ledger, next draw) *load {
	ctx, cancel := context.WithCancel(t.Context())
	l := &load{t: t, cancel: cancel}
	socket := d.Socket
	l.done.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(loadPause) {
			l.drawOnOneConnection(ctx, socket, ledger, next)
		}
	})
	t.Cleanup(func() { l.stop() })
	return l
}

func (l *load) drawOnOneConnection(ctx context.Context, socket string, ledger *harness.Ledger, next draw) {
	conn, err := harness.Dial(socket)
	if err != nil {
		l.record(call{began: time.Now(), ended: time.Now(), err: err})
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for previous := uint64(0); ; time.Sleep(loadPause) {
		began := time.Now()
		runs, err := next(conn, ledger)
		if ctx.Err() != nil {
			return
		}
		c := call{began: began, ended: time.Now(), err: err}
		if len(runs) > 0 {
			if c.lowest, c.highest = runs[0].First, runs[len(runs)-1].Last(); c.lowest <= previous {
				l.t.Errorf("%d came after %d on one connection to %s", c.lowest, previous, socket)
			}
			previous = c.highest
		}
		if l.record(c); err != nil && statusOf(err) == protocol.OK {
			return
		}
	}
}

func (l *load) record(c call) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.calls = append(l.calls, c)
}

// history returns the calls so far, in order.
func (l *load) history() []call {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clip(l.calls)
}

func (l *load) stop() []call {
	l.cancel()
	l.done.Wait()
	return l.history()
}

// waitFor waits for count calls that begin after since and pass check, and returns the first.
func (l *load) waitFor(since time.Time, count int, check func(error) error) call {
	l.t.Helper()
	var passed []call
	harness.Eventually(l.t, fmt.Sprint(count, " calls"), func() error {
		passed = nil
		var last error
		for _, c := range l.history() {
			if c.began.After(since) {
				if last = check(c.err); last == nil {
					passed = append(passed, c)
				}
			}
		}
		if len(passed) < count {
			return fmt.Errorf("%d so far; the last error is %s", len(passed), fmt.Sprint(last))
		}
		return nil
	})
	return passed[0]
}

// waitServed waits for count more calls to succeed, and returns the first.
func (l *load) waitServed(count int) call {
	l.t.Helper()
	return l.waitFor(time.Now(), count, succeeded)
}

func succeeded(err error) error { return err }

// waitAllServed waits for count more calls of each load to succeed.
func waitAllServed(loads []*load, count int) {
	since := time.Now()
	for _, l := range loads {
		l.t.Helper()
		l.waitFor(since, count, succeeded)
	}
}

// waitAnswered waits for count calls that begin after since, whatever their outcome, and returns the first.
func (l *load) waitAnswered(since time.Time, count int) call {
	l.t.Helper()
	return l.waitFor(since, count, func(error) error { return nil })
}

// waitRefused waits for one more call to be refused with a status.
func (l *load) waitRefused(status protocol.Status) call {
	l.t.Helper()
	return l.waitFor(time.Now(), 1, func(err error) error { return refusedWith(err, status) })
}

func served(calls []call) []call {
	return slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return c.err != nil })
}

func wantNoError(t *testing.T, calls []call) {
	t.Helper()
	if i := slices.IndexFunc(calls, func(c call) bool { return c.err != nil }); i >= 0 {
		t.Errorf("%d of %d calls failed, the first at %s: %v",
			len(calls)-len(served(calls)), len(calls), calls[i].ended.Format(time.StampMilli), calls[i].err)
	}
}

// wantOrdered checks that a call which began after another had ended got greater values.
func wantOrdered(t *testing.T, calls []call) {
	t.Helper()
	byBeginning, byEnd := served(calls), served(calls)
	slices.SortFunc(byBeginning, func(a, b call) int { return a.began.Compare(b.began) })
	slices.SortFunc(byEnd, func(a, b call) int { return a.ended.Compare(b.ended) })
	var received uint64
	for _, c := range byBeginning {
		for ; byEnd[0].ended.Before(c.began); byEnd = byEnd[1:] {
			received = max(received, byEnd[0].highest)
		}
		if c.lowest <= received {
			t.Errorf("%d was drawn after %d had been received", c.lowest, received)
			return
		}
	}
}
