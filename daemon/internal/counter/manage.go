package counter

import (
	"context"

	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

// A record is never removed. A delete leaves a tombstone that keeps how far the counter had come, and a counter that
// is created under the same name goes on from there. Each such change raises the record's revision, so a daemon that
// remembers the earlier state takes the later one for progress, and takes the loss of the later one for a rollback.

// Settings builds the unused counter that a caller asks for. It gets the counter that exists under that name, or nil,
// because a default may depend on it. The counter is Unproven unless the caller has said that its name is new.
type Settings func(existing Record) (Record, error)

// Live reports whether r is a counter that exists, and is neither missing nor a tombstone.
func Live(r Record) bool { return r != nil && !r.Common().Deleted }

// manage is Update for an operator's change. Without apply it writes nothing, and returns the record as it would stand.
// While the fleet is blocked it only creates counters, since the record of one that exists may be out of date.
func (a *Allocator) manage(ctx context.Context, kind *Kind, name string, apply bool, change Change) (Record, error) {
	var planned Record
	stored, err := a.Update(ctx, kind, name, func(current Record, view restore.View) (_ Record, err error) {
		exists := Live(current)
		planned, err = change(current, view)
		switch {
		case err == nil && planned != nil && exists && view.Blocked:
			return nil, Usable(kind, name, current, view)
		case err != nil || !apply:
			return nil, err
		}
		return planned, nil
	})
	if err == nil && planned != nil {
		return planned, nil
	}
	return stored, err
}

// Creation is the outcome of a request for a counter.
type Creation struct {
	Record  Record
	Created bool   // if not, the counter existed with the same settings
	Warning string // set if the counter starts blocked, or further on than was asked for
}

// Create writes a new counter. If one with the same settings exists, it returns that and changes nothing.
func (a *Allocator) Create(ctx context.Context, kind *Kind, name string, settings Settings) (made Creation, err error) {
	made.Record, err = a.manage(ctx, kind, name, true, func(current Record, view restore.View) (fresh Record, err error) {
		if made.Created, made.Warning = !Live(current), ""; made.Created {
			fresh, made.Warning, err = a.start(ctx, address{kind, name}, current, view, settings)
			return fresh, err
		}
		wanted, err := settings(current)
		if err != nil || current.Settings() == wanted.Settings() {
			return nil, err
		}
		return nil, protocol.Errorf(protocol.BadRequest, "the %s %s exists with %s, not %s; repeat those, change them with `idgen %s set`, or choose another name",
			kind.Name, name, current.Settings(), wanted.Settings(), kind.Command)
	})
	return made, err
}

// start returns a new counter in place of a tombstone, which is nil if the name has no record, and any warning for its creator.
func (a *Allocator) start(ctx context.Context, at address, tombstone Record, view restore.View, settings Settings) (fresh Record, warning string, err error) {
	if fresh, err = settings(nil); err != nil {
		return nil, "", err
	}
	progress := fresh.Common()
	// A declaration that calls a name new may be applied again by a job, after the store has forgotten that name.
	//safeguard:nothing-is-new-while-blocked
	if view.Blocked {
		progress.Unproven = true
	}
	if tombstone != nil {
		//safeguard:creation-follows-the-tombstone
		err = fresh.Succeed(tombstone, a.config.Clock.Now().Wall)
		if err != nil {
			return nil, "", protocol.Errorf(protocol.BadRequest, "a %s named %s was deleted, and %v", at.kind.Name, at.name, err)
		}
		progress.Revision, progress.Overdue = tombstone.Common().Revision, tombstone.Common().Overdue
		progress.Revise()
		if progress.NeedsRecovery = view.Blocked || tombstone.Common().AwaitsRecovery(); progress.NeedsRecovery {
			return fresh, "the " + at.String() + " starts blocked, like the deleted one whose name it takes; run `idgen recover`", nil
		}
	}
	if !progress.Unproven {
		return fresh, "", nil
	}
	return a.passPast(ctx, at, fresh, view)
}

// Set gives a counter other settings, if that is safe.
func (a *Allocator) Set(ctx context.Context, kind *Kind, name string, settings Settings) (Record, error) {
	return a.manage(ctx, kind, name, true, func(current Record, view restore.View) (Record, error) {
		if !Live(current) {
			return nil, Usable(kind, name, current, view)
		}
		return a.adjust(address{kind, name}, current, settings)
	})
}

// adjust returns current with the settings that are asked for, or nil if it has them.
func (a *Allocator) adjust(at address, current Record, settings Settings) (Record, error) {
	wanted, err := settings(current)
	if err != nil || wanted.Settings() == current.Settings() {
		return nil, err
	}
	if err := current.Adjust(wanted, a.config.Clock.Now().Wall); err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "the %s was left as it is: %v", at, err)
	}
	current.Common().Revise()
	return current, nil
}

// Declare creates a counter or changes its settings, whichever makes it match. Without apply it only says which.
// The warning is as in a Creation.
func (a *Allocator) Declare(ctx context.Context, kind *Kind, name string, settings Settings, apply bool) (difference protocol.Difference, warning string, err error) {
	at, before := address{kind, name}, ""
	r, err := a.manage(ctx, kind, name, apply, func(current Record, view restore.View) (fresh Record, err error) {
		if !Live(current) {
			before = ""
			fresh, warning, err = a.start(ctx, at, current, view, settings)
			return fresh, err
		}
		before, warning = current.Settings(), ""
		return a.adjust(at, current, settings)
	})
	if err != nil {
		return difference, "", err
	}
	difference = protocol.Difference{Kind: kind.Name, Name: name, Action: protocol.ActionChange, Before: before, After: r.Settings()}
	switch before {
	case "":
		difference.Action = protocol.ActionCreate
	case difference.After:
		difference.Action = protocol.ActionNone
	}
	return difference, warning, nil
}

// Delete replaces a counter with its tombstone. The scopes of a family end with it, though their records stay as they are.
func (a *Allocator) Delete(ctx context.Context, kind *Kind, name string) error {
	if kind.Parent != nil {
		return a.deleteScope(ctx, address{kind, name})
	}
	_, err := a.manage(ctx, kind, name, true, func(current Record, view restore.View) (Record, error) {
		if !Live(current) {
			return nil, Usable(kind, name, current, view)
		}
		current.Common().bury()
		return current, nil
	})
	return err
}
