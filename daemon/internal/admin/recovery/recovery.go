// Package recovery is `idgen recover`: it takes an operator's word on how far counters have come in writes that the store has lost.
//
// A recovery blocks the whole fleet, skips every counter ahead, and only then lifts the block. One that is interrupted
// therefore leaves the fleet blocked, and a second run only widens the gaps. A counter that cannot be skipped
// is blocked in its own record, and a later recovery can finish it without stopping the others.
package recovery

import (
	"context"
	"errors"
	"fmt"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// Fleet is what a recovery works on.
type Fleet struct {
	Guard    *restore.Guard
	Counters *counter.Allocator
	Store    store.Store
	Clock    *clock.Clock
}

// Recover does what the request says; without apply it only reports what that would be.
func (f Fleet) Recover(ctx context.Context, request Request, apply bool) (protocol.Recovery, error) {
	if err := request.check(apply); err != nil {
		return protocol.Recovery{}, err
	}
	standing, err := f.standing(ctx)
	if err != nil {
		return protocol.Recovery{}, err
	}
	if request.NothingLost {
		if request.neverLost, err = f.vouch(ctx, standing, apply); err != nil {
			return protocol.Recovery{}, err
		}
	}
	p, err := f.newPlan(ctx, request)
	if err != nil {
		return protocol.Recovery{}, err
	}
	stopped := standing.Blocked || standing.Trust != restore.Trusted
	report := protocol.Recovery{Blocked: stopped || p.any(func(o outcome) bool { return o.wasBlocked }), Applied: apply, Scope: protocol.ScopeAll}
	// Margins by name say nothing of the other counters, so they alone do not declare a loss.
	finishes := len(request.Named) > 0 || p.any(func(o outcome) bool { return o.wasBlocked && o.covered })
	if request.NothingLost || finishes && !stopped && request.Margin == 0 && !request.All {
		report.Scope = protocol.ScopeBlocked
		p.leaveOthers()
		if p.any(func(o outcome) bool { return !o.wasBlocked }) && len(request.Named) > 0 {
			p.warnings = append(p.warnings, "only the counters that were named are skipped; if the store has lost writes, add --all or a general margin")
		}
	}
	switch {
	case !apply:
		return p.describe(report), nil
	case request.NothingLost:
		return f.skipAll(ctx, p, report)
	case report.Scope == protocol.ScopeBlocked:
		return f.finish(ctx, p, report)
	}
	return f.afterLoss(ctx, request, report)
}

// standing returns what the daemon makes of the store, once the store has all counters that the daemon remembers.
func (f Fleet) standing(ctx context.Context) (restore.Standing, error) {
	view, err := f.Guard.Read(ctx)
	switch {
	case errors.Is(err, store.ErrConflict):
		err = protocol.Errorf(protocol.Busy, "the store went back in time, and this daemon is raising a fence; try again")
	case err != nil:
	case view.Trust == restore.NoFleet || view.Trust == restore.OldFormat:
		err = view.Refusal()
	case view.Trust == restore.Trusted && view.Fleet.NeedsRecovery:
		err = f.Guard.PutBack(ctx)
	}
	return view.Standing, err
}

// finish deals with some counters of a fleet that is serving. If they came from a backup, this is its recovery.
func (f Fleet) finish(ctx context.Context, p *plan, report protocol.Recovery) (protocol.Recovery, error) {
	err := f.Counters.UpdatePast(ctx, func(past *counter.Past) {
		if past.Open {
			past.Recovered(0, p.blocks)
		}
	})
	if err != nil {
		return report, err
	}
	return f.skipAll(ctx, p, report)
}

// afterLoss takes the whole fleet through a recovery.
func (f Fleet) afterLoss(ctx context.Context, request Request, report protocol.Recovery) (protocol.Recovery, error) {
	fenceID, err := f.Guard.DeclareLoss(ctx)
	if err != nil {
		return report, err
	}
	// Until the block, callers could still start counters. Those that appear from now on are blocked in their own records.
	p, err := f.newPlan(ctx, request)
	if err != nil {
		return report, err
	}
	if report, err = f.skipAll(ctx, p, report); err != nil {
		return report, err
	}
	margin := request.Margin
	if margin > 0 && request.Allowance != nil {
		margin = counter.Sum(margin, *request.Allowance)
	}
	err = f.Counters.UpdatePast(ctx, func(past *counter.Past) { past.Recovered(margin, p.blocks) })
	if err != nil {
		return report, err
	}
	return report, f.Guard.Unblock(ctx, fenceID)
}

// skipAll skips the counters of a plan, blocks those that it cannot skip, and enters both in the report.
func (f Fleet) skipAll(ctx context.Context, p *plan, report protocol.Recovery) (protocol.Recovery, error) {
	due := make([]counter.Named, len(p.outcomes))
	for i, o := range p.outcomes {
		due[i] = counter.Named{Kind: o.kind, Name: o.name}
	}
	err := f.Counters.UpdateAll(ctx, "skipping ahead", due, func(i int, current counter.Record, _ restore.View) (next counter.Record, err error) {
		next, p.outcomes[i], err = p.skip(counter.Named{Kind: due[i].Kind, Name: due[i].Name, Record: current})
		return next, err
	})
	if err != nil {
		return report, err
	}
	return p.describe(report), f.Counters.Recount(ctx)
}

// vouch takes the operator's word that the store has lost nothing, and reports whether it never has. Only then are the counters
// freed that were created during the doubt. Those that came from a backup, or that a real loss has left blocked, need a margin.
func (f Fleet) vouch(ctx context.Context, standing restore.Standing, apply bool) (neverLost bool, err error) {
	if apply || standing.Fleet.NeedsRecovery { // Vouch refuses the latter, and says why.
		if err := f.Guard.Vouch(ctx); err != nil {
			return false, err
		}
	}
	past, err := f.Counters.Past(ctx)
	if err != nil {
		return false, err
	}
	//safeguard:backups-need-a-margin
	return past.IsZero(), nil
}

// blocksInHand returns how many blocks of one counter the fleet may hold: two in each
// daemon that has a number, and some in those that the store has forgotten.
func (f Fleet) blocksInHand(ctx context.Context) (uint64, error) {
	const forgotten = 8
	entries, err := f.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return 0, fmt.Errorf("listing the daemons: %w", err)
	}
	hosts := map[string]bool{}
	for _, machine := range fleet.DecodeMachines(entries) {
		if machine.Damage == nil && machine.Held() {
			hosts[machine.Host+" "+machine.Member] = true
		}
	}
	return 2*uint64(len(hosts)) + forgotten, nil
}
