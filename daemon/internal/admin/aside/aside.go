// Package aside sets machine numbers aside for IDs that no daemon issues: those of a database's generator, and those of backfills.
//
// A number that is set aside has a ceiling that never passes, so no daemon claims it. A generator has a number to itself.
// Backfills use the past of a number that nobody has used, and each gets a share: some of the positions in every tick.
//
// No fence can cover such a grant after the store has lost it. These rules do:
//
//   - Daemons remember the numbers, and put them back (remember.go). An import does the same.
//   - The numbers are spare ones, which no daemon is the first to claim after a loss (lease.Numbers.Spare).
//   - After a loss, a number that looks unused and a share that looks free may be neither. So a loss
//     ends the sharing of a number, and from then on only an operator can say which number is to be next.
//   - A backfill's IDs end where a lease would, so a fence keeps all later holders above them.
package aside

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// conflictPause is the longest wait before another try, which takes callers that came at once apart.
const conflictPause = 50 * time.Millisecond

// Request asks for the number of a generator or, without one, for a backfill's share.
type Request struct {
	Generator string
	// Number is an operator's choice, and their word that nothing which the store does not know of has used it.
	Number *uint64
}

// Grant sets a number aside, unless one that suits the request is already.
func Grant(ctx context.Context, n *node.Node, request Request) (granted protocol.SetAside, err error) {
	l := n.Config.Layout
	switch size := l.Size(layout.Machine); {
	case size == 1:
		return protocol.SetAside{}, protocol.Errorf(protocol.BadRequest,
			"the layout %s has no machine field, so no number can be set aside; draw the IDs from the daemon", l)
	case request.Number != nil && *request.Number >= size:
		return protocol.SetAside{}, protocol.Errorf(protocol.BadRequest, "machine %d does not fit the layout, which has the numbers 0 to %d", *request.Number, size-1)
	}
	err = untilNoConflict(ctx, n, func() (err error) {
		granted, err = tryGrant(ctx, n, request)
		return err
	})
	return granted, err
}

func untilNoConflict(ctx context.Context, n *node.Node, attempt func() error) error {
	for {
		if err := attempt(); !errors.Is(err, store.ErrConflict) || ctx.Err() != nil {
			return err
		}
		schedule.Sleep(ctx, n.Config.Scheduler, schedule.UpTo(n.Config.Scheduler, conflictPause))
	}
}

// A decision is made on the store as one daemon has just read it.
type decision struct {
	Request
	view     restore.View
	machines fleet.Machines
	allowed  lease.Numbers // the daemon's own choices
	hasLost  bool          // whether the store may ever have lost a write
	random   uint64
}

func tryGrant(ctx context.Context, n *node.Node, request Request) (granted protocol.SetAside, err error) {
	// The view comes first, so the commit fails if any number is set aside after the listing.
	view, _, err := readIndex(ctx, n, counter.PastKey)
	if err != nil {
		return granted, err
	}
	past, err := counter.DecodePast(view.Entries[1])
	if err != nil {
		return granted, err
	}
	machines, err := reconcile(ctx, n)
	if err != nil {
		return granted, err
	}
	d := decision{request, view, machines, n.Leases.Allowed(), view.Fleet.FenceID != 0 || !past.IsZero(), n.Config.Scheduler.Uint64()}
	number, err := d.choose()
	if err != nil {
		return granted, err
	}

	l, now, found := n.Config.Layout, n.Config.Clock.Now().Time, machines.Of(number)
	next := found.Machine
	if !found.IsAside() {
		next = fleet.Aside(d.Generator, max(found.Ceiling, view.Fence.For(number)))
		next.TimeMS = now.UnixMilli()
	}
	granted = protocol.SetAside{Machine: number, From: l.TimeOf(next.Floor), Until: l.End()}
	if d.Generator == "" {
		granted.Shares = shares(l)
		if !found.IsAside() {
			next.SharesLeft, next.FenceID = granted.Shares, view.Fleet.FenceID
		}
		granted.Share, granted.From = granted.Shares-next.SharesLeft, l.TimeOf(0)
		//safeguard:backfills-end-like-a-lease
		granted.Until = l.TimeOf(min(l.TickAt(now.Add(view.Fleet.Terms().TTL)), l.LastTick()+1))
		//safeguard:one-share-each
		next.SharesLeft--
	} else if granted.GrantedAt = time.UnixMilli(next.TimeMS).UTC(); found.IsAside() {
		return granted, nil
	}

	//safeguard:nothing-aside-while-blocked
	if view.Blocked {
		return protocol.SetAside{}, protocol.Errorf(protocol.Blocked, "the store may have lost writes; run `idgen recover` first")
	}
	next.Writes, next.TimeMS = found.Writes+1, now.UnixMilli()
	noted := memory.Aside{Generator: next.Generator, Floor: next.Floor}
	err = n.Guard.CommitForGood(ctx, view, found.Entry.Put(record.Encode(&next)), indexOp(n, view.Entries[0], map[uint64]memory.Aside{number: noted}))
	if err != nil {
		return protocol.SetAside{}, err
	}
	n.Memory.NoteAside(number, noted)
	n.Memory.Flush(ctx)
	return granted, nil
}

// shares returns among how many backfills a number is divided. Half of a tick's bits tell them apart, and each counts with the rest.
func shares(l layout.Layout) uint64 {
	return 1 << ((l.Bits(layout.Thread) + l.Bits(layout.Counter)) / 2)
}

// serves reports whether a number is set aside in a way that meets the request.
func (d decision) serves(found fleet.Stored) bool {
	if found.Damage != nil || !found.IsAside() || found.Generator != d.Generator {
		return false
	}
	//safeguard:a-loss-ends-the-sharing
	if d.Generator == "" && found.FenceID != d.view.Fleet.FenceID {
		return false
	}
	return d.Generator != "" || found.SharesLeft > 0
}

func (d decision) choose() (uint64, error) {
	if d.Number != nil && d.serves(d.machines[*d.Number]) {
		return *d.Number, nil
	}
	for _, number := range slices.Sorted(maps.Keys(d.machines)) {
		switch found := d.machines[number]; {
		case !d.serves(found):
		case d.Number == nil:
			return number, nil
		case d.Generator != "":
			return 0, protocol.Errorf(protocol.BadRequest, "%s has machine %d for good; leave out --machine, or give another name", found.Purpose(), number)
		}
	}
	if d.Number != nil {
		return *d.Number, d.checkNamed(*d.Number)
	}

	unused := slices.DeleteFunc(slices.Collect(d.allowed.Spare().All()), func(number uint64) bool { return d.machines[number].Entry.Exists() })
	if len(unused) == 0 {
		return 0, protocol.Errorf(protocol.Exhausted, "this daemon's machines, %s, have no spare number that was never used; "+
			"give --machine with one that `idgen machines` does not list, and that no other fleet, host or generator uses", d.allowed)
	}
	number := unused[d.random%uint64(len(unused))]
	//safeguard:unused-is-unknown-after-a-loss
	if d.hasLost {
		return 0, protocol.Errorf(protocol.Blocked, "the store has once lost writes, so a number that looks unused may have been used; "+
			"if no ID in your tables has machine %d and no database generates with it, give --machine %[1]d. "+
			"If a generator is installed already, give its own number", number)
	}
	return number, nil
}

// checkNamed refuses an operator's choice that the store knows to be wrong.
func (d decision) checkNamed(number uint64) error {
	var reason string
	switch found := d.machines[number]; {
	case found.Damage != nil:
		return found.Damage
	//safeguard:aside-only-once
	case found.IsAside():
		reason = fmt.Sprintf("is set aside for %s, and has nothing more to give", found.Purpose())
	case found.Held():
		reason = fmt.Sprintf("is held by %q", found.Host)
	//safeguard:backfills-need-an-unused-past
	case d.Generator == "" && found.Entry.Exists():
		reason = fmt.Sprintf("has been used by %q, so its past has IDs", found.Host)
	default:
		return nil
	}
	return protocol.Errorf(protocol.BadRequest, "machine %d %s; give one that `idgen machines` does not list", number, reason)
}
