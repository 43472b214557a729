package backup

import (
	"bytes"
	"context"
	"time"

	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/storage/record"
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
	Now      time.Time
}

// finalFor is how long the export of a retired store is taken to be final. After that it is
// more likely to be serving as a backup of the fleet that took over, which has issued values since.
const finalFor = 24 * time.Hour

// treatment decides whether the file's counters are the highest there have been. With vouched, the operator says so.
func (c *Contents) treatment(now time.Time, vouched bool) (protocol.Treatment, error) {
	switch {
	case !c.retired && vouched:
		return "", protocol.Errorf(protocol.BadRequest, "nothing was imported: only the export of a store that was retired while nothing "+
			"was blocked can be final; import this file without --final, and then run `idgen recover`")
	case !c.retired:
		return protocol.AsBackup, nil
	case vouched || now.Sub(c.exportedAt).Abs() <= finalFor:
		return protocol.AsFinal, nil
	}
	return protocol.AsOutdated, nil
}

// Import raises the store's counters and ceilings to those of the file. It checks
// everything before it writes anything, and can be repeated after a failure.
func (c *Contents) Import(ctx context.Context, into Target, vouchedFinal bool) (protocol.Imported, error) {
	treatment, err := c.treatment(into.Now, vouchedFinal)
	done := protocol.Imported{Treatment: treatment, ExportedAt: c.exportedAt}
	if err != nil {
		return done, err
	}
	if err := c.check(ctx, into); err != nil {
		return done, err
	}
	for _, imported := range c.counters {
		var changed bool
		r, err := into.Counters.Update(ctx, imported.Kind, imported.Name, func(current counter.Record, _ fleet.View) (counter.Record, error) {
			next, err := merge(imported, current, treatment == protocol.AsFinal, into.Now)
			changed = next != nil
			return next, err
		})
		if err != nil {
			return done, err
		}
		done.Blocked = done.Blocked || r.Common().AwaitsRecovery()
		if changed && imported.Kind == sequence.Kind {
			done.Sequences++
		} else if changed {
			done.Pools++
		}
	}
	done.Machines, err = into.Leases.ImportCeilings(ctx, c.machines, c.retired)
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
func merge(imported counter.Named, current counter.Record, final bool, now time.Time) (counter.Record, error) {
	if err := compatible(imported, current); err != nil {
		return nil, err
	}
	// This works on a copy, because it runs again after a conflict.
	merged, err := imported.Kind.Decode(imported.Name, record.Encode(imported.Record))
	if err != nil {
		return nil, err
	}
	theirs := merged.Position()
	blocked := !final || merged.Common().AwaitsRecovery()
	var before []byte
	if current != nil {
		before = record.Encode(current)
		blocked = blocked || current.Common().AwaitsRecovery()
		other := current
		if !current.Position().Before(theirs) {
			merged, other = current, merged
		}
		merged.Absorb(other, now)
	}
	// The positions that daemons hold below the file's were issued by the other store too.
	ours, progress := merged.Position(), merged.Common()
	floor := ours.Base
	if ours.Length == theirs.Length {
		floor += theirs.Offset()
	}
	progress.Floor, progress.NeedsRecovery = max(progress.Floor, floor), blocked
	if bytes.Equal(record.Encode(merged), before) {
		return nil, nil
	}
	if err := merged.Validate(); err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "the file's %s %s cannot be merged with the one here, since %v; take it out",
			imported.Kind.Name, imported.Name, err)
	}
	return merged, nil
}
