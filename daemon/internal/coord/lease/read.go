package lease

import (
	"context"
	"fmt"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/store"
)

// read fetches the records that the leases may write. It lists all records if asked to, or if that takes fewer calls.
func (m *Manager) read(ctx context.Context, leases []*lease, all bool) (fleet.View, records, error) {
	var keys []string
	for _, l := range leases {
		switch {
		case l.claim.state != vacant:
			keys = append(keys, fleet.MachineKey(l.claim.number))
		case l.choices.Len() == 1:
			keys = append(keys, fleet.MachineKey(l.choices.At(0)))
		default:
			all = true
		}
	}
	if all || len(keys) > m.config.Store.MaxOps()-fleet.SyncKeys {
		return m.list(ctx)
	}
	view, err := m.config.Fleet.Sync(ctx, keys...)
	return view, decodeAll(view.Entries), err
}

// list fetches every record, and makes sure that none of them has gone back without a fence.
func (m *Manager) list(ctx context.Context) (fleet.View, records, error) {
	// The listing comes first. If it is from after a rollback, then so is the Sync, which notices.
	entries, err := m.config.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return fleet.View{}, nil, err
	}
	view, err := m.config.Fleet.Sync(ctx)
	if err != nil {
		return fleet.View{}, nil, err
	}
	found := decodeAll(entries)
	if m.sharded {
		m.publishHolders(found)
	}
	finding := m.compareWithMemory(view, found)
	if finding.Verdict != fleet.WentBack {
		return view, found, nil
	}
	// A listing is no proof, since it leaves out what the token may not read. A Sync of that one record is, and raises the fence.
	if _, err := m.config.Fleet.Sync(ctx, finding.Key); err != nil {
		return fleet.View{}, nil, err
	}
	return fleet.View{}, nil, fmt.Errorf("the listing is out of date, since %s: %w", finding.Evidence, store.ErrConflict)
}

func (m *Manager) compareWithMemory(view fleet.View, found records) fleet.Finding {
	numbers := m.config.Memory.Numbers()
	machines := make(map[uint64]fleet.Machine, len(numbers))
	for _, number := range numbers {
		if found[number].err == nil {
			machines[number] = found[number].Machine
		}
	}
	return fleet.DetectRollback(m.config.Memory.Recall(numbers, nil), fleet.Found{Fleet: &view.Fleet, Machines: machines})
}
