package simulation

import (
	"context"
	"time"

	"example.com/idgen/daemon/internal/lease"
)

// A fault befalls one host, or the store. Durations scale with the TTL, so that they end on either side of a ceiling.
type fault struct {
	name   string
	inject func(h *host)
}

var faults = []fault{
	{"clock step back", func(h *host) { h.stepClock(-h.upTo(h.tolerance + h.ttl)) }},
	{"clock step forward", func(h *host) { h.stepClock(h.upTo(2 * h.ttl)) }},
	{"clock corrected", func(h *host) { h.stepClock(-h.offset) }},
	{"pause", func(h *host) { h.pause(h.upTo(3 * h.ttl)) }},
	{"suspend", func(h *host) { h.suspend(h.upTo(3 * h.ttl)) }},
	{"partition", func(h *host) { h.cut(h.upTo(4 * h.ttl)) }},
	{"flaky link", func(h *host) { h.flake(h.upTo(3 * h.ttl)) }},
	{"flaky store", func(h *host) {
		for _, each := range h.hosts {
			each.flake(h.upTo(2 * h.ttl))
		}
	}},
	{"holds end early", endHolds},
	{"agent stops", stopAgent},
	{"claim overtaken", overtakeClaim},
	{"token refused", func(h *host) { h.deny(h.upTo(3 * h.ttl)) }},
	{"all daemons stopped", func(h *host) { h.stopAll(func(each *host) { each.stop(nil) }) }},
	{"election", func(h *host) { h.consul.loseQuorum(h.upTo(h.ttl * 3 / 2)) }},
	{"crash", func(h *host) {
		h.crash()
		h.startSoon()
	}},
	{"reboot", func(h *host) {
		h.crash()
		h.runFolder = runFolder{}
		h.stepClock(h.upTo(h.ttl) * oneOf[time.Duration](h.rand, -1, 1))
		h.startSoon()
	}},
	{"crash loop", func(h *host) {
		for i := range 2 + h.rand.IntN(8) {
			h.after(time.Duration(i)*h.ttl/20, func() {
				h.crash()
				h.start()
			})
		}
	}},
	{"restart", func(h *host) { h.stop(h.startSoon) }},
	{"crash at a step", func(h *host) {
		h.setTrap("crash", func(*process) {
			h.crash()
			h.startSoon()
		})
	}},
	{"pause at a step", func(h *host) { h.setTrap("pause", func(*process) { h.pause(h.upTo(3 * h.ttl)) }) }},
	{"stalled request", func(h *host) {
		if h.process != nil {
			h.process.stallRequest(h.upTo(h.ttl))
			if h.chance(0.5) {
				h.stop(h.startSoon)
			}
		}
	}},
	{"full disk", func(h *host) { h.diskFullUntil = h.now + h.upTo(2*h.ttl) }},
	{"hung disk", func(h *host) {
		d := h.upTo(3 * h.ttl)
		h.diskHungUntil = max(h.diskHungUntil, h.now+d)
	}},
	{"restart in an outage", func(h *host) {
		h.cut(h.between(h.ttl/2, 4*h.ttl))
		h.stop(h.start)
	}},
	{"crash in an outage", func(h *host) {
		h.cut(h.between(h.ttl/2, 4*h.ttl))
		h.crash()
		h.stepClock(-oneOf(h.rand, 0, h.upTo(h.ttl)))
		h.start()
	}},
	{"release of unknown outcome", func(h *host) {
		h.trap = &trap{phase: "release", step: "commit", skip: 1, name: "cut", spring: func(*process) {
			h.cut(h.upTo(2 * h.ttl))
			h.crash()
			h.startSoon()
		}}
		h.stop(h.startSoon)
	}},
	{"copied run folder", func(h *host) {
		copied := h.runFolder.copy(h.rand.Uint64())
		h.after(h.upTo(h.ttl), func() {
			h.stop(func() {
				h.cut(h.upTo(2 * h.ttl))
				h.runFolder = copied
				h.startSoon()
			})
		})
	}},
	{"damaged resume record", func(h *host) {
		h.crash()
		h.runFolder.damage(h.rand)
		h.startSoon()
	}},
	{"lost state folder", func(h *host) {
		h.replaceDisk(disk{})
		h.startSoon()
	}},
	{"copied state folder", func(h *host) {
		copied := h.anyHost().disk.copy()
		h.vanish()
		h.disk = copied
		h.startSoon()
	}},
	{"shards move", func(h *host) {
		if lease.LeasesShards(h.layout) {
			for _, each := range []*host{h, h.anyHost()} {
				each.setShards(h.someNumbers())
			}
		}
	}},
}

// termsRaised lets leases be longer. A snapshot from before that gives too short a fence, so these worlds restore none.
var termsRaised = fault{"terms raised", func(h *host) {
	if p := h.process; p != nil {
		p.command("fleet raise", nil, func(ctx context.Context) error {
			_, err := p.node.Guard.RaiseTerms(ctx, p.node.Settings.Terms)
			return err
		})
		for _, each := range h.hosts {
			each.trouble(each.ttl) // Each daemon reserves more only from its next renewal on.
		}
	}
}}

var longOutage = fault{"half an hour without quorum", func(h *host) { h.consul.loseQuorum(30 * time.Minute) }}

func (w *world) inject(f fault) {
	if w.broken != nil {
		return // The world has stopped, perhaps before the snapshot that a restore needs.
	}
	h := w.anyHost()
	w.note(h.name, f.name)
	f.inject(h)
}

func (w *world) anyHost() *host { return oneOf(w.rand, w.hosts...) }

func (w *world) someNumbers() lease.Numbers {
	var numbers []uint64
	for number := range w.numbers {
		if w.chance(0.5) {
			numbers = append(numbers, number)
		}
	}
	return lease.Of(numbers...)
}

func (h *host) startSoon() { h.after(h.upTo(h.ttl), h.start) }

// stopAll ends every process, and starts the hosts again one by one, some of them only after a silence.
func (w *world) stopAll(end func(*host)) {
	pause := w.upTo(3 * w.ttl)
	for _, h := range w.hosts {
		end(h)
		w.after(pause+w.upTo(3*w.ttl), h.start)
	}
}

func endHolds(h *host) {
	for _, name := range h.consul.liveHolders() {
		if h.chance(0.6) {
			h.consul.end(name)
		}
	}
}

// stopAgent ends a host's holds and keeps it from learning so.
func stopAgent(h *host) {
	h.cut(h.upTo(2 * h.ttl))
	h.loseHolds()
}

// overtakeClaim holds a claim up between its read and its write, while a rival comes and then loses its agent.
func overtakeClaim(h *host) {
	rival := h.anyHost()
	h.trap = &trap{phase: "claim", step: "commit", name: "pause", spring: func(*process) {
		d := h.between(h.ttl/10, h.ttl)
		h.pause(d)
		rival.start()
		h.after(d-h.upTo(d), func() { stopAgent(rival) })
	}}
	rival.stop(nil)
	rival.after(h.ttl, rival.start)
	h.stop(h.startSoon)
}

// setTrap picks a step of a claim, renewal, release, beat or draw, and sees to it that a claim or a release comes.
func (h *host) setTrap(name string, spring func(*process)) {
	h.trap = &trap{phase: oneOf(h.rand, "claim", "renewal", "release", "beat", "draw"), skip: h.rand.IntN(12), name: name, spring: spring}
	if h.trap.phase == "claim" || h.trap.phase == "release" {
		h.stop(h.startSoon)
	}
}
