package counter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol"
)

// Config is what a Bank works with, beside the member's store and clock.
// The functions let a simulation take the place of goroutines and real time.
type Config struct {
	Kinds  []*Kind
	Go     func(task func(context.Context))
	Sleep  func(context.Context, time.Duration)
	Random func() float64 // from 0 to 1; called from many tasks
}

// Bank is one daemon's access to all counters. It holds no lock across a call to the store or Sleep.
type Bank struct {
	*fleet.Member
	config Config

	mu       sync.RWMutex
	accounts map[address]*account
	probes   int // accounts whose record has not been read yet
}

type address struct {
	kind *Kind
	name string
}

func (a address) key() string { return a.kind.Folder + a.name }

func (a address) String() string { return a.kind.Name + " " + a.name }

// NewBank returns a bank that holds no blocks yet.
func NewBank(member *fleet.Member, config Config) *Bank {
	return &Bank{Member: member, config: config, accounts: map[address]*account{}}
}

// Kinds returns the sorts of counter that the bank keeps.
func (b *Bank) Kinds() []*Kind { return b.config.Kinds }

// ErrBlocked refuses the use and creation of counters after a rollback.
var ErrBlocked = protocol.Errorf(protocol.Blocked,
	"the store went back in time, so sequences and pools might repeat values; run `idgen recover` on any one host")

// NotFound returns the error for a counter that does not exist.
func NotFound(kind *Kind, name string) error {
	return protocol.Errorf(protocol.NotFound, "there is no %s named %s; check the name, or make it with `idgen %s create %s`",
		kind.Name, name, kind.Command, name)
}

// Usable returns why no values may be taken from r under view, or nil.
func Usable(kind *Kind, name string, r Record, view fleet.View) error {
	switch {
	case view.Fleet.Blocked:
		return ErrBlocked
	case r == nil:
		return NotFound(kind, name)
	case r.Count().Blocked:
		return protocol.Errorf(protocol.Blocked, "the %s %s came from a backup, so it might repeat values; run `idgen recover`", kind.Name, name)
	}
	return nil
}

// A Change gets a counter's record, or nil if there is none. It returns the record to write, or nil to write nothing.
type Change func(current Record, view fleet.View) (Record, error)

// Update applies change to a counter, again after each conflict, and returns the record as it then stands.
func (b *Bank) Update(ctx context.Context, kind *Kind, name string, change Change) (Record, error) {
	if err := protocol.CheckName(name); err != nil {
		return nil, err
	}
	for attempts := 1; ; attempts++ {
		r, err := b.attempt(ctx, address{kind, name}, change)
		if !errors.Is(err, store.ErrConflict) || attempts == 100 || ctx.Err() != nil {
			return r, err
		}
		b.config.Sleep(ctx, b.jitter(time.Duration(attempts)*time.Millisecond))
	}
}

// Create writes a new counter. If one with the same settings exists, it returns that and changes nothing.
func (b *Bank) Create(ctx context.Context, kind *Kind, name string, fresh Record) (r Record, created bool, err error) {
	r, err = b.Update(ctx, kind, name, func(current Record, view fleet.View) (Record, error) {
		switch created = current == nil; {
		case view.Fleet.Blocked:
			return nil, ErrBlocked
		case created:
			return fresh, nil
		case current.Settings() != fresh.Settings():
			return nil, protocol.Errorf(protocol.BadRequest, "the %s %s exists with %s, not %s; settings never change, so repeat those or choose another name",
				kind.Name, name, current.Settings(), fresh.Settings())
		}
		return nil, nil
	})
	return r, created, err
}

// Get reads one counter, and reports whether it is blocked.
func (b *Bank) Get(ctx context.Context, kind *Kind, name string) (r Record, blocked bool, err error) {
	r, err = b.Update(ctx, kind, name, func(current Record, view fleet.View) (Record, error) {
		if current == nil {
			return nil, NotFound(kind, name)
		}
		blocked = Usable(kind, name, current, view) != nil
		return nil, nil
	})
	return r, blocked, err
}

func (b *Bank) jitter(limit time.Duration) time.Duration {
	return time.Duration(b.config.Random() * float64(limit))
}

// attempt reads a counter and writes what change makes of it. All writes of counters pass through here.
func (b *Bank) attempt(ctx context.Context, at address, change Change) (Record, error) {
	remembered, known := b.Counter(at.key()) // before the read, like all memories
	view, err := b.Read(ctx, at.key())
	if err != nil {
		return nil, err
	}
	var current Record
	if entry := view.Entries[0]; entry.Exists() {
		if current, err = at.kind.Decode(at.name, entry.Value); err != nil {
			return nil, err
		}
	}
	if known && (current == nil || current.Count().Next < remembered.Next) {
		return nil, b.putBack(ctx, at, view, current, remembered)
	}
	if current != nil {
		b.observe(at, current, view.Entries[0].Value, false)
	}
	next, err := change(current, view)
	if err != nil || next == nil {
		return current, err
	}
	return next, b.write(ctx, at, view, next)
}

func (b *Bank) write(ctx context.Context, at address, view fleet.View, r Record) error {
	value := record.Encode(r)
	_, err := b.Store.Commit(ctx, append(view.Checks, store.Op{Verb: store.Put, Key: at.key(), Index: view.Entries[0].Index, Value: value})...)
	if err == nil {
		b.observe(at, r, value, true)
	}
	return err
}

// putBack deals with a counter that is behind this daemon's memory: first by a
// fence, then by writing what it remembers. On success it asks for another attempt.
func (b *Bank) putBack(ctx context.Context, at address, view fleet.View, current Record, remembered fleet.Counter) error {
	if !view.Fleet.Blocked {
		b.WentBack(fmt.Sprintf("the %s is missing or has gone back", at))
		return store.ErrConflict
	}
	r, err := at.kind.Decode(at.name, remembered.Record)
	if err != nil {
		return err
	}
	fallen := uint64(0)
	if current != nil {
		if fallen = current.Count().Next; current.Count().Fallen != nil {
			fallen = *current.Count().Fallen
		}
	}
	r.Count().Fallen = &fallen
	if err := b.write(ctx, at, view, r); err != nil {
		return err
	}
	b.Log.Warn("put back a counter from memory", zap.String(at.kind.Name, at.name))
	return store.ErrConflict
}

// observe remembers a state of a counter. One that this daemon wrote is on disk before
// it is used, or a crash would take with it the only sign that a restore has lost it.
func (b *Bank) observe(at address, r Record, value []byte, written bool) {
	tally := r.Count()
	b.NoteCounter(at.key(), fleet.Counter{Next: tally.Next, Blocked: tally.Blocked, Record: value})
	if written {
		b.Flush()
	}
	b.mu.RLock()
	a := b.accounts[at]
	b.mu.RUnlock()
	if a != nil {
		a.dropBelow(tally.Floor)
	}
}
