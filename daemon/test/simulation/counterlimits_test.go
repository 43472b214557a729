package simulation

import (
	"slices"
	"sort"

	"example.com/idgen/daemon/internal/counter"
)

// A taking is one write that moved a counter on, and so one block. Excuses attach to takings: two that share
// values may both issue them only if a limit explains that very pair, so no excuse reaches a third.
type taking struct {
	by     *process
	serial int
	end    position

	// blind is set if its sender could not know that the store had lost earlier takings.
	blind bool
	// unvouched is set if it broke the rule, and came from a store that had gone back with nobody to vouch for it.
	unvouched bool
	// cloned is set if it was in hand when its machine was cloned.
	cloned bool
	// lostFrom is set if a recovery with too small a margin went on from this position, below the taking's end.
	lostFrom *position
}

// takingOf returns the write that took a block. An earlier process of the host may have kept it for this one.
func (c *tracked) takingOf(p *process, block counter.Block) *taking {
	reached, cloned := block.Record.Position(), p.host.runFolder.cloned
	var found *taking
	for _, t := range c.takings {
		ends := t.end == position{reached.Length, reached.Next - reached.Base}
		if ends && (t.by == p || (found == nil || found.by != p) && t.by.started <= p.started && (t.by.host == p.host || cloned)) {
			found = t
		}
	}
	switch {
	case found == nil:
		p.fail(failsClosed, "%s issued values of %s that no write of its host has taken", p.name, c.name)
		return &taking{}
	case found.unvouched:
		p.fail(vouched, "%s issued values of %s, which it took from a store that nobody had vouched for", p.name, c.name)
	case found.by != p:
		p.reached["kept block served"]++
		if cloned && !found.cloned {
			found.cloned = true
			p.limits.noteLimit(c.name, clonedMemory)
		}
	}
	return found
}

// explained reports whether a limit explains that two ranges clash, from the given position in each upwards.
func explained(issued, earlier *valueRange, inEarlier, inIssued position) bool {
	older, newer, inOlder := earlier.from, issued.from, inEarlier
	if newer.serial < older.serial { // A host that is cut off serves its old block late.
		older, newer, inOlder = newer, older, inIssued
	}
	if older == newer {
		return older.cloned
	}
	return newer.blind || older.lostFrom != nil && !inOlder.before(*older.lostFrom)
}

// stepBackExplained reports whether a limit explains each of the earlier ranges that reach as high as the one just issued.
func stepBackExplained(issued *valueRange, earlier []valueRange, stride uint64) bool {
	return !slices.ContainsFunc(earlier, func(other valueRange) bool {
		return other.last >= issued.first &&
			!explained(issued, &other, other.positionOf(max(other.first, issued.first), stride), issued.positionOf(issued.first, stride))
	})
}

func (l *limits) counterWritten(p *process, on basis, c *tracked) {
	before, after := c.record, l.stored(c)
	c.record = after
	switch {
	case on.word != nil:
		l.skipped(c, on.word, before, after)
	case !after.Blocked && before.position().before(after.position()):
		excuse, unvouched := l.judge(l.knowsBetter(on.knew) || before.position().before(on.knew.counters[c.slot]))
		t := &taking{by: p, serial: len(c.takings), end: after.position(), unvouched: unvouched}
		if t.blind = excuse != "" && before.position().before(c.furthest()); t.blind {
			l.noteLimit(c.name, excuse)
		}
		c.takings = append(c.takings, t)
	}
}

// furthest returns the end of the highest block that was ever taken.
func (c *tracked) furthest() (end position) {
	for _, t := range c.takings {
		if end.before(t.end) {
			end = t.end
		}
	}
	return end
}

// trueMargin returns by how much a stored counter has to skip, to get past every block that was ever taken.
func (c *tracked) trueMargin(r counterRecord) uint64 {
	furthest := c.furthest()
	return uint64(sort.Search(1<<40, func(margin int) bool { return !r.skipped(uint64(margin)).position().before(furthest) }))
}

// spent reports whether the blocks that were taken leave nothing of a counter, so that no true margin can unblock it.
func (c *tracked) spent() bool { return c.usedUp(c.record.skipped(c.trueMargin(c.record))) }

// skipped checks a recovery's write of a counter, and excuses what was taken beyond the margin that the operator gave.
func (l *limits) skipped(c *tracked, said *word, before, after counterRecord) {
	if after.Blocked {
		return
	}
	if c.usedUp(after) && !c.usedUp(before) {
		l.fail(neverUsedUp, "a recovery used up %s", c.name)
	}
	if after.Length > before.Length {
		l.reached["skip into a longer length"]++
	}
	// This is where the counter is due to go on. Where it does go on would excuse a skip that falls short.
	due := before.skipped(said.margins[c.slot]).position()
	for _, t := range c.takings {
		if due.before(t.end) && (t.lostFrom == nil || due.before(*t.lostFrom)) {
			t.lostFrom = &due
			l.noteLimit(c.name, smallMargin)
		}
	}
}

// skipped returns how far a counter could have come by taking margin more values.
func (r counterRecord) skipped(margin uint64) counterRecord {
	for r.Length < r.MaxLength {
		free := r.space() - min(r.Next-r.Tail, r.space())
		if margin <= free {
			break
		}
		margin -= free
		r.Length, r.Base, r.Tail = r.Length+1, r.Next, r.Next
	}
	r.Next += margin
	return r
}

// usedUp reports whether a counter can never issue a value again.
func (c *tracked) usedUp(r counterRecord) bool {
	if r.Length == 0 {
		return r.Next >= c.capacity
	}
	return r.TTLMS == 0 && r.Length == r.MaxLength && r.Next-r.Base >= r.space()
}
