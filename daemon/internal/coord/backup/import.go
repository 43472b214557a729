package backup

import (
	"bytes"
	"context"

	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Counters is what an import needs of a *counter.Allocator.
type Counters interface {
	Update(ctx context.Context, kind *counter.Kind, name string, change counter.Change) (counter.Record, error)
}

// Leases is what an import needs of a *lease.Manager.
type Leases interface {
	ImportCeilings(ctx context.Context, machines map[uint64]fleet.Machine, final bool) (int, error)
}

// Target is the fleet that a file is imported into.
type Target struct {
	Layout   layout.Layout
	Counters Counters
	Leases   Leases
}

// Import raises the store's counters and ceilings to those of the file. It checks
// everything before it writes anything, and can be repeated after a failure.
func (c *Contents) Import(ctx context.Context, into Target) (protocol.Imported, error) {
	var done protocol.Imported
	if err := c.check(ctx, into); err != nil {
		return done, err
	}
	for _, imported := range c.counters {
		var changed bool
		r, err := into.Counters.Update(ctx, imported.Kind, imported.Name, func(current counter.Record, _ fleet.View) (counter.Record, error) {
			next, err := c.merge(imported, current)
			changed = next != nil
			return next, err
		})
		if err != nil {
			return done, err
		}
		done.Blocked = done.Blocked || r.Common().NeedsRecovery
		if changed && imported.Kind == sequence.Kind {
			done.Sequences++
		} else if changed {
			done.Pools++
		}
	}
	var err error
	done.Machines, err = into.Leases.ImportCeilings(ctx, c.machines, c.final)
	return done, err
}

func (c *Contents) check(ctx context.Context, into Target) error {
	if setting, inFile, here := c.fleet.Differs(into.Layout); setting != "" && len(c.machines) > 0 {
		return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file has the %s %s, but this fleet has %s; "+
			`import it into a fleet like its own, or take "machines" out of it to import only sequences and pools`, setting, inFile, here)
	}
	for number := range c.machines {
		if size := max(into.Layout.Size(layout.Machine), into.Layout.Size(layout.Shard)); number >= size {
			return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file's machine %d does not fit the layout %s; take it out", number, into.Layout)
		}
	}
	for _, imported := range c.counters {
		_, err := into.Counters.Update(ctx, imported.Kind, imported.Name, func(current counter.Record, _ fleet.View) (counter.Record, error) {
			return nil, compatible(imported, current)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func compatible(imported counter.Named, current counter.Record) error {
	if current == nil {
		return nil
	}
	const remedy = "rename it in the file or take it out"
	if current.Settings() != imported.Record.Settings() {
		return protocol.Errorf(protocol.BadRequest, "the %s %s has %s in the file, but %s here; %s",
			imported.Kind.Name, imported.Name, imported.Record.Settings(), current.Settings(), remedy)
	}
	if pool, ok := current.(*keys.Record); ok && !bytes.Equal(pool.Secret, imported.Record.(*keys.Record).Secret) {
		return protocol.Errorf(protocol.BadRequest, "the pool %s has another secret in the file, so it is another pool; %s", imported.Name, remedy)
	}
	return nil
}

// merge returns the record to write for an imported counter, or nil if the store's will do.
func (c *Contents) merge(imported counter.Named, current counter.Record) (counter.Record, error) {
	if err := compatible(imported, current); err != nil {
		return nil, err
	}
	theirs := *imported.Record.Common()
	ours, further := counter.Progress{}, imported.Record
	if current != nil {
		ours = *current.Common()
		if ours.Next >= theirs.Next {
			further = current
		}
	}
	progress := further.Common()
	progress.Floor = max(ours.Floor, theirs.Next) // The positions that daemons hold below it were issued by the other store too.
	progress.NeedsRecovery = ours.NeedsRecovery || theirs.NeedsRecovery || !c.final
	if further == current && *progress == ours {
		return nil, nil
	}
	return further, nil
}
