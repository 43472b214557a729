package sequence

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol"
)

// Settings may change, and with them what a position stands for. So states of one sequence are compared and
// merged by value: whatever happens to a record, its spent point only rises, and nothing below that is issued.

// Declared returns the settings of a sequence that is created or declared, where absent ones take their defaults.
func Declared(settings protocol.SequenceSettings) counter.Settings {
	return func(counter.Record) (counter.Record, error) {
		r, err := New(settings)
		if err != nil {
			return nil, err
		}
		r.Unproven = !settings.New
		return r, nil
	}
}

// Changed returns the settings of a sequence that exists, with some of them changed.
func Changed(changes protocol.SequenceSettings) counter.Settings {
	return func(existing counter.Record) (counter.Record, error) { return existing.(*Record).with(changes) }
}

// spent returns the lowest value above all that have been taken under this name, or 0 if none has.
func (r *Record) spent() uint64 {
	if r.Next == 0 {
		return r.Spent
	}
	return max(r.Spent, r.Show(r.Next-1)+1)
}

// spentWithOwed is spent, and beyond it the part of a recovery's margin that lay above the max.
func (r *Record) spentWithOwed() uint64 {
	const end = math.MaxInt64 + 1
	high, owed := bits.Mul64(r.Owed, r.Stride)
	if high > 0 || owed > end-r.spent() {
		return end
	}
	return r.spent() + owed
}

// positionOf returns the first position whose value is at least value, or the capacity if there is none.
func (r *Record) positionOf(value uint64) uint64 {
	if value <= r.Start {
		return 0
	}
	return min((value-r.Start-1)/r.Stride+1, r.capacity())
}

// pass spends all values below value, also those that the present settings leave out.
func (r *Record) pass(value uint64) {
	r.Next = max(r.Next, r.positionOf(value))
	if r.spent() < value {
		r.Spent = value
	}
}

// adopt gives r the start, stride, block and max of other, and keeps all that r has spent.
func (r *Record) adopt(other *Record) {
	spent := r.spentWithOwed()
	r.Start, r.Stride, r.Block, r.Max = other.Start, other.Stride, other.Block, other.Max
	r.Next, r.Spent, r.Owed = 0, 0, 0
	r.pass(spent)
	r.Floor = r.Next
}

// PositionAbove returns the first position whose value is above value, or the capacity if there is none.
func (r *Record) PositionAbove(value uint64) uint64 { return r.positionOf(min(value, r.Max) + 1) }

// numbersLike reports whether both have the same start, stride, block and max.
func (r *Record) numbersLike(other *Record) bool {
	return r.Start == other.Start && r.Stride == other.Stride && r.Block == other.Block && r.Max == other.Max
}

// Position implements counter.Record.
func (r *Record) Position() memory.Position {
	return memory.Position{Next: r.Next, Value: r.spent(), Revision: r.Revision}
}

// Adjust implements counter.Record.
func (r *Record) Adjust(wanted counter.Record, _ time.Time) error {
	const remedy = "delete it and create it again, which goes on above all that it has issued"
	w := wanted.(*Record)
	switch {
	case w.Start != r.Start:
		return fmt.Errorf("its start, %d, cannot change, because its values are counted from there; use `idgen sequence advance`, or %s", r.Start, remedy)
	case w.Stride != r.Stride:
		return fmt.Errorf("its stride, %d, cannot change, because another sequence may be issuing the values in between; %s", r.Stride, remedy)
	case (w.Scopes == nil) != (r.Scopes == nil):
		return errors.New("whether it has scopes cannot change, because its callers would all be refused; choose another name")
	case w.Max < r.Max && w.Max+1 < r.spent():
		return fmt.Errorf("daemons have taken its values up to %d, so its max cannot fall below that", r.spent()-1)
	}
	r.adopt(w)
	if w.Scopes != nil {
		r.Scopes.Max = w.Scopes.Max
	}
	return nil
}

// Succeed implements counter.Record.
func (r *Record) Succeed(tombstone counter.Record, _ time.Time) error {
	old := tombstone.(*Record)
	//safeguard:family-keeps-its-name
	if (r.Scopes == nil) != (old.Scopes == nil) {
		return errors.New("a name cannot change between a plain sequence and a family of scopes, because values would repeat; choose another name")
	}
	r.pass(old.spentWithOwed())
	r.Life, r.Floor, r.Unproven = old.Life+1, r.Next, old.Unproven
	if r.free() == 0 {
		return fmt.Errorf("its values up to %d are never issued again, which leaves none; give a higher max, or choose another name", r.spent()-1)
	}
	return nil
}

// Absorb implements counter.Record. The later revision decides the settings, and whether the sequence is deleted.
func (r *Record) Absorb(other counter.Record, _ time.Time) {
	o := other.(*Record)
	switch {
	case o.Revision > r.Revision:
		r.adopt(o)
		r.Revision, r.Life, r.Deleted, r.Scopes = o.Revision, o.Life, o.Deleted, o.Scopes
	case o.Revision == r.Revision && r.Revision > 0 && (o.Settings() != r.Settings() || o.Deleted != r.Deleted):
		r.Revise() // Two histories made different changes, and daemons must drop what they took in the other.
	}
	r.Format, r.Owed = max(r.Format, o.Format), max(r.Owed, o.Owed)
	r.Pace.Taken = max(r.Pace.Taken, o.Pace.Taken)
	r.pass(o.spent())
}

// Member implements counter.Family.
func (r *Record) Member(stored counter.Record) counter.Record {
	member := &Record{Start: r.Start, Stride: r.Stride, Block: r.Block, Max: r.Max}
	if stored != nil {
		*member = *stored.(*Record)
		if !counter.BelongsTo(stored, r) || !member.numbersLike(r) {
			member.adopt(r)
			member.Revise()
		}
	}
	member.Format, member.Scope, member.Life, member.Deleted = formatOfChanges, true, r.Life, false
	//safeguard:scopes-start-at-the-family
	member.catchUpWith(r)
	return member
}

// catchUpWith moves a scope up to the point at which its family starts new ones.
func (r *Record) catchUpWith(family *Record) {
	r.pass(family.spentWithOwed())
	r.Floor = max(r.Floor, r.positionOf(family.spent()))
}
