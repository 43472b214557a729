package simulation

import (
	"slices"
	"time"

	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// An issue is a range of counters that went out with the same other fields.
type issue struct {
	first, last uint64
	by          *process
	at          time.Duration
}

// A tenure is the ticks from the first to the last that a process has used of one unbroken span.
type tenure struct {
	by          *process
	floor       int64
	rollbacks   int // before it; a claim that had run out may go on after one, where the store has forgotten its successor
	first, last int64
}

func (w *world) tickOf(id uint64) int64 { return int64(id >> w.layout.Shift(layout.Time)) }

func (w *world) numberOf(id uint64) uint64 {
	if lease.LeasesShards(w.layout) {
		return w.layout.Value(id, layout.Shard)
	}
	return w.layout.Value(id, layout.Machine)
}

// record enters a run of IDs in the fleet's ledger.
func (p *process) record(run protocol.Run) {
	mask := (p.layout.Size(layout.Counter) - 1) << p.layout.Shift(layout.Counter)
	rest := run.First &^ mask
	if run.Last()&^mask != rest {
		p.fail(uniqueIDs, "%s issued the run %v, which overflows the counter", p.name, run)
	}
	for _, earlier := range p.issued[rest] {
		id := max(run.First, earlier.first)
		if id > min(run.Last(), earlier.last) {
			continue
		}
		if earlier.by != p && p.tickOf(id) < p.limits.excusedBelow[p.numberOf(id)] {
			p.limits.noteRepeat(p, repeatedID)
			continue
		}
		p.fail(uniqueIDs, "%s issued the duplicate %d (number %d, tick %d), which %s had issued at %.6fs",
			p.name, id, p.numberOf(id), p.tickOf(id), earlier.by.name, earlier.at.Seconds())
	}
	p.issued[rest] = append(p.issued[rest], issue{run.First, run.Last(), p, p.now})
}

// occupy checks that holders use disjoint spans of ticks. That shows a flaw even where no two callers met in one tick.
func (p *process) occupy(firstID, lastID uint64) {
	number, first, last := p.numberOf(lastID), p.tickOf(firstID), p.tickOf(lastID)
	span := p.span(number)
	if span == nil || span.Number != number {
		p.fail(failsClosed, "%s issued IDs of the number %d after giving it up", p.name, number)
		return
	}
	if p.unvouched[number] {
		p.fail(vouched, "%s issued IDs of the number %d, which it claimed from a store that nobody had vouched for", p.name, number)
	}
	all, floor := p.tenures[number], span.Floor
	i := slices.IndexFunc(all, func(t tenure) bool { return t.by == p && t.floor == floor && t.rollbacks == p.limits.rollbacks })
	if i < 0 {
		i, all = len(all), append(all, tenure{p, floor, p.limits.rollbacks, first, last})
		p.tenures[number] = all
	}
	own := &all[i]
	own.first, own.last = min(own.first, first), max(own.last, last)
	for _, other := range all {
		if shared := min(own.last, other.last); other.by != p && shared >= max(own.first, other.first, p.limits.excusedBelow[number]) {
			p.fail(disjointSpans, "%s and %s could both use tick %d of the number %d", p.name, other.by.name, shared, number)
		}
	}
}

func (p *process) span(shard uint64) *lease.Span {
	if !lease.LeasesShards(p.layout) {
		return p.node.Leases.Machine().Span()
	}
	if grant := p.node.Leases.Shard(shard); grant != nil {
		return grant.Span()
	}
	return nil
}
