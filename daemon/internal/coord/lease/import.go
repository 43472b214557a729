package lease

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
)

const (
	// importNonce marks a ceiling that an import wrote. No claim has it, so a holder of the number lets go.
	importNonce    = "import"
	importAttempts = 20
)

// ImportCeilings raises the stored ceilings to those of another store's records, and returns how many it wrote.
// With final, that store has issued IDs up to those very ceilings and no further.
func (m *Manager) ImportCeilings(ctx context.Context, machines map[uint64]fleet.Machine, final bool) (int, error) {
	total := 0
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(machines)), m.config.Store.MaxOps()-fleet.SyncKeys) {
		raised, err := m.importBatch(ctx, machines, batch, final)
		for attempts := 1; errors.Is(err, store.ErrConflict) && attempts < importAttempts; attempts++ {
			raised, err = m.importBatch(ctx, machines, batch, final)
		}
		if err != nil {
			return total, err
		}
		total += raised
	}
	return total, nil
}

func (m *Manager) importBatch(ctx context.Context, machines map[uint64]fleet.Machine, numbers []uint64, final bool) (int, error) {
	keys := make([]string, len(numbers))
	for i, number := range numbers {
		keys[i] = fleet.MachineKey(number)
	}
	view, err := m.config.Fleet.Sync(ctx, keys...)
	if err != nil {
		return 0, err
	}
	ops := []store.Op{view.FleetCheck}
	for i, entry := range view.Entries {
		current, err := fleet.DecodeMachine(entry)
		if err != nil {
			return 0, err
		}
		imported := machines[numbers[i]]
		// A holder's own ceiling is no protection, since the holder is issuing below it.
		overlaps := final && entry.Session != "" && imported.Ceiling > m.config.Layout.TickAt(m.config.Clock.Now().Time)
		if imported.Ceiling > current.Ceiling || overlaps {
			imported.Ceiling, imported.Nonce, imported.Writes = max(imported.Ceiling, current.Ceiling), importNonce, current.Writes+1
			ops = append(ops, store.Op{Verb: store.Put, Key: entry.Key, Index: entry.Index, Value: record.Encode(&imported)})
		}
	}
	if len(ops) > 1 {
		_, err = m.config.Store.Commit(ctx, ops...)
	}
	return len(ops) - 1, err
}
