package benchmarks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// These two studies print figures beside others of the same run. Like TestMeasure, they only report a missed target.

func needMeasuring(t *testing.T) {
	if !*measureFlag {
		t.Skip("this is a benchmark, which runs with -measure; see docs/performance.md")
	}
}

// TestMeasureScopeOverload asks for new scopes twice as fast as a store that is 5 ms away can start them.
func TestMeasureScopeOverload(t *testing.T) {
	const span = 5 * time.Second
	needMeasuring(t)
	b := newBenchmark(t, 0)
	link, member := b.consul().NewFleet().Proxied(t)
	d := b.startDaemon(member.Flags("--max-connections", "10000")...).daemon
	link.Delay(5 * time.Millisecond)
	for _, family := range []string{"steady", "flooded"} {
		d.Run("sequence", "create", family, "--scoped", "--max-scopes", "10000000")
	}
	idle := b.idLatency(d, func() { time.Sleep(span) })
	// Few enough callers that none is refused, and enough that every transaction is full.
	capacity, _, _ := b.startScopes(d, "steady", 60, 0, span)
	var served, busy, failed float64
	// The flood and Consul take processor time from everything on this host, which a daemon without any part in it shows.
	var loaded float64
	bystander := b.idLatency(b.startDaemon().daemon, func() {
		loaded = b.idLatency(d, func() { served, busy, failed = b.startScopes(d, "flooded", 1000, 2*capacity, span) })
	})

	fmt.Printf("new scopes a second: %.0f at most; of %.0f asked for, %.0f served (%.0f%% of the most; the target is 80%%), %.0f BUSY, %.0f failed\n",
		capacity, served+busy+failed, served, 100*served/capacity, busy, failed)
	fmt.Printf("99th percentile of an ID: %.0f µs idle, %.0f µs meanwhile (%.2f times; the target is 2), which is %.2f times that of another daemon meanwhile\n",
		idle*1e6, loaded*1e6, loaded/idle, loaded/bystander)
}

// idLatency returns the 99th percentile, in seconds, of IDs that are drawn once a millisecond while work runs.
func (b *benchmark) idLatency(d *harness.Daemon, work func()) float64 {
	conn := d.Dial()
	var done atomic.Bool
	var waits []float64
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for ; !done.Load(); time.Sleep(time.Millisecond) {
			start := time.Now()
			if _, err := conn.IDs(1); err != nil {
				b.t.Error(err)
				return
			}
			waits = append(waits, time.Since(start).Seconds())
		}
	})
	work()
	done.Store(true)
	drawing.Wait()
	return quantile(waits, 0.99)
}

// startScopes draws from new scopes at a rate, or without a pause if that is 0. It returns the outcomes a second.
func (b *benchmark) startScopes(d *harness.Daemon, family string, callers int, rate float64, span time.Duration) (served, busy, failed float64) {
	var counts [3]atomic.Int64
	var all sync.WaitGroup
	names := make(chan int)
	for range callers {
		conn := d.Dial()
		all.Go(func() {
			defer conn.Close()
			for name := range names {
				_, err := conn.Sequence(fmt.Sprint(family, "/tenant-", name), 1)
				if refusal, ok := errors.AsType[*protocol.Error](err); ok && refusal.Status == protocol.Busy {
					counts[1].Add(1)
				} else if err != nil {
					counts[2].Add(1)
				} else {
					counts[0].Add(1)
				}
			}
		})
	}
	start := time.Now()
	for name := 0; time.Since(start) < span; name++ {
		if rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(float64(name) / rate * float64(time.Second)))))
		}
		names <- name
	}
	close(names)
	all.Wait()
	took := time.Since(start).Seconds()
	return float64(counts[0].Load()) / took, float64(counts[1].Load()) / took, float64(counts[2].Load()) / took
}

// TestMeasureManyCounters draws from many scopes, or imports many pools, and then restarts the daemon.
func TestMeasureManyCounters(t *testing.T) {
	needMeasuring(t)
	for _, store := range []string{onEmbedded, onConsul} {
		var fewest time.Duration
		for _, size := range []struct{ scopes, pools int }{{scopes: 30_000}, {scopes: 300_000}, {pools: 30_000}} {
			t.Run(fmt.Sprintf("%s, %d scopes, %d pools", store, size.scopes, size.pools), func(t *testing.T) {
				firstID, used, restarted := newBenchmark(t, 0).studyCounters(store, size.scopes, size.pools)
				fewest = cmp.Or(fewest, firstID)
				fmt.Printf("first ID after %v (%.2f times that with the fewest); idle in %.0f MiB, and in %.0f after a restart (the target is 64)\n",
					firstID.Round(time.Millisecond), firstID.Seconds()/fewest.Seconds(), used/(1<<20), restarted/(1<<20))
			})
		}
	}
}

// studyCounters returns the shortest time to the first ID, and the memory of the idle daemon before and after the restarts.
func (b *benchmark) studyCounters(store string, scopes, pools int) (firstID time.Duration, used, restarted float64) {
	const settling = 45 * time.Second
	flags := []string{"--max-wait", "1m"}
	if store == onConsul {
		flags = harness.NewFleetOnItsOwnServer(b.t).Flags(flags...)
	}
	s := b.startDaemon(flags...)
	b.drawFromScopes(s.daemon, scopes)
	b.importPools(s.daemon, pools)
	time.Sleep(settling)
	firstID, used = time.Hour, b.memory(s, "VmRSS")
	for range 5 {
		s.daemon.Stop()
		firstID = min(firstID, b.timeFirstID(s.daemon))
	}
	s.pid = s.daemon.PID()
	time.Sleep(settling)
	return firstID, used, b.memory(s, "VmRSS")
}

func (b *benchmark) drawFromScopes(d *harness.Daemon, count int) {
	d.Run("sequence", "create", "orders", "--scoped", "--max-scopes", "10000000")
	var next atomic.Int64
	var all sync.WaitGroup
	for range 60 {
		conn := d.Dial()
		all.Go(func() {
			defer conn.Close()
			for name := next.Add(1); name <= int64(count); name = next.Add(1) {
				if _, err := conn.Sequence(fmt.Sprint("orders/tenant-", name), 1); err != nil {
					b.t.Error(err)
					return
				}
			}
		})
	}
	all.Wait()
}

func (b *benchmark) importPools(d *harness.Daemon, count int) {
	d.HTTP().JSON(http.MethodPut, "/v1/keys/p0", "{}", nil)
	if count == 0 {
		return
	}
	var file map[string]any
	b.must(json.Unmarshal([]byte(d.Run("export")), &file))
	file["machines"] = map[string]any{}
	pools := file["pools"].(map[string]any)
	for i := range count {
		pools[fmt.Sprint("p", i)] = pools["p0"]
	}
	text, err := json.Marshal(file)
	b.must(err)
	d.Import(string(text))
}
