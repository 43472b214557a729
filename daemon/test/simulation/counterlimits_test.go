package simulation

import (
	"slices"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/store"
)

// A taking is one write that moved a counter on, and so one block. Excuses attach to takings: two that share
// values may both issue them only if a limit explains that very pair, so no excuse reaches a third.
type taking struct {
	by     *process
	serial int
	end    position

	// blind is set if its sender could not know that the store had lost earlier takings.
	blind bool
	// lostFrom is set if a recovery without its host's report went on from this position, below the taking's end.
	lostFrom *position
}

// takingOf returns the write that took a block.
func (c *tracked) takingOf(p *process, block counter.Block) *taking {
	reached := block.Record.Position()
	for _, t := range slices.Backward(c.takings) {
		if t.by == p && t.end == (position{reached.Length, reached.Next - reached.Base}) {
			return t
		}
	}
	p.fail(failsClosed, "%s issued values of %s that no write of its own has taken", p.name, c.name)
	return &taking{}
}

// explained reports whether a limit explains that two ranges clash, from the given position in each upwards.
func explained(issued, earlier *valueRange, inEarlier, inIssued position) bool {
	older, newer, inOlder := earlier.from, issued.from, inEarlier
	if newer.serial < older.serial { // A host that is cut off serves its old block late.
		older, newer, inOlder = newer, older, inIssued
	}
	return older != newer && (newer.blind || older.lostFrom != nil && !inOlder.before(*older.lostFrom))
}

// stepBackExplained reports whether a limit explains each of the earlier ranges that reach as high as the one just issued.
func stepBackExplained(issued *valueRange, earlier []valueRange, stride uint64) bool {
	return !slices.ContainsFunc(earlier, func(other valueRange) bool {
		return other.last >= issued.first &&
			!explained(issued, &other, other.positionOf(max(other.first, issued.first), stride), issued.positionOf(issued.first, stride))
	})
}

// learnCounter notes a write of a counter that was confirmed.
func (p *process) learnCounter(op store.Op) {
	if p.tenants != nil {
		return
	}
	c, reached := p.counterAt(op.Key), decoded[counterRecord](op.Value).position()
	c.confirmed = true
	if p.knows.counters[c.slot].before(reached) {
		p.knows.counters[c.slot] = reached
	}
}

func (l *limits) counterWritten(p *process, c *tracked, blind limit) {
	before, after := c.record, l.stored(c)
	c.record = after
	switch {
	case after.Blocked:
	case before.Blocked:
		l.recovered(c, before, after)
	case before.position().before(after.position()):
		t := &taking{by: p, serial: len(c.takings), end: after.position(), blind: blind != "" && c.behind}
		c.takings = append(c.takings, t)
		if t.blind {
			l.noteLimit(c, blind)
		}
	}
}

// recovered checks the write that unblocks a counter, and excuses what unreported hosts took beyond the margin.
func (l *limits) recovered(c *tracked, before, after counterRecord) {
	if c.usedUp(after) && !c.usedUp(before) {
		l.fail(neverUsedUp, "a recovery used up %s", c.name)
	}
	if after.Length > before.Length {
		l.reached["skip into a longer length"]++
	}
	// This is where the counter is due to go on. Where it does go on would excuse a skip that falls short.
	due := before.skipped(l.leastMargin(c, before))
	for _, t := range c.takings {
		h := t.by.host
		reported := !l.unnoticed && !h.amnesiac && h.calmSince() <= l.fencedAt
		if !reported && due.before(t.end) && (t.lostFrom == nil || due.before(*t.lostFrom)) {
			t.lostFrom = &due
			l.noteLimit(c, unreported)
		}
	}
}

// leastMargin returns the smallest margin that the operator can have asked for.
func (l *limits) leastMargin(c *tracked, r counterRecord) uint64 {
	margin := l.operator.margin
	if margin == 0 {
		margin = min(1_000_000, c.capacity/100)
		if r.FellBackTo != nil {
			margin += r.Next - *r.FellBackTo
		}
	}
	return min(margin, c.leastOwnMargin)
}

// skipped returns how far a counter could have come by taking margin more values.
func (r counterRecord) skipped(margin uint64) position {
	for r.Length < r.MaxLength {
		free := r.space() - min(r.Next-r.Tail, r.space())
		if margin <= free {
			break
		}
		margin -= free
		r.Length, r.Base, r.Tail = r.Length+1, r.Next, r.Next
	}
	r.Next += margin
	return r.position()
}

// usedUp reports whether a counter can never issue a value again.
func (c *tracked) usedUp(r counterRecord) bool {
	if r.Length == 0 {
		return r.Next >= c.capacity
	}
	return r.TTLMS == 0 && r.Length == r.MaxLength && r.Next-r.Base >= r.space()
}

func (l *limits) noteLimit(c *tracked, why limit) {
	l.note(c.name, string(why))
	l.reached[anyLimit]++
}
