package lease

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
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

// startCount reports whether this round should list all records, to see whether the fleet has room for long reservations.
// If that listing fails, the next rounds go without one, so that it cannot hold up renewals.
func (m *Manager) startCount() bool {
	c, now := m.leases[0].claim, m.config.Clock.Now().Mono
	due := c.serving() && fleet.MayBeLong(c.number) && m.config.Numbers.Len() > 1 && m.config.Reservation > m.config.TTL && now >= m.countAt
	if due {
		m.countAt = now + countRetry
	}
	return due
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
	m.noteSighting(found, view.Fleet)
	if m.sharded {
		m.publishHolders(found)
	} else {
		m.crowded, m.countAt = isCrowded(m.config.Numbers, found, m.leases[0].claim), m.config.Clock.Now().Mono+countInterval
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

// rememberAwaited notes the write counts of the numbers that the daemon waits for. After a restore those numbers
// look free, and a daemon that remembered only its own writes would take one while its holder is still serving.
func (m *Manager) rememberAwaited(due []*lease, found records, fence int64) {
	var numbers []uint64
	for _, l := range due {
		if l.claim.state != vacant {
			continue
		}
		if l.choices.Len() == 1 {
			numbers = append(numbers, l.choices.At(0))
		} else {
			numbers = slices.Sorted(maps.Keys(found))
		}
	}
	// The record that changed last is noted last, so every later Sync reads that one to detect a restore.
	slices.SortStableFunc(numbers, func(a, b uint64) int { return cmp.Compare(found[a].index, found[b].index) })
	watch := len(m.Held()) == 0
	for _, number := range numbers {
		if found[number].err == nil {
			m.config.Memory.NoteRead(number, found[number].Writes, fence, watch)
		}
	}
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
