// Package store defines what idgen needs of the place that keeps its records.
package store

import (
	"context"
	"errors"
	"time"
)

// These errors mean that nothing was written. After any other error of a
// write the outcome is unknown: it may have landed, or may land later.
var (
	ErrConflict = errors.New("a record changed since it was read")
	ErrDenied   = errors.New("permission denied")
	ErrGone     = errors.New("the session has ended")
	ErrBadTTL   = errors.New("the store does not accept this TTL")
)

// Entry is a key as it was read.
type Entry struct {
	Key     string
	Value   []byte
	Index   uint64 // moves with every change, also of the lock; 0 for a missing key
	Session string // the session that locks the key, if any
}

// Exists reports whether the key was there.
func (e Entry) Exists() bool { return e.Index != 0 }

// Check returns the op that makes a commit fail if the key has changed since this entry was read.
func (e Entry) Check() Op { return Op{Verb: Check, Key: e.Key, Index: e.Index} }

// Verb is what an Op does beside checking its key's index.
type Verb int

// The verbs.
const (
	Check  Verb = iota // nothing
	Put                // write the value and leave the lock as it is
	Lock               // write the value and lock the key, unless another session has
	Unlock             // write the value and unlock the key, which this session must hold
)

// Op is one part of a commit.
type Op struct {
	Verb    Verb
	Key     string
	Index   uint64 // the commit fails unless the key still has this index
	Value   []byte
	Session string
}

// Receipt is the store's confirmation of a commit.
type Receipt struct {
	Index      uint64 // the new index of the keys written
	FirstValue []byte // what the key of the first op held just before the commit; nil if it was missing
}

// Store is a linearizable key-value store with sessions. Every call ends within a bounded time.
type Store interface {
	// Read returns one entry for each of up to MaxOps keys, all as of one moment.
	Read(ctx context.Context, keys ...string) ([]Entry, error)
	// List returns the entries whose keys start with folder, in order of key.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Wait returns once key may have moved on from index, or after about limit.
	Wait(ctx context.Context, key string, index uint64, limit time.Duration) error
	// Commit applies all of up to MaxOps ops or none.
	Commit(ctx context.Context, ops ...Op) (Receipt, error)
	// MaxOps returns how many keys one Read or Commit may name.
	MaxOps() int

	// OpenSession starts a session. It may end at any time, which unlocks its keys.
	OpenSession(ctx context.Context, ttl time.Duration) (string, error)
	// RenewSession prolongs a session. Success does not prove that the session is alive.
	RenewSession(ctx context.Context, session string) error
	// EndSession ends a session, if it has not ended.
	EndSession(ctx context.Context, session string) error
}
