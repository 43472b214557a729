package keys

import (
	"cmp"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/memory"
)

// Position implements counter.Record.
func (r *Record) Position() memory.Position {
	return memory.Position{Next: r.Next, Length: r.Length, Base: r.Base, Life: r.Life, Revision: r.Revision}
}

// Left implements counter.Record. It counts the lengths that the pool has yet to grow to.
func (r *Record) Left() uint64 {
	left := r.free()
	for length := r.Length + 1; length <= r.MaxLength; length++ {
		if r.isOpen(length) {
			left += r.space(length)
		}
	}
	return left
}

// Skip implements counter.Record. It assumes that no key came back during the writes that were forgotten,
// since that is the history in which the pool grew soonest and took the most keys of the longer lengths.
func (r *Record) Skip(positions uint64, now time.Time) {
	//safeguard:forgotten-secret
	if r.Unproven && positions > 0 {
		r.outgrowForgotten(positions, now)
		return
	}
	//safeguard:skip-carries
	for positions > r.free() && r.Left() > r.free() {
		positions -= r.free()
		r.Next += r.free()
		r.grow()
	}
	most := r.free()
	r.Owe(positions - min(positions, most))
	if r.TTLMS > 0 {
		// At the last length the forgotten writes may have gone round the circle, so this may pass the tail.
		most = r.space(r.Length)
	}
	r.Next += min(positions, most)
	r.mark(now)
}

// outgrowForgotten is Skip for a pool whose predecessor was forgotten with its secret. That one's keys can lie
// anywhere in this one's order, so this one leaves alone every length that the other can have reached.
func (r *Record) outgrowForgotten(positions uint64, now time.Time) {
	forgotten := *r
	forgotten.Unproven, forgotten.MaxLength, forgotten.Marks = false, longest, nil
	forgotten.Skip(positions, now)
	r.retire(r.shape(r.FirstLength, forgotten.Length))
	r.Format, r.Next = record.Format, forgotten.Next
	r.grow()
}

// absorbPositions is Absorb for a state with the same secret that has come no further. The two states may come from histories that parted at a rollback and numbered
// their positions differently. Next must not fall even then, because floors go by it alone.
func (r *Record) absorbPositions(behind Record, now time.Time) {
	if behind.Length < r.Length {
		r.shiftBaseTo(behind.Next)
		return
	}
	r.shiftBaseTo(behind.Base)
	behind.shiftBaseTo(r.Base)
	behind.dropReturned(now)
	if len(behind.Marks) > 0 {
		r.mergeMarks(&behind)
	}
}

// Renumber implements counter.Record.
func (r *Record) Renumber(next uint64) {
	if next > r.Next {
		r.shiftBaseTo(r.Base + next - r.Next)
	}
}

// shiftBaseTo raises Base to at least base, and all other positions by as much, which changes no key.
// It writes nothing through the record's slices and pointers, which a copy may share.
func (r *Record) shiftBaseTo(base uint64) {
	if base <= r.Base {
		return
	}
	by := base - r.Base
	r.Base, r.Tail, r.Next, r.Floor = base, r.Tail+by, r.Next+by, r.Floor+by
	r.Marks = slices.Clone(r.Marks)
	for i := range r.Marks {
		r.Marks[i].Next += by
	}
}

// mergeMarks makes each key rest until it has come back in both records, which have the same length and base.
func (r *Record) mergeMarks(other *Record) {
	all := slices.Concat(r.Marks, other.Marks)
	slices.SortFunc(all, func(a, b Mark) int { return cmp.Compare(a.Next, b.Next) })
	var merged []Mark
	for _, mark := range all {
		mark.TimeMS = max(mark.TimeMS, r.takenAtMS(mark.Next), other.takenAtMS(mark.Next))
		if last := len(merged) - 1; last >= 0 && (merged[last].TimeMS >= mark.TimeMS || merged[last].Next == mark.Next) {
			merged[last] = Mark{TimeMS: max(merged[last].TimeMS, mark.TimeMS), Next: mark.Next}
		} else {
			merged = append(merged, mark)
		}
	}
	r.Tail, r.Marks = min(r.Tail, other.Tail), merged
}

// takenAtMS returns by when the position just below next was taken, or 0 if its key is not out.
func (r *Record) takenAtMS(next uint64) int64 {
	i := slices.IndexFunc(r.Marks, func(mark Mark) bool { return mark.Next >= next })
	if i < 0 || next <= r.Tail {
		return 0
	}
	return r.Marks[i].TimeMS
}
