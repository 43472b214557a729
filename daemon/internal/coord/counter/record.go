// Package counter allocates blocks of stored counters, on which sequences and pools of keys are built.
package counter

import (
	"errors"
	"time"

	"example.com/idgen/daemon/internal/storage/record"
)

// Tally is the part of a record that every kind of counter has.
type Tally struct {
	record.Header
	Next    uint64  `json:"next,string"`                   // how many positions have been taken; it only rises
	Floor   uint64  `json:"floor,string,omitempty"`        // daemons drop held positions below it
	Blocked bool    `json:"blocked,omitempty"`             // it came from a backup and awaits recovery
	Fallen  *uint64 `json:"fell_back_to,string,omitempty"` // Next as a rollback left it, until recovery
}

// Count returns the tally itself, for the records that embed it.
func (t *Tally) Count() *Tally { return t }

// Check refuses a tally that no release writes.
func (t *Tally) Check(limit uint64) error {
	if t.Next > limit || t.Floor > t.Next || t.Fallen != nil && *t.Fallen > t.Next {
		return errors.New("its counter is out of range")
	}
	return nil
}

// Record is the stored state of a sequence or a pool. A record that is in a Block is no longer changed.
type Record interface {
	record.Record
	Count() *Tally
	Policy() Policy
	// Reserve takes up to want positions and returns how many it took, which end at the new Next.
	// With urgent, a caller is waiting. It returns an ExhaustedError if it can take none.
	Reserve(want uint64, urgent bool, now time.Time) (uint64, error)
	// Tidy does the record's upkeep, and reports whether that changed it.
	Tidy(now time.Time) bool
	// Skip passes over positions that a store that went back may have forgotten.
	Skip(positions uint64, now time.Time)
	// Settings describes all that was fixed at creation, but for a secret.
	Settings() string
	// Show returns the number that stands for a position in reports.
	Show(position uint64) uint64
}

// ExhaustedError says why a counter has nothing left, in words that follow its name.
type ExhaustedError string

func (e ExhaustedError) Error() string { return string(e) }

// Policy says how a counter's blocks are sized and held.
type Policy struct {
	Block    uint64        // a fixed size; 0 to size by demand
	Least    uint64        // size of a block sized by demand
	Most     uint64        // size of such a block; it wins over Least
	Hold     time.Duration // how long a block may be used; 0 is for ever
	Capacity uint64        // positions in all, or at the first length
}

// Strict reports whether every request goes to the store.
func (p Policy) Strict() bool { return p.Block == 1 }

// Margin is how far a recovery skips by default, for the blocks of daemons that cannot report.
func (p Policy) Margin() uint64 { return max(min(1_000_000, p.Capacity/100), 1) }

// Kind is one sort of counter.
type Kind struct {
	Name    string // as in messages
	Command string // that creates one
	Folder  string
	New     func() Record
}

// Decode reads the record of the counter name.
func (k *Kind) Decode(name string, data []byte) (Record, error) {
	r := k.New()
	if err := record.Decode("the "+k.Name+" "+name, data, r); err != nil {
		return nil, err
	}
	return r, nil
}

// Block is the positions from First up to First+Count, with the record as it was when they were taken.
type Block struct {
	First  uint64
	Count  uint64
	Record Record
	Time   time.Time // on the wall clock, when the block left the daemon's hold
}
