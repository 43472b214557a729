package simulation

import (
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
)

// settle ends all faults. It requires that IDs come back without a person, and counters with no help but recover.
func (w *world) settle() {
	w.logf("world", "the faults are over")
	w.operator.resting, w.operator.away = true, true
	w.awaitService(w.unservedIDs)
	w.operator.away = false
	w.awaitService(w.unserved)
}

// awaitService keeps all hosts running until unserved finds nothing, which must not take longer than the faults' effects can last.
func (w *world) awaitService(unserved func() string) {
	calm, longest := max(w.now, w.consul.troubledUntil), w.ttl
	for _, h := range w.hosts {
		h.trap = nil
		h.stepClock(-h.offset)
		calm, longest = max(calm, h.troubledUntil, h.diskHungUntil), max(longest, h.ttl)
	}
	// A dead holder's holds last two TTLs, and a late witness may fence again. What a fast clock reserved must pass.
	patience := 2*w.long + 6*longest + 3*w.tolerance + 2*w.skew()
	for deadline := calm + patience; w.broken == nil; {
		for _, h := range w.hosts {
			h.start()
		}
		missing := unserved()
		if missing == "" {
			return
		}
		if w.now > deadline && w.foundAfterUnseenWipe() {
			deadline += patience
		} else if w.now > max(deadline, w.limits.wentBackAt+patience) {
			w.fail(servesAgain, "long after the last fault, %s", missing)
		}
		w.run(w.between(w.ttl/5, w.ttl/4)) // A fixed interval could meet a drained tick every time.
	}
}

// unserved returns something that the fleet should serve and does not.
func (w *world) unserved() string {
	if unserved := w.unservedIDs(); unserved != "" {
		return unserved
	}
	if w.anyBlocked() {
		return "the counters are still blocked"
	}
	for _, c := range w.counters {
		if unserved := w.idleCounter(c); unserved != "" {
			return unserved
		}
	}
	return ""
}

func (w *world) unservedIDs() string {
	serving := map[uint64]bool{}
	for _, h := range w.hosts {
		p := h.process
		if p == nil || p.stopping || w.now < p.pausedUntil {
			return h.name + " is not running"
		}
		for _, number := range p.node.Leases.Held() {
			request := ids.Request{Count: 1}
			if lease.LeasesShards(w.layout) {
				request.Shard, request.HasShard = number, true
			}
			status := p.takeIDs(p.connect(), request)
			serving[number] = serving[number] || status == protocol.OK || status == protocol.Exhausted
		}
	}
	return w.idleNumber(serving)
}

// idleNumber names a number that nobody serves, though a host wants it and, for a machine, has no other.
func (w *world) idleNumber(serving map[uint64]bool) string {
	for _, h := range w.hosts {
		if held := h.process.node.Leases.Held(); !lease.LeasesShards(w.layout) && len(held) > 0 && serving[held[0]] {
			continue
		}
		for number := range h.choices.All() {
			if !serving[number] {
				return fmt.Sprintf("%s wants the number %d, and nobody serves it", h.process.name, number)
			}
		}
	}
	return ""
}

func (w *world) idleCounter(c *tracked) string {
	draws, mayBeLost := make([]*draw, len(w.hosts)), false
	for i, h := range w.hosts {
		if h.process == nil {
			return h.name + " is not running"
		}
		draws[i] = h.process.draw(c, 1)
		mayBeLost = mayBeLost || c.behind && (h.amnesiac || !c.confirmed)
	}
	w.run(100 * time.Millisecond)
	for i, d := range draws {
		if !d.done || d.status != protocol.OK && (d.status != protocol.Blocked || !c.spent()) && d.status != protocol.Exhausted && (d.status != protocol.NotFound || !mayBeLost) {
			return fmt.Sprintf("%s does not serve %s (answered: %t, %v)", w.hosts[i].name, c.name, d.done, d.status)
		}
	}
	return ""
}
