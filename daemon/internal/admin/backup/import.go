package backup

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Counters is what an import needs of a *counter.Allocator.
type Counters interface {
	UpdateAll(ctx context.Context, step string, counters []counter.Named, change func(int, counter.Record, fleet.View) (counter.Record, error)) error
	RememberedBeside(counters []counter.Named) int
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
	outcomes := make([]struct{ changed, blocked, deleted bool }, len(c.counters))
	err = into.Counters.UpdateAll(ctx, "writing", c.counters, func(i int, current counter.Record, _ fleet.View) (counter.Record, error) {
		next, err := merge(c.counters[i], current, treatment == protocol.AsFinal, into.Now)
		if err != nil {
			return nil, err
		}
		outcomes[i].changed, outcomes[i].blocked = next != nil, cmp.Or(next, current).Common().AwaitsRecovery()
		outcomes[i].deleted = counter.Live(current) && next != nil && !counter.Live(next)
		return next, nil
	})
	if err != nil {
		return done, err
	}
	for i, imported := range c.counters {
		changed := outcomes[i].changed
		done.Blocked = done.Blocked || outcomes[i].blocked
		if outcomes[i].deleted {
			done.Deleted = new(protocol.Texts(append(done.Deleted.All(), imported.Kind.Name+" "+imported.Name)))
		}
		if changed && imported.Kind != keys.Kind {
			done.Sequences++
		} else if changed {
			done.Pools++
		}
	}
	done.Machines, err = into.Leases.ImportCeilings(ctx, c.machines, c.retired)
	return done, err
}

func (c *Contents) check(ctx context.Context, into Target) error {
	total := c.load
	total.records += int64(into.Counters.RememberedBeside(c.counters))
	if err := total.check(); err != nil {
		return protocol.Errorf(protocol.BadRequest, "nothing was imported: %v", err)
	}
	if setting, inFile, here := c.fleet.Differs(into.Layout); setting != "" && len(c.machines) > 0 {
		return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file has the %s %s, but this fleet has %s; "+
			`import it into a fleet like its own, or take "machines" out of it to import only sequences and pools`, setting, inFile, here)
	}
	for number := range c.machines {
		if size := max(into.Layout.Size(layout.Machine), into.Layout.Size(layout.Shard)); number >= size {
			return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file's machine %d does not fit the layout %s; take it out", number, into.Layout)
		}
	}
	return into.Counters.UpdateAll(ctx, "checking", c.counters, func(i int, current counter.Record, view fleet.View) (counter.Record, error) {
		imported := c.counters[i]
		return nil, cmp.Or(counter.CheckFormat(imported.Kind, imported.Name, imported.Record, view), compatible(imported, current))
	})
}

// compatible refuses a counter that only shares its name with the store's. What `set` can change may differ
// between revisions, and the rest between lives. A scope's settings follow those of its family.
func compatible(imported counter.Named, current counter.Record) error {
	if current == nil || imported.Kind.Parent != nil {
		return nil
	}
	ours, theirs := current.Common(), imported.Record.Common()
	const remedy = "rename it in the file or take it out"
	differs := ours.Revision == theirs.Revision && current.Settings() != imported.Record.Settings()
	if here, ok := current.(*sequence.Record); ok && ours.Life == theirs.Life {
		there := imported.Record.(*sequence.Record)
		differs = differs || here.Start != there.Start || here.Stride != there.Stride || (here.Scopes == nil) != (there.Scopes == nil)
	}
	if differs {
		return protocol.Errorf(protocol.BadRequest, "the %s %s has %s in the file, but %s here; %s",
			imported.Kind.Name, imported.Name, imported.Record.Settings(), current.Settings(), remedy)
	}
	if pool, ok := current.(*keys.Record); ok && ours.Life == theirs.Life && !bytes.Equal(pool.Secret, imported.Record.(*keys.Record).Secret) {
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
	if progress.Revision > 0 {
		// The file's positions may stand for other values, so all blocks in hand are dropped.
		floor = progress.Next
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
