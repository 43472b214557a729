package backup

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"example.com/idgen/daemon/internal/admin/ceilings"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Target is the fleet that a file is imported into.
type Target struct {
	Guard    *restore.Guard
	Counters *counter.Allocator
	Store    store.Store
	Layout   layout.Layout
	Now      time.Time
}

// Import raises the store's counters and ceilings to those of the file. It checks everything before it writes anything,
// and can be repeated after a failure. With final, the operator says that no store has issued anything since the export.
func (c *Contents) Import(ctx context.Context, into Target, final bool) (protocol.Imported, error) {
	done := protocol.Imported{Treatment: protocol.AsBackup, ExportedAt: c.exportedAt}
	if final {
		done.Treatment = protocol.AsFinal
	}
	view, err := into.Guard.Read(ctx, counter.PastKey)
	if err == nil {
		err = c.check(ctx, into, view, final)
	}
	if err == nil && view.Trust != restore.Trusted {
		// Whoever brings a backup to a store that is silent or a copy has settled the doubt: it has lost writes.
		_, err = into.Guard.DeclareLoss(ctx)
	}
	if err != nil {
		return done, err
	}
	err = into.Counters.UpdatePast(ctx, func(past *counter.Past) {
		past.Absorb(c.past)
		// A backup lacks the counters that were created after it.
		//safeguard:backups-forget-names
		if !final {
			past.Open = true
		}
	})
	if err != nil {
		return done, err
	}
	// If a family came before its scopes, a caller could start one of them anew in between.
	for _, counters := range []*spool{c.scopes, c.sequences, c.pools} {
		if err := counters.inBatches(func(batch []counter.Named) error { return c.write(ctx, into, batch, &done) }); err != nil {
			return done, err
		}
	}
	if done.Machines, err = ceilings.Import(ctx, into.Guard, into.Store, into.Layout, into.Now, c.machines, final); err != nil {
		return done, err
	}
	return done, into.Counters.Recount(ctx)
}

// write merges some of the file's counters into the store, and counts them in done.
func (c *Contents) write(ctx context.Context, into Target, batch []counter.Named, done *protocol.Imported) error {
	for _, imported := range batch {
		// What was blocked when it was exported is left over from an earlier loss than the one that this import makes up for.
		if progress := imported.Record.Common(); progress.AwaitsRecovery() || c.fleet.NeedsRecovery {
			progress.NeedsRecovery, progress.Overdue = true, true
		}
	}
	outcomes := make([]struct{ changed, blocked, deleted bool }, len(batch))
	err := into.Counters.UpdateAll(ctx, "writing", batch, func(i int, current counter.Record, _ restore.View) (counter.Record, error) {
		next, err := merge(batch[i], current, done.Treatment == protocol.AsFinal, into.Now)
		if err != nil {
			return nil, err
		}
		outcomes[i].changed, outcomes[i].blocked = next != nil, cmp.Or(next, current).Common().AwaitsRecovery()
		outcomes[i].deleted = counter.Live(current) && next != nil && !counter.Live(next)
		return next, nil
	})
	if err != nil {
		return err
	}
	for i, imported := range batch {
		done.Blocked = done.Blocked || outcomes[i].blocked
		if outcomes[i].deleted {
			done.Deleted = append(done.Deleted, imported.Kind.Name+" "+imported.Name)
		}
		if changed := outcomes[i].changed; changed && imported.Kind != keys.Kind {
			done.Sequences++
		} else if changed {
			done.Pools++
		}
	}
	return nil
}

func (c *Contents) check(ctx context.Context, into Target, view restore.View, final bool) error {
	if view.Trust != restore.Trusted && view.Trust != restore.Silent && view.Trust != restore.Copied {
		return view.Refusal()
	}
	if setting, inFile, here := c.fleet.Differs(into.Layout); setting != "" && len(c.machines) > 0 {
		return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file has the %s %s, but this fleet has %s; "+
			`import it into a fleet like its own, or make its "machines" {} to import only sequences and pools`, setting, inFile, here)
	}
	for number := range c.machines {
		if size := max(into.Layout.Size(layout.Machine), into.Layout.Size(layout.Shard)); number >= size {
			return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file's machine %d does not fit the layout %s; take it out", number, into.Layout)
		}
	}
	if final {
		if err := c.checkFinal(view); err != nil {
			return err
		}
	}
	compare := func(batch []counter.Named) error {
		return into.Counters.UpdateAll(ctx, "checking", batch, func(i int, current counter.Record, _ restore.View) (counter.Record, error) {
			return nil, compatible(batch[i], current)
		})
	}
	if err := c.sequences.inBatches(compare); err != nil {
		return err
	}
	return c.pools.inBatches(compare)
}

// checkFinal refuses to take the file for final if its store went on, or if this one may have forgotten an earlier import of it.
func (c *Contents) checkFinal(view restore.View) error {
	const remedy = "import it without --final, and then run `idgen recover`"
	if !c.retired {
		return protocol.Errorf(protocol.BadRequest, "nothing was imported: only the export of a store that was retired while nothing was blocked can be final; %s", remedy)
	}
	past, err := counter.DecodePast(view.Entries[0])
	//safeguard:no-final-after-a-loss
	if view.Blocked || len(past.Margins) > len(c.past.Margins) || past.Open || past.Unbounded && !c.past.Unbounded {
		return protocol.Errorf(protocol.Blocked, "nothing was imported: this fleet has lost writes or taken in a backup, so it may have issued the file's next values already; %s", remedy)
	}
	return cmp.Or(err, view.Refusal())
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
		differs = differs || here.Start != there.Start || here.Stride != there.Stride
	}
	differs = differs || (ours.Scopes == nil) != (theirs.Scopes == nil)
	if differs {
		return protocol.Errorf(protocol.BadRequest, "the %s %s has %s in the file, but %s here; %s",
			imported.Kind.Name, imported.Name, imported.Record.Settings(), current.Settings(), remedy)
	}
	pool, isPool := current.(*keys.Record)
	if !isPool || ours.Life != theirs.Life {
		return nil
	}
	// A pool that stands in for a forgotten one has another secret, and has kept clear of its keys.
	if there := imported.Record.(*keys.Record); !bytes.Equal(pool.Secret, there.Secret) && !ours.Unproven && !pool.Avoids(there) {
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
	merged, err := imported.Kind.Clone(imported.Name, imported.Record)
	if err != nil {
		return nil, err
	}
	theirs := merged.Position()
	blocked := merged.Common().AwaitsRecovery()
	//safeguard:final-only-if-said
	if !final {
		blocked = true
	}
	overdue := merged.Common().Overdue
	var before []byte
	if current != nil {
		before = record.Encode(current)
		blocked = blocked || current.Common().AwaitsRecovery()
		overdue = overdue || current.Common().Overdue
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
	progress.Floor, progress.NeedsRecovery, progress.Overdue = max(progress.Floor, floor), blocked, overdue
	if bytes.Equal(record.Encode(merged), before) {
		return nil, nil
	}
	if err := merged.Validate(); err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "the file's %s %s cannot be merged with the one here, since %v; take it out",
			imported.Kind.Name, imported.Name, err)
	}
	return merged, nil
}
