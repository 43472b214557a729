package counter

import (
	"context"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol"
)

// A record is never removed. A delete leaves a tombstone that keeps how far the counter had come, and a counter that
// is created under the same name goes on from there. Each such change raises the record's revision, so a daemon that
// remembers the earlier state takes the later one for progress, and takes the loss of the later one for a rollback.

// Settings builds the unused counter that a caller asks for. It gets the counter that exists under that name, or nil,
// and the fleet's format, because a default may depend on them.
type Settings func(existing Record, format int) (Record, error)

// Live reports whether r is a counter that exists, and is neither missing nor a tombstone.
func Live(r Record) bool { return r != nil && !r.Common().Deleted }

// CheckFormat refuses a record that daemons of the first release would misread, while the fleet may still have some.
func CheckFormat(kind *Kind, name string, r Record, view fleet.View) error {
	if r.Head().Format > view.Fleet.Format {
		return protocol.Errorf(protocol.BadRequest, "the %s %s was left as it is: scopes, filters, deletes and changes of settings need "+
			"format 2, and this fleet has format 1; upgrade every daemon, and then run `idgen fleet upgrade`", kind.Name, name)
	}
	return nil
}

// Manage is Update for an operator's change, which must suit the fleet's format. Without apply it writes nothing,
// and returns the record as it would stand.
func (a *Allocator) Manage(ctx context.Context, kind *Kind, name string, apply bool, change Change) (Record, error) {
	var planned Record
	stored, err := a.Update(ctx, kind, name, func(current Record, view fleet.View) (_ Record, err error) {
		if view.Fleet.NeedsRecovery {
			return nil, ErrNeedsRecovery
		}
		planned, err = change(current, view)
		if err != nil || planned == nil {
			return nil, err
		}
		if err := CheckFormat(kind, name, planned, view); err != nil || !apply {
			return nil, err
		}
		return planned, nil
	})
	if err == nil && planned != nil {
		return planned, nil
	}
	return stored, err
}

// Create writes a new counter. If one with the same settings exists, it returns that and changes nothing.
func (a *Allocator) Create(ctx context.Context, kind *Kind, name string, fresh Record) (r Record, created bool, err error) {
	return a.CreateWith(ctx, kind, name, func(Record, int) (Record, error) { return kind.clone(name, fresh) })
}

// CreateWith is Create for settings whose defaults depend on what is stored.
func (a *Allocator) CreateWith(ctx context.Context, kind *Kind, name string, settings Settings) (r Record, created bool, err error) {
	r, err = a.Manage(ctx, kind, name, true, func(current Record, view fleet.View) (Record, error) {
		created = !Live(current)
		if created {
			return a.start(address{kind, name}, current, view, settings)
		}
		wanted, err := settings(current, view.Fleet.Format)
		if err != nil || current.Settings() == wanted.Settings() {
			return nil, err
		}
		return nil, protocol.Errorf(protocol.BadRequest, "the %s %s exists with %s, not %s; repeat those, change them with `idgen %s set`, or choose another name",
			kind.Name, name, current.Settings(), wanted.Settings(), kind.Command)
	})
	return r, created, err
}

// start returns a new counter in place of a tombstone, which is nil if the name was never used.
func (a *Allocator) start(at address, tombstone Record, view fleet.View, settings Settings) (Record, error) {
	fresh, err := settings(nil, view.Fleet.Format)
	if err != nil || tombstone == nil {
		return fresh, err
	}
	if tombstone.Common().AwaitsRecovery() {
		return nil, errBlocked(at.kind, at.name)
	}
	//safeguard:creation-follows-the-tombstone
	err = fresh.Succeed(tombstone, a.config.Clock.Now().Wall)
	if err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "a %s named %s was deleted, and %v", at.kind.Name, at.name, err)
	}
	fresh.Common().Revision = tombstone.Common().Revision
	fresh.Common().Revise()
	return fresh, nil
}

// Set gives a counter other settings, if that is safe.
func (a *Allocator) Set(ctx context.Context, kind *Kind, name string, settings Settings) (Record, error) {
	return a.Manage(ctx, kind, name, true, func(current Record, view fleet.View) (Record, error) {
		if !Live(current) {
			return nil, NotFound(kind, name)
		}
		return a.adjust(address{kind, name}, current, view, settings)
	})
}

// adjust returns current with the settings that are asked for, or nil if it has them.
func (a *Allocator) adjust(at address, current Record, view fleet.View, settings Settings) (Record, error) {
	wanted, err := settings(current, view.Fleet.Format)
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
func (a *Allocator) Declare(ctx context.Context, kind *Kind, name string, settings Settings, apply bool) (protocol.Difference, error) {
	at, before := address{kind, name}, ""
	r, err := a.Manage(ctx, kind, name, apply, func(current Record, view fleet.View) (Record, error) {
		if !Live(current) {
			before = ""
			return a.start(at, current, view, settings)
		}
		before = current.Settings()
		return a.adjust(at, current, view, settings)
	})
	if err != nil {
		return protocol.Difference{}, err
	}
	difference := protocol.Difference{Kind: kind.Name, Name: name, Action: protocol.ActionChange, Before: before, After: r.Settings()}
	switch before {
	case "":
		difference.Action = protocol.ActionCreate
	case difference.After:
		difference.Action = protocol.ActionNone
	}
	return difference, nil
}

// Delete replaces a counter with its tombstone. The scopes of a family end with it, though their records stay as they are.
func (a *Allocator) Delete(ctx context.Context, kind *Kind, name string) error {
	if kind.Parent != nil {
		return a.deleteScope(ctx, address{kind, name})
	}
	_, err := a.Manage(ctx, kind, name, true, func(current Record, _ fleet.View) (Record, error) {
		if !Live(current) {
			return nil, NotFound(kind, name)
		}
		current.Common().bury()
		return current, nil
	})
	return err
}
