package aside

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/admin/ceilings"
	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
)

// retryPause is far shorter than a fence, before whose end a number has to be back.
const retryPause = time.Second

// indexKey is where the index is.
const indexKey = "aside"

// The index repeats which numbers are set aside, so that the daemons of a large fleet need not all list every number to learn of one.
type index struct {
	record.Header
	Numbers map[uint64]memory.Aside `json:"numbers"`
}

// Validate implements record.Record.
func (*index) Validate() error { return nil }

// Remedy is the advice for a damaged index.
func (*index) Remedy() string { return "delete that key, and daemons will write it again" }

// indexOp returns the op that stores all that the daemon remembers as the index, and more.
func indexOp(n *node.Node, entry store.Entry, more map[uint64]memory.Aside) store.Op {
	next := index{Numbers: more}
	maps.Copy(next.Numbers, n.Memory.Recall().Aside)
	return entry.Put(record.Encode(&next))
}

// readIndex reads the index and then keys, and remembers what the index has. It returns how many numbers those are.
func readIndex(ctx context.Context, n *node.Node, keys ...string) (view restore.View, indexed int, err error) {
	view, err = n.Guard.Read(ctx, append([]string{indexKey}, keys...)...)
	if err := cmp.Or(err, view.Refusal()); err != nil {
		return view, 0, err
	}
	var found index
	if entry := view.Entries[0]; entry.Exists() {
		if err := record.Decode("the record "+indexKey, entry.Value, &found); err != nil {
			return view, 0, err
		}
	}
	for number, aside := range found.Numbers {
		n.Memory.NoteAside(number, aside)
	}
	n.Memory.SaveSoon()
	return view, len(found.Numbers), nil
}

// Keep remembers the numbers that are set aside, and puts back those that the store loses, until ctx ends. It calls
// the store only at its start and when the fleet record has changed, as that does with each such number and each fence.
func Keep(ctx context.Context, n *node.Node) {
	var compared fleet.Record
	for ctx.Err() == nil {
		switch standing := n.Guard.Standing(); {
		case standing.Trust != restore.Trusted || standing.Fleet == compared:
			n.Config.Scheduler.Wait(ctx, schedule.Forever, n.StandingChanged)
		case n.Leases.Failure() == nil && compare(ctx, n) == nil:
			compared = standing.Fleet
		default:
			clock.Sleep(ctx, retryPause) // The lease loop reports an outage.
		}
	}
}

// compare reads the index, and publishes what it lacks.
func compare(ctx context.Context, n *node.Node) error {
	_, indexed, err := readIndex(ctx, n)
	if err == nil && indexed < len(n.Memory.Recall().Aside) {
		return Publish(ctx, n)
	}
	return err
}

// Publish makes the store's numbers, its index and the daemon's memory agree, and has all daemons read the index if that changes it.
func Publish(ctx context.Context, n *node.Node) error {
	return untilNoConflict(ctx, n, func() error {
		view, indexed, err := readIndex(ctx, n)
		if err != nil {
			return err
		}
		if _, err := reconcile(ctx, n); err != nil || indexed == len(n.Memory.Recall().Aside) {
			return err
		}
		return n.Guard.CommitForGood(ctx, view, indexOp(n, view.Entries[0], map[uint64]memory.Aside{}))
	})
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
	for number, found := range machines {
		if found.Damage == nil && found.IsAside() {
			n.Memory.NoteAside(number, memory.Aside{Generator: found.Generator, Floor: found.Floor})
		}
	}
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
