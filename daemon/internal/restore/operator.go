package restore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// mostConflicts bounds the tries of one change, each of which may meet a beat of the pulse.
const mostConflicts = 20

func isConflict(err error) bool { return errors.Is(err, store.ErrConflict) }

// change calls attempt with a fresh view, again after each conflict.
func (g *Guard) change(ctx context.Context, attempt func(View) error) error {
	for conflicts := 0; ; conflicts++ {
		view, err := g.read(ctx)
		if err == nil {
			err = attempt(view)
		}
		if !isConflict(err) || conflicts == mostConflicts {
			return err
		}
		schedule.Sleep(ctx, g.config.Scheduler, schedule.UpTo(g.config.Scheduler, time.Duration(conflicts)*leastPause))
	}
}

// Found founds a fleet with this daemon's layout and terms, and reports whether it did. It leaves a fleet that exists as it is.
func (g *Guard) Found(ctx context.Context) (bool, error) { return g.foundWith(ctx, g.foundFleet) }

// FoundAfterLoss is Found for a fleet that takes the place of one that no daemon remembers. It starts behind a fence, and blocked.
func (g *Guard) FoundAfterLoss(ctx context.Context) (bool, error) {
	return g.foundWith(ctx, func(ctx context.Context, view View) error {
		r := fleet.NewRecord(g.config.Identity, g.config.Layout, g.config.Terms)
		fence := g.fenceAt(g.config.Clock.Now().Time, r)
		r.NeedsRecovery = true
		//safeguard:founded-behind-a-fence
		r = r.WithFence(fence.Even, fence)
		return g.write(ctx, view, r, nil)
	})
}

func (g *Guard) foundWith(ctx context.Context, write func(context.Context, View) error) (founded bool, err error) {
	if unprepared, ok := g.config.Store.(interface{ Prepare(context.Context) error }); ok {
		if err := unprepared.Prepare(ctx); err != nil {
			return false, err
		}
	}
	err = g.change(ctx, func(view View) error {
		switch {
		case view.fleetEntry.Exists():
			founded = view.Fleet.Identity == g.config.Identity && founded
			return nil
		case view.Trust != NoFleet:
			return protocol.Errorf(protocol.Blocked, "no fleet was founded: this daemon remembers one that the store has lost, and is putting it back; "+
				"run `idgen recover` instead")
		}
		founded = true
		return write(ctx, view)
	})
	return founded && err == nil, err
}

// RaiseTerms makes the fleet allow leases on terms, and returns its record. Terms are never lowered.
func (g *Guard) RaiseTerms(ctx context.Context, terms fleet.Terms) (raised fleet.Record, err error) {
	err = g.change(ctx, func(view View) error {
		if raised = view.Fleet.WithTerms(terms); view.Trust != Trusted || raised == view.Fleet {
			return view.Refusal()
		}
		return g.write(ctx, view, raised, view.pulse.Doubt)
	})
	return raised, err
}

// Vouch takes an operator's word that the store has lost nothing. That ends a silence, and lifts a doubt.
func (g *Guard) Vouch(ctx context.Context) error {
	return g.change(ctx, func(view View) error {
		switch {
		case view.Trust == NoFleet || view.Trust == OldFormat:
			return view.Refusal()
		//safeguard:no-vouching-for-a-loss
		case view.Fleet.NeedsRecovery || g.owesFence():
			return protocol.Errorf(protocol.Blocked, "nothing was changed: a daemon has seen that the store lost writes; run `idgen recover` with --margin or --seen")
		}
		return g.write(ctx, view, g.withOwnTerms(view), nil)
	})
}

func (g *Guard) owesFence() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.evidence != ""
}

// DeclareLoss takes an operator's word that the store has lost writes. Afterwards a fence covers them, all counters are
// blocked, and those that this daemon remembers are put back. It returns the ID of that fence, for Unblock.
func (g *Guard) DeclareLoss(ctx context.Context) (fenceID int64, err error) {
	err = g.change(ctx, func(view View) error {
		switch {
		case view.Trust == NoFleet || view.Trust == OldFormat:
			return view.Refusal()
		case view.Trust == Trusted && view.pulse.Doubt != nil:
			// The loss lies before the doubt, so IDs need not pause a second time.
			return g.raiseFence(ctx, view, g.config.Layout.TimeOf(view.pulse.Doubt.Fence.RaisedAt))
		case view.Trust == Trusted && view.Fleet.NeedsRecovery:
			return nil
		}
		return g.raiseFence(ctx, view, g.config.Clock.Now().Time)
	})
	if err != nil {
		return 0, err
	}
	fenceID = g.Standing().Fleet.FenceID
	return fenceID, g.PutBack(ctx)
}

// Unblock lets counters be served again, once they have all been skipped ahead. It refuses if the store has gone back again since DeclareLoss.
func (g *Guard) Unblock(ctx context.Context, fenceID int64) error {
	return g.change(ctx, func(view View) error {
		//safeguard:recovery-meets-no-second-restore
		if view.Trust != Trusted || view.Fleet.FenceID != fenceID || view.pulse.Doubt != nil {
			return protocol.Errorf(protocol.Busy, "the store went back or fell silent during the recovery; run it again")
		}
		r := view.Fleet
		r.NeedsRecovery = false
		return g.write(ctx, view, r, nil)
	})
}

// LowerFence brings a fence that a wrong clock has set back to where this host would raise one now.
// Without apply it only says what it would do.
func (g *Guard) LowerFence(ctx context.Context, apply bool) (repair protocol.Repair, err error) {
	err = g.change(ctx, func(view View) error {
		l, sound := g.config.Layout, g.fenceAt(g.config.Clock.Now().Wall, view.Fleet)
		if repair = (protocol.Repair{}); view.Fence.Even <= sound.Even {
			return nil
		}
		repair = protocol.Repair{Needed: true, From: l.TimeOf(view.Fence.Even), To: l.TimeOf(sound.Even)}
		repair.Risk = fmt.Sprintf("The store has forgotten which numbers were used by hosts whose clocks were ahead. "+
			"IDs that those hosts issued with times up to %s can repeat when the true time gets there. "+
			"Correct every wrong clock and restart its daemon first, and check that this host's clock is right.", repair.From.Format(time.RFC3339))
		if !apply {
			return nil
		}
		if view.Trust == Lost || view.Trust == OldFormat {
			return view.Refusal()
		}
		// The lowered fence is as good as one that is raised now, so it vouches for the leases. Counters stay blocked, or become so.
		r := view.Fleet.WithFence(max(view.Fleet.FenceID, sound.Even), sound)
		r.NeedsRecovery = view.Blocked || view.Trust != Trusted
		return g.write(ctx, view, r, nil)
	})
	if repair.Applied = apply && repair.Needed && err == nil; repair.Applied {
		g.config.Log.Warn("an operator lowered the fence", zap.Time("from", repair.From), zap.Time("to", repair.To))
	}
	return repair, err
}
