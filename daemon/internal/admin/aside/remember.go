package aside

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/admin/ceilings"
	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
)

// lookInterval is far shorter than a fence, before whose end a number has to be back.
const lookInterval = time.Second

// Keep remembers the numbers that are set aside, and puts back those that the store loses, until ctx ends. It calls
// the store only at its start and when the fleet record has changed, as that does with each such number and each fence.
func Keep(ctx context.Context, n *node.Node) {
	var compared fleet.Record
	for ; ctx.Err() == nil; clock.Sleep(ctx, lookInterval) {
		standing := n.Guard.Standing()
		if standing.Trust != restore.Trusted || standing.Fleet == compared || n.Leases.Failure() != nil {
			continue
		}
		if _, err := reconcile(ctx, n); err == nil { // The lease loop reports an outage.
			compared = standing.Fleet
		}
	}
}

// reconcile lists the numbers, and remembers those that are set aside. If the store lacks one that the
// daemon remembers, it puts that back and returns a store.ErrConflict, since the listing is then out of date.
func reconcile(ctx context.Context, n *node.Node) (fleet.Machines, error) {
	known := n.Memory.Recall().Aside
	entries, err := n.Config.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return nil, err
	}
	machines, lost := fleet.DecodeMachines(entries), map[uint64]fleet.Machine{}
	remember(n, machines)
	for number, remembered := range known {
		//safeguard:aside-is-put-back
		if found := machines[number]; found.Damage == nil && !found.IsAside() {
			lost[number] = fleet.Aside(remembered.Generator, max(remembered.Floor, found.Ceiling))
		}
	}
	if len(lost) == 0 {
		return machines, nil
	}
	if _, err := ceilings.Import(ctx, n.Guard, n.Config.Store, n.Config.Layout, n.Config.Clock.Now().Wall, lost, false); err != nil {
		return nil, err
	}
	for number, machine := range lost {
		log := n.Config.Log.With(zap.Uint64("machine", number), zap.String("for", machine.Purpose()))
		if found := machines[number]; found.Held() {
			log.Error("took back a number that is set aside from a daemon; IDs may have been repeated", zap.String("host", found.Host))
		} else {
			log.Warn("put back a number that is set aside from memory")
		}
	}
	return nil, fmt.Errorf("the store had lost a number that is set aside: %w", store.ErrConflict)
}

func remember(n *node.Node, machines fleet.Machines) {
	for number, found := range machines {
		if found.Damage == nil && found.IsAside() {
			n.Memory.NoteAside(number, memory.Aside{Generator: found.Generator, Floor: found.Floor})
		}
	}
	n.Memory.SaveSoon()
}
