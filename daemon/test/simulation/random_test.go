package simulation

import (
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// simulate runs the world that a seed stands for. Every tenth seed also has a world of tenants, which it runs next.
// A daring world seeks out the cases in which the manual allows repeats, to show that nothing else repeats even there.
func simulate(seed uint64, daring bool, only promise, trace io.Writer) *world {
	first := simulateFleet(seed, daring, only, trace)
	if first.broken != nil || seed%10 != 0 || daring {
		return first
	}
	second := simulateTenants(seed, only, trace)
	maps.Copy(second.reached, first.reached)
	second.now += first.now
	return second
}

func simulateFleet(seed uint64, daring bool, only promise, trace io.Writer) *world {
	w := newWorld(seed, randomSettings(rand.New(rand.NewPCG(seed, 0))))
	defer w.close()
	w.daring, w.only, w.trace = daring, only, trace
	w.logf("world", "%s in ticks of %v, %d numbers, clock-tolerance %v, max-age %v", w.layout, w.layout.Tick, w.numbers, w.tolerance, w.maxAge)
	goesBack := oneOf(w.rand, 0, 0, 0.1, 0.3)
	if daring {
		goesBack = 0.2
	} else if goesBack > 0 {
		w.keepClocksRight()
	}
	w.populate()
	w.addCounters()
	w.repeat(w.ttl/2, w.operate)
	w.repeat(w.ttl/4, w.drawSomewhere)
	w.operator.away = w.chance(0.3)
	if len(w.counters) > 0 && w.chance(0.4) {
		w.repeat(2*w.ttl, w.administer)
	}

	// Each world has only some kinds of fault, so that those meet each other often.
	menu := slices.DeleteFunc(slices.Clone(faults), func(fault) bool { return w.chance(0.65) })
	menu = append(menu, oneOf(w.rand, faults...))
	if daring {
		menu = append(menu, clones...)
	}
	if goesBack == 0 {
		menu = append(menu, termsRaised)
	}
	if goesBack > 0 {
		w.after(w.between(w.ttl/2, w.ttl), func() { w.consul.snapshot() })
		w.run(2 * w.ttl)
	}
	if w.chance(0.3) {
		w.run(aftermath + w.ttl/2) // a fleet in good health is owed more
	}
	for range 8 + w.rand.IntN(16) {
		w.run(w.upTo(w.ttl))
		if w.broken != nil {
			return w
		}
		switch {
		case w.chance(goesBack):
			if len(w.counters) > 0 && w.chance(0.3) {
				w.inject(lastBlocksUnseen)
			}
			w.inject(oneOf(w.rand, rollbacks...))
		case w.chance(goesBack):
			w.consul.snapshot()
		case w.ttl == time.Minute && w.chance(0.01):
			w.inject(longOutage)
		default:
			w.inject(oneOf(w.rand, menu...))
		}
	}
	w.run(w.ttl)
	w.settle()
	return w
}

func randomSettings(r *rand.Rand) settings {
	s := settings{
		layout: must(layout.Parse(oneOf(r, "thread", "thread", "snowflake", "compact56", "js53", "sonyflake",
			"instagram", "instagram", "instagram", "time:41,shard:8,machine:7,counter:7"))),
		numbers: oneOf[uint64](r, 1, 2, 2, 3, 4, 6, 8, 12),
		ttl:     oneOf[time.Duration](r, 3, 3, 3, 3, 3, 6, 6, 6, 6, 10, 10, 60) * time.Second,
		maxAge:  oneOf[time.Duration](r, 0, 10, 10, 10, 30) * time.Millisecond,
	}
	s.long = oneOf(r, 0, 3*s.ttl, 3*s.ttl, 8*s.ttl)
	s.tolerance = oneOf(r, 0, s.ttl/6, s.ttl/6, s.ttl)
	if lease.LeasesShards(s.layout) {
		s.numbers = min(s.numbers, 6)
	}
	s.workers = min(1+r.IntN(3), int(s.layout.Size(layout.Thread)))
	if s.layout.Width() == 64 && r.IntN(20) == 0 { // the sign bit comes within the run
		s.layout.Epoch = s.layout.Epoch.Add(origin.Add(5 * s.ttl).Sub(s.layout.End()))
	}
	return s
}

// keepClocksRight keeps all clocks within the tolerance of each other, with room for their drift.
func (w *world) keepClocksRight() { w.mostOffset = w.tolerance / 4 }

func (w *world) populate() {
	w.consul.maxOps = oneOf(w.rand, 7, 31) // so that a few shards need several batches
	skew, drifts, mixed := oneOf(w.rand, 0, 5*time.Millisecond, w.tolerance/2, w.ttl), w.chance(0.5), w.chance(0.2)
	skew, drifts = min(skew, w.mostOffset), drifts && w.mostOffset > 0
	for range 2 + w.rand.IntN(3) {
		h := w.addHost()
		h.offset = w.between(-skew, skew)
		if drifts {
			h.driftPPM = w.rand.Int64N(1001) - 500
			w.reached["drift"]++
		}
		if mixed {
			h.ttl *= time.Duration(1 + w.rand.IntN(2))
		}
		if lease.LeasesShards(w.layout) {
			h.choices = w.someNumbers()
		}
		w.after(w.upTo(2*w.ttl), func() {
			h.start()
			w.foundIfNew()
		})
		h.startLaneClients()
	}
	if !lease.LeasesShards(w.layout) && uint64(len(w.hosts)) > w.numbers {
		w.reached["more daemons than numbers"]++
	}
}

func (w *world) addCounters() {
	ttl, quarantine := w.between(time.Second, w.ttl).Milliseconds(), w.upTo(w.ttl).Milliseconds()
	kinds := []func(){
		func() { w.addSequence("adaptive", oneOf[uint64](w.rand, 2000, 1<<20), protocol.SequenceSettings{}) },
		func() {
			w.addSequence("fixed", 30, protocol.SequenceSettings{Block: new(uint64(10)), Start: new(uint64(2)), Stride: new(uint64(2))})
		},
		func() { w.addSequence("strict", 3, protocol.SequenceSettings{Block: new(uint64(1))}) },
		func() { w.addSequence("short", 100, protocol.SequenceSettings{Max: new(uint64(1000))}) },
		func() {
			w.addPool("lasting", oneOf[uint64](w.rand, 2000, 200_000), protocol.PoolSettings{MaxLength: new(6 + w.rand.IntN(2))})
		},
		func() { // This one grows before its first keys come back, unless demand is low.
			w.addPool("growing", 700_000, protocol.PoolSettings{MaxLength: new(8), TTLMS: oneOf[int64](w.rand, 2, 4, 30) * w.ttl.Milliseconds(), QuarantineMS: &quarantine})
		},
		func() {
			w.addPool("expiring", 400_000, protocol.PoolSettings{MaxLength: new(6 + w.rand.IntN(2)), TTLMS: ttl, QuarantineMS: &quarantine})
		},
	}
	for _, i := range w.rand.Perm(len(kinds))[:w.rand.IntN(3)] {
		kinds[i]()
	}
}

// repeat calls do at random, on average every period, for as long as the world runs.
func (w *world) repeat(period time.Duration, do func()) {
	w.after(w.between(0, 2*period), func() {
		do()
		w.repeat(period, do)
	})
}

// drawSomewhere sends a few requests for one counter so close together that their writes race.
func (w *world) drawSomewhere() {
	if len(w.counters) == 0 {
		return
	}
	c := oneOf(w.rand, w.counters...)
	for range 1 + w.rand.IntN(4) {
		w.after(w.between(0, 8*time.Millisecond), func() {
			if p := w.anyHost().process; p != nil {
				p.draw(c, 1+w.rand.Uint64N(oneOf(w.rand, 3, c.most)))
			}
		})
	}
}

// lastBlocksUnseen has a host take blocks of every counter and go down before another daemon has read them.
// If the store then goes back, only the margin of a recovery keeps their values from repeating.
var lastBlocksUnseen = fault{"host down just after taking blocks", func(h *host) {
	for range 3 {
		for _, c := range h.counters {
			if p := h.process; p != nil {
				p.draw(c, 1+h.rand.Uint64N(c.most))
			}
		}
		h.run(20 * time.Millisecond)
	}
	h.crash()
	h.cut(h.between(h.ttl, 4*h.ttl))
	h.startSoon()
}}
