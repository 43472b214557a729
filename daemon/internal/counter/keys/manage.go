package keys

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/protocol/alphabet"
)

// A pool that is created under the name of a deleted one either goes on with the old secret where the old pool stopped,
// or gets a new secret. Two secrets order the same keys differently, so a new one stays out of every
// length at which the name has issued keys that look like its own.

// A Shape stands for all keys with a prefix, an alphabet and a length from Shortest to Longest.
type Shape struct {
	Prefix   string `json:"prefix"`
	Alphabet string `json:"alphabet"`
	Shortest int    `json:"shortest"`
	Longest  int    `json:"longest"`
}

// shape returns the keys that the pool has at some lengths.
func (r *Record) shape(shortest, longest int) Shape {
	return Shape{r.Prefix, r.Alphabet, shortest, longest}
}

// meets reports whether some text has both shapes.
func (s Shape) meets(other Shape) bool {
	if len(s.Prefix) > len(other.Prefix) {
		return other.meets(s)
	}
	characters, _ := alphabet.ForKeys(s.Alphabet) // Validate has checked it.
	// The keys of s would have to spell the rest of the longer prefix, and end at the same length. All alphabets share the digits.
	rest, ok := strings.CutPrefix(other.Prefix, s.Prefix)
	return ok && strings.Trim(rest, characters) == "" && s.Shortest <= len(rest)+other.Longest && len(rest)+other.Shortest <= s.Longest
}

// CouldMeet reports whether two pools could issue the same text.
func (r *Record) CouldMeet(other *Record) bool {
	return r.shape(r.FirstLength, r.MaxLength).meets(other.shape(other.FirstLength, other.MaxLength))
}

// isOpen reports whether the pool may issue keys of a length.
func (r *Record) isOpen(length int) bool {
	//safeguard:retired-keys
	return !slices.ContainsFunc(r.Retired, r.shape(length, length).meets)
}

// openFrom returns the first length from least on that the pool may use, or false if its max-length leaves none.
func (r *Record) openFrom(least int) (int, bool) {
	for length := least; length <= r.MaxLength; length++ {
		if r.isOpen(length) {
			return length, true
		}
	}
	return 0, false
}

// Avoids reports whether the pool issues no key of the length that another has reached.
func (r *Record) Avoids(other *Record) bool { return !r.isOpen(other.Length) }

// retire keeps the pool from issuing keys of some shapes. It writes nothing through a slice that a copy may share.
func (r *Record) retire(shapes ...Shape) {
	for _, shape := range shapes {
		if shape.Shortest <= shape.Longest && !slices.Contains(r.Retired, shape) {
			r.Retired = append(slices.Clip(r.Retired), shape)
		}
	}
}

// issued returns shapes that cover all keys that were ever taken under the pool's name.
func (r *Record) issued(now time.Time) []Shape {
	furthest := *r
	furthest.MaxLength, furthest.Marks = longest, nil
	furthest.skipOwed(now)
	if furthest.Next == furthest.Base {
		furthest.Length--
	}
	return append(slices.Clip(r.Retired), r.shape(r.FirstLength, furthest.Length))
}

// skipOwed passes over the part of a recovery's margin that lay beyond the max-length, if there is room for it now.
// The history that was lost may have had that room too.
func (r *Record) skipOwed(now time.Time) {
	if r.Owed > 0 && r.grow() {
		owed := r.Owed
		r.Owed = 0
		r.Skip(owed, now)
	}
}

// Succeed implements counter.Record.
func (r *Record) Succeed(tombstone counter.Record, now time.Time) error {
	old := tombstone.(*Record)
	r.retire(old.issued(now)...)
	length, open := r.openFrom(r.FirstLength)
	alike := r.Prefix == old.Prefix && r.Alphabet == old.Alphabet && r.TTLMS == old.TTLMS && r.QuarantineMS == old.QuarantineMS
	switch {
	case alike && r.FirstLength <= old.Length && old.Length <= r.MaxLength && (!open || length >= old.Length):
		r.Retired = old.Retired
		r.retire(old.shape(old.FirstLength, old.Length-1))
		r.Secret, r.Life, r.Length, r.HoldMS, r.Marks = old.Secret, old.Life, old.Length, old.HoldMS, old.Marks
		r.Base, r.Tail, r.Next, r.Owed = old.Base, old.Tail, old.Next, old.Owed
		r.Unproven = old.Unproven
		r.skipOwed(now)
	case open:
		r.Life, r.Length, r.Unproven = old.Life+1, length, r.Unproven || old.Unproven
		r.Base, r.Tail, r.Next = old.Next, old.Next, old.Next
	default:
		return errors.New("with these settings its keys could be issued again; give another prefix or a higher max-length, " +
			"repeat the settings that it had, or choose another name")
	}
	r.Floor = r.Next
	return nil
}

// Adjust implements counter.Record.
func (r *Record) Adjust(wanted counter.Record, now time.Time) error {
	const remedy = "create another pool, or delete this one and create it again"
	w := wanted.(*Record)
	switch {
	case w.FirstLength != r.FirstLength || w.Alphabet != r.Alphabet || w.Prefix != r.Prefix:
		return errors.New("its length, alphabet and prefix cannot change, because they decide which keys it has issued already; " + remedy)
	case w.TTLMS != r.TTLMS || w.QuarantineMS != r.QuarantineMS:
		return errors.New("its ttl and quarantine cannot change, because keys that are out would come back at the wrong time; " + remedy)
	case w.MaxLength < r.Length:
		return fmt.Errorf("its keys have grown to %d characters, so its max-length cannot fall below that", r.Length)
	}
	r.MaxLength, r.Filter = w.MaxLength, w.Filter
	r.skipOwed(now)
	r.Floor = r.Next
	return nil
}

// Absorb implements counter.Record. The state that has come further decides the keys, and the later revision the settings.
func (r *Record) Absorb(other counter.Record, now time.Time) {
	behind := *other.(*Record)
	if r.Position().LessFar(behind.Position()) {
		*r, behind = behind, *r
	}
	r.Format = max(r.Format, behind.Format)
	if !bytes.Equal(r.Secret, behind.Secret) {
		r.retire(behind.issued(now)...)
		r.Renumber(behind.Next)
		if behind.Revision >= r.Revision {
			r.Revision = behind.Revision
			r.Revise()
		}
		return
	}
	if behind.Revision > r.Revision {
		r.Revision, r.Deleted, r.Filter = behind.Revision, behind.Deleted, behind.Filter
		r.FirstLength, r.MaxLength = min(r.FirstLength, behind.FirstLength), max(r.Length, behind.MaxLength)
	}
	r.retire(behind.Retired...)
	if behind.Length == r.Length {
		r.Owed = max(r.Owed, behind.Owed)
	}
	r.absorbPositions(behind, now)
	r.skipOwed(now)
}
