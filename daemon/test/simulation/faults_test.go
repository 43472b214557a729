package simulation

import (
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
	{"session dies early", killSessions},
	{"agent stops", stopAgent},
	{"claim overtaken", overtakeClaim},
	{"deposed leader", func(h *host) {
		h.consul.depose(h.upTo(3 * h.ttl))
		killSessions(h)
	}},
	{"election", func(h *host) { h.consul.loseQuorum(h.upTo(h.ttl * 3 / 2)) }},
	{"crash", func(h *host) {
		h.crash()
		h.startSoon()
	}},
	{"reboot", func(h *host) {
		h.crash()
		h.disk.ours, h.runFolder = false, runFolder{}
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
	{"fleet upgrade", func(h *host) {
		if p := h.process; p != nil && !p.stopping {
			p.Go("command", func() { _, _ = p.node.Fleet.Upgrade(p.commands, true) }) // It may be refused, like any command.
		}
	}},
	{"lost state folder", func(h *host) {
		h.replaceDisk(disk{})
		h.startSoon()
	}},
	{"copied state folder", func(h *host) {
		h.replaceDisk(h.anyHost().disk)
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

var rollbacks = []fault{
	{"restore", restoreAny},
	{"restore at a step", func(h *host) {
		h.setTrap("restore", func(*process) {
			delay := h.upTo(h.ttl)
			h.pause(delay + h.upTo(2*h.ttl))
			h.after(delay, func() { restoreAny(h) })
		})
	}},
	{"wipe", func(h *host) {
		h.consul.wipe()
		h.holdNewcomersBack()
	}},
}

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

func restoreAny(h *host) {
	h.consul.restore(oneOf(h.rand, h.consul.snapshots...))
	h.holdNewcomersBack()
}

func killSessions(h *host) {
	for _, id := range h.consul.liveSessions() {
		if h.chance(0.6) {
			h.consul.end(id)
		}
	}
}

// stopAgent ends a host's session and keeps it from learning so.
func stopAgent(h *host) {
	h.cut(h.upTo(2 * h.ttl))
	h.consul.end(h.disk.memory.Session)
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

// setTrap picks a step of a claim, renewal or release, and sees to it that one comes.
func (h *host) setTrap(name string, spring func(*process)) {
	h.trap = &trap{phase: oneOf(h.rand, "claim", "renewal", "release"), skip: h.rand.IntN(12), name: name, spring: spring}
	if h.trap.phase != "renewal" {
		h.stop(h.startSoon)
	}
}

// holdNewcomersBack sometimes follows the safe procedure, and keeps hosts that cannot notice the rollback away for a while.
func (w *world) holdNewcomersBack() {
	if w.chance(0.4) {
		return
	}
	for _, h := range w.hosts {
		if h.process == nil || !w.limits.witness(h.process.knows) {
			h.cut(w.between(w.ttl/4, w.ttl/2))
		}
	}
}
