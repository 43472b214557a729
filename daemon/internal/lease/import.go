package lease

import (
	"context"
	"errors"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
)

const importAttempts = 20

// ImportCeilings raises the stored ceilings to those of another store's records, and returns how many it wrote.
// With final, that store has issued IDs up to those very ceilings and no further.
func (m *Manager) ImportCeilings(ctx context.Context, machines map[uint64]fleet.Machine, final bool) (int, error) {
	defer m.Hurry() // This daemon's own number may be among them.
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
	var ops []store.Op
	for i, entry := range view.Entries {
		current, err := fleet.DecodeMachine(entry)
		if err != nil {
			return 0, err
		}
		imported := machines[numbers[i]]
		// A holder's own ceiling is no protection, since the holder is issuing below it.
		overlaps := final && entry.Session != "" && imported.Ceiling > m.config.Layout.TickAt(m.config.Clock.Now().Time)
		if imported.Ceiling > current.Ceiling || overlaps {
			raised := fleet.Machine{
				Ceiling: max(imported.Ceiling, current.Ceiling), Nonce: fleet.ImportNonce, Writes: current.Writes + 1,
				Host: imported.Host, TimeMS: imported.TimeMS,
			}
			ops = append(ops, store.Op{Verb: store.Put, Key: entry.Key, Index: entry.Index, Value: record.Encode(&raised)})
		}
	}
	if len(ops) > 0 {
		_, err = m.config.Fleet.Commit(ctx, view, ops...)
	}
	return len(ops), err
}
