package lease

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/protocol"
)

// Survey reads the state of every number that was ever claimed.
func (k *Keeper) Survey(ctx context.Context) (protocol.Machines, error) {
	view, err := k.Read(ctx)
	if err != nil {
		return protocol.Machines{}, err
	}
	entries, err := k.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return protocol.Machines{}, err
	}
	found, now, held := decodeAll(entries), k.Clock.Now().Wall, k.Held()
	survey := protocol.Machines{Field: k.field(), Total: k.Layout.Size(k.field()), Machines: []protocol.Machine{}}
	for _, number := range slices.Sorted(maps.Keys(found)) {
		machine := k.describe(found[number], view.Fleet.LongestTTL(), now)
		machine.Number = number
		_, machine.Self = slices.BinarySearch(held, number)
		survey.Machines = append(survey.Machines, machine)
	}
	return survey, nil
}

func (k *Keeper) describe(s stored, longestTTL time.Duration, now time.Time) protocol.Machine {
	if s.err != nil {
		return protocol.Machine{State: "unreadable", Note: s.err.Error()}
	}
	machine := protocol.Machine{Host: s.Host, State: "free", Ceiling: k.Layout.TimeOf(s.Ceiling)}
	ahead := time.UnixMilli(s.TimeMS).Sub(now)
	switch {
	case s.session != "":
		machine.State = "held"
		if ahead > time.Second {
			machine.Note = fmt.Sprintf("its clock is at least %v ahead of this host's", ahead.Round(time.Second))
		} else if late := -ahead - min(longestTTL/6, longestPause); late > 2*time.Second {
			machine.Note = fmt.Sprintf("its clock is at least %v behind this host's, or it has stopped renewing", late.Round(time.Second))
		}
	case !s.freeAt(k.Layout.TickAt(now)):
		machine.State = "reserved"
		if k.beyondAnyLease(machine.Ceiling, longestTTL) {
			machine.Note = "spent until its ceiling, by a clock that was ahead of this host's"
		}
	}
	return machine
}

// Allowed returns the machine numbers that the keeper may choose from, or the shards that it wants.
func (k *Keeper) Allowed() Numbers {
	if k.sharded {
		return k.Shards()
	}
	return k.config.Numbers
}
