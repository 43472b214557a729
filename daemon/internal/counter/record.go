// Package counter hands out the positions of stored counters, on which sequences and pools of keys are built.
//
// A counter is one record in the store that says how many positions have been taken. A daemon takes a block of
// positions by moving that number on with a checked write, and then serves the block from memory.
//
// A request goes from Allocator.Take to the counter's buffer (buffer.go). A buffer that runs low (demand.go) joins a queue (queue.go),
// whose task takes the blocks (grant.go). An operator's changes (manage.go) reach the other daemons through a list in the store
// (changes.go), which each of them follows (audit.go) and confirms on request (receipts.go). Blocks outlast a clean restart (kept.go).
//
// After a restore the store may offer used positions again. Package restore then blocks all counters and puts back
// the records that the daemon remembers as further on, and an operator skips them all ahead (Recover).
package counter

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol"
)

// Progress is the part of a record that every kind of counter has.
type Progress struct {
	record.Header
	Next          uint64  `json:"next,string"`                   // how many positions have been taken; within a life it only rises
	Floor         uint64  `json:"floor,string,omitempty"`        // daemons drop the positions in hand that lie below it
	NeedsRecovery bool    `json:"blocked,omitempty"`             // the counter may be behind, and awaits `idgen recover`
	FellBackTo    *uint64 `json:"fell_back_to,string,omitempty"` // an earlier release set this in place of NeedsRecovery
	// Owed is the part of a recovery's margin that lay beyond the counter's end. The history that was lost may have
	// moved the end, so it is skipped as soon as the counter gets more room.
	Owed uint64 `json:"owed,string,omitempty"`
	// Unproven marks a counter that was created without the record of a predecessor, which the store may have forgotten.
	Unproven bool `json:"unproven,omitempty"`
	// Overdue marks a blocked counter that has been left over from an earlier loss, which a general margin says nothing about.
	Overdue bool `json:"overdue,omitempty"`
	Pace    Pace `json:"pace,omitzero"`

	Revision uint64      `json:"revision,omitempty"` // how often the counter was changed, deleted or created again
	Life     uint64      `json:"life,omitempty"`     // how often it began anew under this name; a scope has that of its family
	Deleted  bool        `json:"deleted,omitempty"`  // the record is a tombstone
	Scopes   *ScopeCount `json:"scopes,omitempty"`   // set if the counter is a family
}

// Revise marks the record as changed by an operator. Daemons drop the blocks that they took under earlier revisions.
func (p *Progress) Revise() {
	p.Format = max(p.Format, record.Format)
	p.Revision++
}

// Owe adds to the part of the margins that could not be skipped.
func (p *Progress) Owe(positions uint64) {
	p.Owed += min(positions, math.MaxUint64-p.Owed)
}

// bury makes the record a tombstone.
func (p *Progress) bury() {
	p.Deleted, p.Floor = true, p.Next
	p.Revise()
}

// Common returns the progress itself, for the records that embed it.
func (p *Progress) Common() *Progress { return p }

// AwaitsRecovery reports whether the counter must be skipped ahead before it serves again.
func (p *Progress) AwaitsRecovery() bool { return p.NeedsRecovery || p.FellBackTo != nil }

// Check refuses a progress that no release writes.
func (p *Progress) Check(limit uint64) error {
	if p.Next > limit || p.Floor > p.Next {
		return errors.New("its counter is out of range")
	}
	return nil
}

// Record is the stored state of a sequence or a pool. A record that is in a Block is no longer changed.
type Record interface {
	record.Record
	Common() *Progress
	Position() memory.Position
	Policy() Policy
	// Reserve takes up to want positions and returns how many it took, which end at the new Next.
	// With urgent, a caller is waiting. It returns an ExhaustedError if it can take none.
	Reserve(want uint64, urgent bool, now time.Time) (uint64, error)
	// Prepare readies a record for turning its positions into values. Reserve does so by itself.
	Prepare() error
	// Left returns how many positions can still be taken, without those that have yet to come back.
	Left() uint64
	// Tidy does the record's upkeep, and reports whether that changed it. It leaves alone a record that awaits recovery.
	Tidy(now time.Time) bool
	// Skip passes over positions that a store that went back may have forgotten.
	Skip(positions uint64, now time.Time)
	// Absorb lets the record stand in for another state of the same counter. Afterwards its
	// position is before neither of the two, and it holds back every value that either held back.
	Absorb(other Record, now time.Time)
	// Adjust takes the settings of an unused counter, or says in a sentence why it cannot.
	Adjust(wanted Record, now time.Time) error
	// Succeed makes an unused counter hold back all values of the deleted one whose name it takes, or says why it cannot.
	Succeed(tombstone Record, now time.Time) error
	// Renumber raises Next to at least the given number, if it can do so without passing over any value.
	Renumber(next uint64)
	// Settings describes all that an operator chose.
	Settings() string
	// Show returns the number that stands for a position in reports.
	Show(position uint64) uint64
}

// ExhaustedError says why a counter has nothing left, in words that follow its name.
type ExhaustedError string

func (e ExhaustedError) Error() string { return string(e) }

// Policy says how a counter's blocks are sized and held.
type Policy struct {
	BlockSize uint64        // a fixed size; 0 to size by demand
	Least     uint64        // the smallest block when sized by demand
	Most      uint64        // the largest such block; it wins over Least
	Hold      time.Duration // how long a block may be used; 0 is for ever
	Capacity  uint64        // positions in all, or at the first length
	Reuses    bool          // whether values expire and come back
}

// Strict reports whether every request goes to the store.
func (p Policy) Strict() bool {
	//safeguard:strict-order
	return p.BlockSize == 1
}

// Kind is one sort of counter.
type Kind struct {
	Name    string // as in messages
	Command string // the command that creates one
	Folder  string
	New     func() Record
	Parent  *Kind // for scopes, the kind of their families
	// MostHeld bounds the counters of which a daemon holds blocks, and with that its memory.
	MostHeld int
}

// CheckName returns a BadRequest error unless name can name a counter of this kind.
func (k *Kind) CheckName(name string) error {
	if k.Parent == nil {
		return protocol.CheckName(name)
	}
	family, scope, _ := strings.Cut(name, "/")
	return cmp.Or(protocol.CheckName(family), protocol.CheckScope(scope))
}

// Decode reads the record of the counter name.
func (k *Kind) Decode(name string, data []byte) (Record, error) {
	r := k.New()
	if err := record.Decode("the "+k.Name+" "+name, data, r); err != nil {
		return nil, err
	}
	return r, nil
}

// Clone returns a copy of r that shares nothing with it.
func (k *Kind) Clone(name string, r Record) (Record, error) { return k.Decode(name, record.Encode(r)) }

// Kinds is all the sorts of counter that a daemon keeps.
type Kinds []*Kind

func (kinds Kinds) addressOf(key string) (address, bool) {
	for _, kind := range kinds {
		if name, ok := strings.CutPrefix(key, kind.Folder); ok {
			return address{kind, name}, true
		}
	}
	return address{}, false
}

// Position returns how far the counter stored under key has come, or false if value is not a counter's record.
func (kinds Kinds) Position(key string, value []byte) (memory.Position, bool) {
	if at, ok := kinds.addressOf(key); ok {
		if r, err := at.kind.Decode(at.name, value); err == nil {
			return r.Position(), true
		}
	}
	return memory.Position{}, false
}

// PutBack returns a record that is as far on as both the remembered and the stored one, which is nil if it is missing.
// The record awaits recovery, so it stays blocked even if a recovery that is under way has already passed it by.
func (kinds Kinds) PutBack(key string, remembered, stored []byte, now time.Time) ([]byte, error) {
	at, ok := kinds.addressOf(key)
	if !ok {
		return nil, fmt.Errorf("%s is not the key of a counter", key)
	}
	r, err := at.kind.Decode(at.name, remembered)
	if err != nil {
		return nil, err
	}
	if stored != nil {
		behind, err := at.kind.Decode(at.name, stored)
		if err != nil {
			return nil, err
		}
		r.Absorb(behind, now)
	}
	r.Common().NeedsRecovery = true
	return record.Encode(r), nil
}

// Block is the positions from First up to First+Count, with the record as it was when they were taken.
type Block struct {
	First  uint64
	Count  uint64
	Record Record
	Time   time.Time // on the wall clock, when the positions were handed to a caller
}
