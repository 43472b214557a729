package counter

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/coord/memory"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol"
)

const (
	updateAttempts = 100
	loadReads      = 3
)

// ErrNeedsRecovery refuses the use and creation of counters after a rollback.
var ErrNeedsRecovery = protocol.Errorf(protocol.Blocked,
	"the store went back in time, so sequences and pools might repeat values; run `idgen recover` on any one host")

// NotFound returns the error for a counter that does not exist.
func NotFound(kind *Kind, name string) error {
	return protocol.Errorf(protocol.NotFound, "there is no %s named %s; check the name, or make it with `idgen %s create %s`",
		kind.Name, name, kind.Command, name)
}

// Usable returns why no values may be taken from r under view, or nil.
func Usable(kind *Kind, name string, r Record, view fleet.View) error {
	switch {
	//safeguard:counters-stop-at-a-fence
	case view.Fleet.NeedsRecovery:
		return ErrNeedsRecovery
	case r == nil:
		return NotFound(kind, name)
	case r.Common().AwaitsRecovery():
		return protocol.Errorf(protocol.Blocked,
			"the %s %s came from a backup or went back in time, so it might repeat values; run `idgen recover`", kind.Name, name)
	}
	return nil
}

// A Change gets a counter's record, or nil if there is none. It returns the record to write, or nil to write nothing.
type Change func(current Record, view fleet.View) (Record, error)

// Update applies change to a counter, again after each conflict, and returns the record as it then stands.
func (a *Allocator) Update(ctx context.Context, kind *Kind, name string, change Change) (Record, error) {
	if err := protocol.CheckName(name); err != nil {
		return nil, err
	}
	for attempts := 1; ; attempts++ {
		r, err := a.updateOnce(ctx, address{kind, name}, change)
		if !errors.Is(err, store.ErrConflict) || attempts == updateAttempts || ctx.Err() != nil {
			return r, err
		}
		schedule.Sleep(ctx, a.config.Scheduler, schedule.UpTo(a.config.Scheduler, time.Duration(attempts)*time.Millisecond))
	}
}

func (a *Allocator) updateOnce(ctx context.Context, at address, change Change) (Record, error) {
	current, view, err := a.load(ctx, at)
	if err != nil {
		return nil, err
	}
	next, err := change(current, view)
	if err != nil || next == nil {
		return current, err
	}
	return next, a.write(ctx, at, view, next)
}

// Create writes a new counter. If one with the same settings exists, it returns that and changes nothing.
func (a *Allocator) Create(ctx context.Context, kind *Kind, name string, fresh Record) (r Record, created bool, err error) {
	r, err = a.Update(ctx, kind, name, func(current Record, view fleet.View) (Record, error) {
		created = current == nil
		switch {
		case view.Fleet.NeedsRecovery:
			return nil, ErrNeedsRecovery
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

// Get reads one counter, and reports whether it awaits recovery.
func (a *Allocator) Get(ctx context.Context, kind *Kind, name string) (r Record, needsRecovery bool, err error) {
	r, err = a.Update(ctx, kind, name, func(current Record, view fleet.View) (Record, error) {
		if current == nil {
			return nil, NotFound(kind, name)
		}
		needsRecovery = Usable(kind, name, current, view) != nil
		return nil, nil
	})
	return r, needsRecovery, err
}

// load reads a counter's record, which is nil if there is none. Every write of a counter starts here.
// If the record is behind what this daemon remembers, Sync has stopped all counters, and load first puts the remembered record back.
func (a *Allocator) load(ctx context.Context, at address) (Record, fleet.View, error) {
	for range loadReads {
		// The memory is taken first, so that a write of this daemon's that lands during the read does not look lost.
		remembered, known := a.config.Memory.Counter(at.key())
		view, err := a.config.Fleet.Sync(ctx, at.key())
		if err != nil {
			return nil, view, err
		}
		var current Record
		if entry := view.Entries[0]; entry.Exists() {
			current, err = at.kind.Decode(at.name, entry.Value)
			if err != nil {
				return nil, view, err
			}
			a.remember(at, current, entry.Value)
		}
		if behind := known && (current == nil || current.Position().Before(remembered.Position)); !behind {
			return current, view, nil
		}
		if err := a.putBack(ctx, at, view, current, remembered); err != nil {
			return nil, view, err
		}
	}
	return nil, fleet.View{}, fmt.Errorf("the %s keeps going back: %w", at, store.ErrConflict)
}

// putBack replaces a record that a rollback left behind with the one that this daemon remembers.
// It notes how far the counter had fallen, from which a recovery judges how much else may have been lost.
func (a *Allocator) putBack(ctx context.Context, at address, view fleet.View, current Record, remembered memory.Counter) error {
	r, err := at.kind.Decode(at.name, remembered.Record)
	if err != nil {
		return err
	}
	var fallen uint64
	if current != nil {
		r.Absorb(current, a.config.Clock.Now().Wall)
		fallen = current.Common().lowest()
	}
	r.Common().NeedsRecovery, r.Common().FellBackTo = true, &fallen
	if err := a.write(ctx, at, view, r); err != nil {
		return err
	}
	a.config.Log.Warn("put back a counter from memory", zap.String(at.kind.Name, at.name))
	return nil
}

// write stores r in place of the record that load read with view. The new state is on disk before write
// returns, or a crash would take with it the only sign that a later restore has lost this write.
func (a *Allocator) write(ctx context.Context, at address, view fleet.View, r Record) error {
	value := record.Encode(r)
	put := store.Op{Verb: store.Put, Key: at.key(), Index: view.Entries[0].Index, Value: value}
	if _, err := a.config.Fleet.Commit(ctx, view, append(view.LeaseCheck, put)...); err != nil {
		return err
	}
	a.remember(at, r, value)
	a.config.Memory.Flush(ctx)
	return nil
}

// remember notes a state of a counter, and drops the positions in hand that lie below its floor.
// If the counter awaits recovery, that is all of them.
func (a *Allocator) remember(at address, r Record, value []byte) {
	progress := r.Common()
	a.config.Memory.NoteCounter(at.key(), memory.Counter{Position: r.Position(), NeedsRecovery: progress.AwaitsRecovery(), Record: value})
	floor := progress.Floor
	if progress.AwaitsRecovery() {
		floor = progress.Next
	}
	if b := a.existingBuffer(at); b != nil {
		b.raiseFloor(floor)
	}
}
