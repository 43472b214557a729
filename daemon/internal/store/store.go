// Package store defines what leases and counters need of the place that keeps their records.
package store

import (
	"context"
	"errors"
	"time"
)

// After any error of a Commit the outcome is unknown: the write may have landed, or may land later.
// That holds for these too, since a proxy that retries can report a conflict with its own first try.
var (
	ErrConflict = errors.New("a record changed since it was read")
	ErrDenied   = errors.New("permission denied")
	ErrBadTTL   = errors.New("the store does not accept this TTL")
	// ErrWentBack says that a write has replaced another value than the one that was read. A store
	// that was restored can use an index again, and so by chance pass a check that should have failed.
	ErrWentBack = errors.New("the store went back in time during a write")
)

// History is what a store can say about restores and copies since a value was written.
type History int

// The histories.
const (
	Unknown  History = iota // the store cannot tell, as Consul never can
	Unbroken                // it has run on since, and so has lost nothing
	Broken                  // it may have been restored, copied or replaced by a standby since
)

// Entry is a key as it was read.
type Entry struct {
	Key     string
	Value   []byte
	Index   uint64  // moves with every change, also of the holder; 0 for a missing key
	Holder  string  // names the process that holds the key, in the store's own terms; empty if none does
	History History // since the value was written; for a missing key, Unknown
}

// Exists reports whether the key was there.
func (e Entry) Exists() bool { return e.Index != 0 }

// Verb is what an Op does, beside failing the commit if its key has changed since it was read.
type Verb int

// The verbs.
const (
	Check Verb = iota // nothing
	Put               // write the value, and leave the holder as it is
	// Hold writes the value and makes this process the key's holder, in place of any other. A hold only tells others
	// that the key is in use, and proves nothing. It should last for the TTL with which the store was opened after
	// the latest Hold, but it may end at any time.
	Hold
	Free // write the value, and leave the key without a holder
)

// Op is one part of a commit.
type Op struct {
	Verb  Verb
	Over  Entry // the key as it was read
	Value []byte
}

// Check returns the op that only requires the key to be as it was read.
func (e Entry) Check() Op { return Op{Verb: Check, Over: e} }

// Put returns the op that replaces the value that was read.
func (e Entry) Put(value []byte) Op { return Op{Verb: Put, Over: e, Value: value} }

// Store is one process's access to a linearizable key-value store. Every call ends within a bounded time.
type Store interface {
	// Read returns one entry for each of up to MaxOps keys, all as of one moment. A key may be named twice.
	Read(ctx context.Context, keys ...string) ([]Entry, error)
	// List returns the entries whose keys start with folder, in order of key.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Wait returns once key may have moved on from index, or after about limit.
	Wait(ctx context.Context, key string, index uint64, limit time.Duration) error
	// Commit applies all of up to MaxOps ops on different keys or none, and returns the new index of the keys written.
	// A store whose indexes can repeat compares the value of the first op too, and reports a difference with ErrWentBack.
	Commit(ctx context.Context, ops ...Op) (uint64, error)
	// MaxOps returns how many keys one Read or Commit may name.
	MaxOps() int
	// LetGo ends all holds of this process, also any that a restore brings back later. Later holds are not affected.
	LetGo(ctx context.Context) error
}

// MostCommitBytes bounds the values of a commit of many records. Consul refuses a transaction with more than about 390 KB of them.
const MostCommitBytes = 256 << 10
