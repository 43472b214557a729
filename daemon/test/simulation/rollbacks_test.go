package simulation

import (
	"slices"
	"time"
)

// rollbacks are the ways in which the store goes back, with what befalls the daemons around that moment.
var rollbacks = []fault{
	{"restore", restoreAny},
	{"wipe", func(h *host) { h.consul.wipe() }},
	{"restore at a step", func(h *host) {
		h.setTrap("restore", func(*process) {
			// The snapshot is as the step's read found the store, so its write can pass every check after the restore.
			fresh, delay := h.consul.snapshot(), h.oldAge()+h.upTo(h.ttl)
			h.pause(delay + h.upTo(h.ttl))
			h.after(delay, func() { h.consul.restore(fresh) })
		})
	}},
	{"restore after an outage", func(h *host) {
		d := h.upTo(2 * h.ttl)
		h.consul.loseQuorum(d)
		h.after(d, func() { restoreAny(h) })
		for _, each := range h.someHosts() {
			each.vanish()
			each.start() // It is waiting when the store comes back.
		}
	}},
	{"two restores in a row", func(h *host) {
		restoreAny(h)
		h.after(h.upTo(2*h.ttl), func() { restoreAny(h) })
	}},
	{"all daemons gone with their folders", func(h *host) {
		h.stopAll((*host).vanish)
		goBack(h)
	}},
	{"rollback while all daemons are down", func(h *host) {
		h.stopAll((*host).crash)
		goBack(h)
	}},
	{"newcomer first", func(h *host) {
		h.vanish()
		h.arriveFirst()
	}},
	{"long-stopped daemon first", func(h *host) {
		h.crash()
		h.afterSnapshot(h.arriveFirstAt)
	}},
	{"long-absent daemon first", func(h *host) {
		h.cut(2 * h.oldAge())
		h.after(h.oldAge(), func() { h.afterSnapshot(h.arriveFirstAt) })
	}},
	{"daemon away since the snapshot", func(h *host) {
		oneOf(h.rand, h.cut, h.pause, h.suspend)(h.oldAge() + h.upTo(h.ttl))
		h.afterSnapshot(h.consul.restore)
	}},
	{"tokens taken back", func(h *host) {
		restoreAny(h)
		for _, each := range h.someHosts() {
			each.deny(h.upTo(5 * h.ttl))
		}
	}},
}

// oldAge is the age beyond which a snapshot is no longer young.
func (w *world) oldAge() time.Duration {
	return w.consul.silence() + max(w.skew(), w.tolerance) + w.ttl/10
}

// anySnapshot returns one that is no longer young, unless the world is daring. It returns nil if there is none.
func (w *world) anySnapshot() *snapshot {
	suitable := slices.DeleteFunc(slices.Clone(w.consul.snapshots), func(s *snapshot) bool { return !w.daring && w.now-s.takenAt < w.oldAge() })
	if len(suitable) == 0 {
		return nil
	}
	return oneOf(w.rand, suitable...)
}

func restoreAny(h *host) {
	if s := h.anySnapshot(); s != nil {
		h.consul.restore(s)
	}
}

func goBack(h *host) {
	if h.chance(0.2) {
		h.consul.wipe()
	} else {
		restoreAny(h)
	}
}

// afterSnapshot takes a snapshot, and calls then once that is old.
func (w *world) afterSnapshot(then func(*snapshot)) {
	s := w.consul.snapshot()
	w.after(w.oldAge(), func() { then(s) })
}

func (h *host) arriveFirst() {
	if s := h.anySnapshot(); s != nil {
		h.arriveFirstAt(s)
	}
	h.start()
}

// arriveFirstAt restores a snapshot while all other hosts are cut off, and go on serving what they have reserved.
func (h *host) arriveFirstAt(s *snapshot) {
	for _, other := range h.hosts {
		if other != h {
			other.cut(h.upTo(4*h.ttl + h.long))
		}
	}
	h.consul.restore(s)
	h.start()
}

func (w *world) someHosts() []*host {
	return slices.DeleteFunc(slices.Clone(w.hosts), func(*host) bool { return w.chance(0.5) })
}

// clones are the faults that copy a machine with its memory. Only daring worlds have them.
var clones = []fault{
	{"twin", func(h *host) {
		if twin := h.anyHost(); twin != h {
			twin.become(h.image())
			twin.start()
		}
	}},
	{"reverted machine", func(h *host) {
		old := h.image()
		h.after(h.upTo(4*h.ttl), func() {
			h.become(old)
			h.start()
		})
	}},
}

// An image is a snapshot of a virtual machine. The simulation cannot copy a running process, so the machine that
// starts from an image resumes the lease from the resume record, as the process in the image would go on with it.
type image struct {
	disk      disk
	runFolder runFolder
	uptime    time.Duration
}

func (h *host) image() image {
	if h.process != nil {
		h.runFolder.duty.aliveAt = h.now
	}
	h.runFolder.cloned = true
	return image{h.disk, h.runFolder.clone(), h.uptime()}
}

func (h *host) become(i image) {
	h.replaceDisk(i.disk)
	h.runFolder = i.runFolder
	h.runFolder.fromImage = true
	h.reverted += h.uptime() - i.uptime
}
