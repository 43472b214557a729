package counter

import (
	"context"

	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol"
)

// ErrNeedsRecovery refuses the use and creation of counters after a rollback.
var ErrNeedsRecovery = protocol.Errorf(protocol.Blocked,
	"the store went back in time, or may have, so sequences and pools might repeat values; run `idgen recover` on any one host")

// NotFound returns the error for a counter that does not exist.
func NotFound(kind *Kind, name string) error {
	if kind.Parent != nil {
		return protocol.Errorf(protocol.NotFound, "the scope %s is not in use; check the name, or draw from it to start it", name)
	}
	return protocol.Errorf(protocol.NotFound, "there is no %s named %s; check the name, or make it with `idgen %s create %s`",
		kind.Name, name, kind.Command, name)
}

// Usable returns why no values may be taken from r under view, or nil.
func Usable(kind *Kind, name string, r Record, view restore.View) error {
	switch {
	case view.Refusal() != nil:
		return view.Refusal()
	//safeguard:counters-stop-at-a-fence
	case view.Blocked:
		return ErrNeedsRecovery
	case !Live(r):
		return NotFound(kind, name)
	case r.Common().AwaitsRecovery():
		return errBlocked(kind, name)
	}
	return nil
}

func errBlocked(kind *Kind, name string) error {
	return protocol.Errorf(protocol.Blocked,
		"the %s %s came from a backup or went back in time, so it might repeat values; run `idgen recover`", kind.Name, name)
}

// A Change gets a counter's record, which may be a tombstone, or nil if there is none. It returns the record to write, or nil to write nothing.
type Change func(current Record, view restore.View) (Record, error)

// Update applies change to a counter, again after each conflict, and returns the record as it then stands.
func (a *Allocator) Update(ctx context.Context, kind *Kind, name string, change Change) (r Record, err error) {
	err = a.UpdateAll(ctx, "", []Named{{Kind: kind, Name: name}}, func(_ int, current Record, view restore.View) (Record, error) {
		next, err := change(current, view)
		r = current
		if next != nil {
			r = next
		}
		return next, err
	})
	return r, err
}

// UpdateAll is Update for many counters, several to a transaction. change also gets the counter's place in the list, and the
// last call for a place is the one that counted. After an error, only some of the counters may have changed.
// step names the work in the daemon's status.
func (a *Allocator) UpdateAll(ctx context.Context, step string, counters []Named, change func(int, Record, restore.View) (Record, error)) error {
	addresses := make([]address, len(counters))
	for i, c := range counters {
		if err := c.Kind.CheckName(c.Name); err != nil {
			return err
		}
		addresses[i] = address{c.Kind, c.Name}
	}
	return a.inBatches(ctx, step, len(addresses), func(from, to int) error {
		_, err := a.updateBatch(ctx, addresses[from:to], func(i int, s slot, view restore.View) (Record, error) {
			if s.damage != nil {
				return nil, s.damage
			}
			return change(from+i, s.record, view)
		})
		return err
	})
}

// Get reads one counter, and reports whether it awaits recovery.
func (a *Allocator) Get(ctx context.Context, kind *Kind, name string) (r Record, needsRecovery bool, err error) {
	if kind.Parent != nil {
		return a.getScope(ctx, address{kind, name})
	}
	r, err = a.Update(ctx, kind, name, func(current Record, view restore.View) (Record, error) {
		if !Live(current) {
			return nil, NotFound(kind, name)
		}
		needsRecovery = view.Blocked || current.Common().AwaitsRecovery()
		return nil, nil
	})
	return r, needsRecovery, err
}

// remember notes a state of a counter, and drops the positions in hand that lie below its floor.
// If the counter awaits recovery, that is all of them.
func (a *Allocator) remember(at address, r Record, value []byte, view restore.View) {
	progress := r.Common()
	if at.kind.Parent == nil {
		a.config.Memory.NoteCounter(at.key(), memory.Counter{Position: r.Position(), NeedsRecovery: progress.AwaitsRecovery(), Record: value})
		a.noteFamily(at, r)
	} else if r.Left() < progress.Next {
		a.noteFullScope(at, value)
	}
	f := floor{generation: view.Generation, revision: progress.Revision, position: progress.Floor}
	if progress.AwaitsRecovery() {
		f.position = progress.Next
	}
	if b := a.existingBuffer(at); b != nil {
		b.raiseFloor(f)
	}
}
