package backup

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// importNonce marks a ceiling that an import wrote. No claim has it, so a holder of the number lets go.
const importNonce = "import"

// Import raises the store's counters and ceilings to those of the file. It checks
// everything before it writes anything, and can be repeated after a failure.
func (c *Contents) Import(ctx context.Context, bank *counter.Bank) (protocol.Imported, error) {
	var done protocol.Imported
	if err := c.check(ctx, bank); err != nil {
		return done, err
	}
	for _, imported := range c.counters {
		var changed bool
		r, err := bank.Update(ctx, imported.Kind, imported.Name, func(current counter.Record, _ fleet.View) (counter.Record, error) {
			next, err := c.merge(imported, current)
			changed = next != nil
			return next, err
		})
		if err != nil {
			return done, err
		}
		done.Blocked = done.Blocked || r.Count().Blocked
		if changed && imported.Kind == sequence.Kind {
			done.Sequences++
		} else if changed {
			done.Pools++
		}
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(c.machines)), bank.Store.MaxOps()-fleet.ReadOps) {
		raised, err := c.raiseCeilings(ctx, bank, batch)
		for attempts := 1; errors.Is(err, store.ErrConflict) && attempts < 20; attempts++ {
			raised, err = c.raiseCeilings(ctx, bank, batch)
		}
		if err != nil {
			return done, err
		}
		done.Machines += raised
	}
	return done, nil
}

func (c *Contents) check(ctx context.Context, bank *counter.Bank) error {
	if setting, inFile, here := c.fleet.Differs(bank.Layout); setting != "" && len(c.machines) > 0 {
		return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file has the %s %s, but this fleet has %s; "+
			`import it into a fleet like its own, or take "machines" out of it to import only sequences and pools`, setting, inFile, here)
	}
	for number := range c.machines {
		if size := max(bank.Layout.Size(layout.Machine), bank.Layout.Size(layout.Shard)); number >= size {
			return protocol.Errorf(protocol.BadRequest, "nothing was imported: the file's machine %d does not fit the layout %s; take it out", number, bank.Layout)
		}
	}
	for _, imported := range c.counters {
		_, err := bank.Update(ctx, imported.Kind, imported.Name, func(current counter.Record, _ fleet.View) (counter.Record, error) {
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
	theirs := *imported.Record.Count()
	ours, further := counter.Tally{}, imported.Record
	if current != nil {
		if ours = *current.Count(); ours.Next >= theirs.Next {
			further = current
		}
	}
	tally := further.Count()
	tally.Floor = max(ours.Floor, theirs.Next) // blocks that daemons hold below it were issued over there too
	tally.Blocked = ours.Blocked || theirs.Blocked || !c.final
	if further == current && *tally == ours {
		return nil, nil
	}
	return further, nil
}

func (c *Contents) raiseCeilings(ctx context.Context, bank *counter.Bank, numbers []uint64) (int, error) {
	names := make([]string, len(numbers))
	for i, number := range numbers {
		names[i] = fleet.MachineKey(number)
	}
	view, err := bank.Read(ctx, names...)
	if err != nil {
		return 0, err
	}
	ops := view.Checks[:1:1]
	for i, entry := range view.Entries {
		var current fleet.Machine
		if entry.Exists() {
			if err := record.Decode("the record "+entry.Key, entry.Value, &current); err != nil {
				return 0, err
			}
		}
		imported := c.machines[numbers[i]]
		// A holder's own ceiling is no protection: it is issuing below it.
		overlaps := c.final && entry.Session != "" && imported.Ceiling > bank.Layout.TickAt(bank.Clock.Now().Time)
		if imported.Ceiling > current.Ceiling || overlaps {
			imported.Ceiling, imported.Nonce, imported.Writes = max(imported.Ceiling, current.Ceiling), importNonce, current.Writes+1
			ops = append(ops, store.Op{Verb: store.Put, Key: entry.Key, Index: entry.Index, Value: record.Encode(&imported)})
		}
	}
	if len(ops) > 1 {
		_, err = bank.Store.Commit(ctx, ops...)
	}
	return len(ops) - 1, err
}
