//go:build !race

package simulation

import (
	"flag"
	"maps"
	"slices"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

var (
	soak     = flag.Bool("soak", false, "run the soak tests")
	soakTime = flag.Duration("soak-time", 3*time.Minute, "for how long the soak runs seeds")
)

func needSoak(t *testing.T) {
	t.Helper()
	if !*soak {
		t.Skip("this takes minutes; run `make soak`")
	}
}

func TestSoakFurtherSeeds(t *testing.T) {
	needSoak(t)
	soakFor := func(d time.Duration, daring bool) survey {
		end := time.Now().Add(d)
		s := explore(*firstSeed+*seeds, daring, func(uint64) bool { return time.Now().Before(end) })
		s.report(t)
		return s
	}
	soakFor(*soakTime-*soakTime/daringEvery, false).wantFewExcused(t)
	soakFor(*soakTime/daringEvery, true)
}

func TestSoakFleetOf1024(t *testing.T) {
	needSoak(t)
	w := newWorld(1, defaults("thread", 1024))
	defer w.close()
	measure := func(phase string, d time.Duration) {
		clear(w.consul.calls)
		w.run(d)
		t.Logf("store calls a second, %s (%v):", phase, d)
		total := 0
		for _, kind := range slices.Sorted(maps.Keys(w.consul.calls)) {
			t.Logf("%10.1f %s", float64(w.consul.calls[kind])/d.Seconds(), kind)
			total += w.consul.calls[kind]
		}
		t.Logf("%10.1f in all", float64(total)/d.Seconds())
	}
	requireServing := func() {
		if unserved := w.unserved(); unserved != "" || w.broken != nil {
			t.Fatalf("at %v: %s; violation: %v", w.now, unserved, w.broken)
		}
	}
	w.addHost().start()
	w.foundIfNew()
	for range 1023 {
		w.after(w.between(0, 10*time.Second), w.addHost().start)
	}
	measure("while all 1,024 daemons start within 10 s", 30*time.Second)
	requireServing()
	measure("at rest", 5*time.Minute)

	w.consul.loseQuorum(20 * time.Second)
	measure("during an election and just after it", 30*time.Second)
	requireServing()

	old := w.consul.snapshot()
	w.run(time.Minute)
	w.consul.restore(old)
	restored := w.now
	measure("after a restore", 90*time.Second)
	t.Logf("fences raised for that restore: %d, the last after %v", w.reached["fence"], (w.limits.fencedAt - restored).Round(time.Millisecond))
	w.hosts[0].process.recover()
	w.run(5 * time.Second)
	requireServing()

	w.hosts[0].process.create(w.addSequence("orders", 1, protocol.SequenceSettings{}))
	w.run(time.Second)
	for _, h := range w.hosts {
		w.repeat(10*time.Second, func() { h.process.draw(w.counters[0], 100) })
	}
	w.run(time.Minute)
	measure("while each daemon serves 10 values a second of one sequence", 2*time.Minute)
	requireServing()
}
