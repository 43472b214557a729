package restore

import (
	"fmt"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
)

// Coverage says which records of leases a read has asked for.
type Coverage int

// A record that is not among AllRecords is missing from the store.
const (
	SomeRecords Coverage = iota
	AllRecords
)

// A sighting is the write counts of the leases that a process has seen other daemons hold since one fence.
type sighting struct {
	fence  int64
	writes map[uint64]uint64
}

// CheckHolders compares the leases that were read with view to those seen before, and reports a loss if one has gone back.
// A restore that loses no beat shows only there, and a daemon that waits for a number would otherwise take it from under its holder.
// The fence is the one remembered before the read. Calls must not overlap, and must be in the order of their reads.
func (g *Guard) CheckHolders(view View, fence int64, found fleet.Machines, coverage Coverage) error {
	if g.holders.writes == nil || g.holders.fence != fence {
		g.holders = sighting{fence, map[uint64]uint64{}}
	}
	if fence != view.Fleet.FenceID {
		return nil // The new fence covers whatever was lost.
	}
	for _, number := range slices.Sorted(maps.Keys(g.holders.writes)) {
		_, wasRead := found[number]
		stored, seen := found.Of(number), g.holders.writes[number]
		//safeguard:seen-holder
		if (wasRead || coverage == AllRecords) && stored.Damage == nil && stored.Writes < seen {
			g.reportLoss(view, fmt.Sprintf("%s has had %d writes, down from %d", stored.Entry.Key, stored.Writes, seen))
			return fmt.Errorf("the store went back in time: %w", store.ErrConflict)
		}
	}
	self := g.config.Memory.Recall().Member
	for number, stored := range found {
		if stored.Damage != nil {
			delete(g.holders.writes, number) // A repair starts the count again.
		} else if stored.Held() && stored.Member != self {
			g.holders.writes[number] = stored.Writes
		}
	}
	return nil
}
