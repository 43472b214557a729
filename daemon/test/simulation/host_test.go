package simulation

import (
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/state/memory"
)

// A host is what outlives a process: clocks, a state folder, settings and a place in the network.
type host struct {
	*world
	name      string
	ttl       time.Duration
	choices   lease.Numbers // its --machines or --shards
	disk      disk
	runFolder runFolder
	process   *process // nil while it is down
	processes []*process

	offset    time.Duration // of the wall clock from true time, without drift
	driftPPM  int64         // of both clocks
	suspended time.Duration // in all; the monotonic clock leaves it out
	reverted  time.Duration // by how much images have taken its uptime back

	cutUntil      time.Duration
	readOnlyUntil time.Duration // the store refuses its commits
	deniedUntil   time.Duration // the store does not know its token
	retriedUntil  time.Duration // a proxy sends each of its commits twice
	flakyUntil    time.Duration
	diskFullUntil time.Duration
	diskHungUntil time.Duration
	troubledUntil time.Duration // by anything that can keep it from the store
	amnesiac      bool          // its state folder has lost something
	trap          *trap
}

// disk is a state folder.
type disk struct {
	memory  memory.Snapshot
	knows   knowledge
	unclean bool // the last run did not stop cleanly
}

// A trap springs when the host's daemon comes to a certain step.
type trap struct {
	phase  string // claim, renewal, release, draw, or beat for whatever the guard does
	step   string // if set, the only one that counts
	skip   int    // steps of that phase to let pass
	name   string
	spring func(*process)
}

func (w *world) addHost() *host {
	h := &host{world: w, name: fmt.Sprintf("h%d", len(w.hosts)), ttl: w.ttl, choices: lease.Range(0, w.numbers-1)}
	w.hosts = append(w.hosts, h)
	return h
}

func (h *host) drift() time.Duration { return h.now * time.Duration(h.driftPPM) / 1_000_000 }

func (h *host) mono() time.Duration { return h.now + h.drift() - h.suspended }

func (h *host) wall() time.Time {
	wrong := h.offset + h.drift()
	h.slowest, h.fastest = min(h.slowest, wrong), max(h.fastest, wrong)
	h.limits.slowestSince = min(h.limits.slowestSince, wrong)
	return origin.Add(h.now + wrong)
}

func (h *host) trouble(d time.Duration) { h.troubledUntil = max(h.troubledUntil, h.now+d+aftermath) }

// calmSince returns since when the host has been running and in easy reach of the store. It may lie ahead.
func (h *host) calmSince() time.Duration {
	if h.process == nil || h.process.stopping {
		return h.now + 1
	}
	return max(h.troubledUntil, h.consul.troubledUntil, h.process.started)
}

func (h *host) stepClock(by time.Duration) {
	by = min(max(h.offset+by, -h.mostOffset), h.mostOffset) - h.offset
	h.logf(h.name, "clock steps by %v", by)
	h.offset += by
	if p := h.process; p != nil {
		p.clockStepped(by)
	}
}

func (h *host) cut(d time.Duration) {
	h.logf(h.name, "cut off for %v", d)
	h.cutUntil = max(h.cutUntil, h.now+d)
	h.trouble(d)
}

func (h *host) deny(d time.Duration) {
	h.logf(h.name, "denied for %v", d)
	h.deniedUntil = max(h.deniedUntil, h.now+d)
	h.trouble(d)
}

// loseHolds ends what the host's process holds in the store, as the end of its agent does.
func (h *host) loseHolds() {
	if p := h.process; p != nil {
		h.consul.end(p.holder)
	}
}

func (h *host) flake(d time.Duration) {
	h.logf(h.name, "flaky link for %v", d)
	h.flakyUntil = max(h.flakyUntil, h.now+d)
	h.trouble(d)
}

func (h *host) pause(d time.Duration) {
	if p := h.process; p != nil {
		h.logf(h.name, "paused for %v", d)
		p.pausedUntil = max(p.pausedUntil, h.now+d)
		h.trouble(d)
	}
}

// suspend is a pause that the monotonic clock does not count.
func (h *host) suspend(d time.Duration) {
	if p := h.process; p != nil && h.now >= p.pausedUntil {
		h.pause(d)
		p.world.after(d, func() {
			if !p.dead {
				h.suspended += d
				p.clockStepped(0)
			}
		})
	}
}

func (h *host) crash() {
	if p := h.process; p != nil {
		h.logf(p.name, "killed")
		p.exit()
	}
}

// stop begins a clean stop, and calls then once the process is gone.
func (h *host) stop(then func()) {
	if p := h.process; p != nil {
		p.after(0, func() { p.stop(then) })
	}
}

func (h *host) replaceDisk(with disk) {
	h.crash()
	h.disk, h.amnesiac = with, true
}

// vanish ends a host with all that it has stored, as the end of a pod does. What starts under its name next is a newcomer.
func (h *host) vanish() {
	h.replaceDisk(disk{})
	h.runFolder = runFolder{}
}

// copy returns what a daemon finds in a copy of the state folder, which package state tells from the original.
func (d disk) copy() disk {
	d.memory.Member, d.memory.LastWrites, d.knows.leaseWrites = "", memory.LastWrites{}, 0
	return d
}

func (h *host) setShards(shards lease.Numbers) {
	h.logf(h.name, "reloads with the shards %s", shards)
	h.choices = shards
	if p := h.process; p != nil {
		p.after(0, func() {
			clear(p.covered)
			p.node.Leases.SetShards(h.choices)
		})
	}
}
