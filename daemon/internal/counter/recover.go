package counter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

var errAgain = protocol.Errorf(protocol.Busy, "the fleet record changed during the recovery; run it again")

// Recover skips counters ahead and unblocks them; without apply it only says what it would do.
//
// It works in three phases. It blocks each counter that is due in that counter's own record, then lifts the fleet's
// block, and then skips and unblocks each counter in one write, which it may share with others. So wherever it is interrupted, the counters that
// are still blocked are those that have yet to be skipped, and a second run finishes the work.
func (a *Allocator) Recover(ctx context.Context, margins Margins, apply bool) (protocol.Recovery, error) {
	report := protocol.Recovery{Counters: []protocol.RecoveredCounter{}}
	if err := a.AuditAll(ctx); err != nil {
		return report, err
	}
	view, err := a.config.Fleet.Sync(ctx)
	if err != nil {
		return report, err
	}
	report.WaitMS = a.waitForReports(view).Milliseconds()
	if apply && report.WaitMS > 0 {
		return report, protocol.Errorf(protocol.Busy, "other daemons are still reporting what they remember; try again in %d ms", report.WaitMS)
	}
	all, warnings, err := a.listAll(ctx)
	if err != nil {
		return report, err
	}
	if err := margins.checkNames(all); err != nil {
		return report, err
	}
	report.Warnings = warnings
	known := familiesAmong(all)
	due := chooseDue(&report, all, view, margins)
	//safeguard:recovery-awaits-reports
	if view.Fleet.NeedsRecovery && report.WaitMS == 0 && slices.ContainsFunc(due, margins.leavesToDefault) {
		if err := a.checkReports(ctx, &report, view, apply); err != nil {
			return report, err
		}
	}
	if apply && (report.Blocked || len(due) > 0) {
		return report, a.applyRecovery(ctx, &report, view, due, known, margins)
	}
	for _, c := range due {
		planned, err := planSkip(c, known, margins, a.config.Clock.Now().Wall)
		if err != nil {
			return report, err
		}
		planned.addTo(&report, c)
	}
	return report, nil
}

// waitForReports returns how long a recovery has yet to wait. By two renewals after
// a fence, every daemon in reach has seen it and put back what it remembers.
func (a *Allocator) waitForReports(view fleet.View) time.Duration {
	if !view.Fleet.NeedsRecovery {
		return 0
	}
	return max(reportingTime(view)-a.config.Fleet.FenceAge()+time.Millisecond-1, 0)
}

func reportingTime(view fleet.View) time.Duration {
	return min(max(view.Fleet.LongestTTL()/3, time.Second), time.Minute)
}

// checkReports refuses default margins while a known holder has not reported. Those margins rest on what the daemons remember.
func (a *Allocator) checkReports(ctx context.Context, report *protocol.Recovery, view fleet.View, apply bool) error {
	const mostNamed, grace = 5, 5 * time.Second
	missing, err := a.config.Fleet.Unreported(ctx, view)
	if err != nil || len(missing) == 0 {
		return err
	}
	report.Unreported = missing
	reason := fmt.Sprintf("some daemons have not reported the values that they took: %s (%d in all). Bring them back, or give a --margin "+
		"above the most that any one sequence or pool can have issued since the snapshot", strings.Join(missing[:min(len(missing), mostNamed)], ", "), len(missing))
	switch {
	case !apply:
		report.Warnings = append(report.Warnings, reason)
		return nil
	case a.config.Fleet.FenceAge() < reportingTime(view)+grace:
		return protocol.Errorf(protocol.Busy, "%s", reason)
	}
	return protocol.Errorf(protocol.Blocked, "nothing was recovered, because %s", reason)
}

// listAll reads the counters of every kind. A damaged counter refuses by itself, and must not hold up the others, so it
// gives only a warning. One of a newer format must, since other daemons would serve it without a skip once the block is lifted.
func (a *Allocator) listAll(ctx context.Context) (all []Named, warnings []string, err error) {
	for _, kind := range a.config.Kinds {
		listed, err := a.List(ctx, kind)
		if errors.Is(err, record.ErrUnreadable) && !errors.Is(err, record.ErrNewer) {
			warnings = append(warnings, "not skipped ahead, so raise its counter when you repair it: "+err.Error())
		} else if err != nil {
			return nil, nil, err
		}
		all = append(all, listed...)
	}
	return all, warnings, nil
}

// chooseDue returns the counters that a recovery covers, and notes its scope in the report.
func chooseDue(report *protocol.Recovery, all []Named, view fleet.View, margins Margins) []Named {
	awaits := func(c Named) bool { return c.Record.Common().AwaitsRecovery() }
	report.Blocked = view.Fleet.NeedsRecovery || slices.ContainsFunc(all, awaits)
	if view.Fleet.NeedsRecovery || margins.All || margins.General > 0 && !report.Blocked {
		report.Scope = protocol.ScopeAll
		return all
	}
	report.Scope = protocol.ScopeBlocked
	due := slices.DeleteFunc(slices.Clone(all), func(c Named) bool {
		_, named := margins.own(c)
		return !named && !awaits(c)
	})
	if others := len(all) - len(due); others > 0 && margins.General > 0 {
		report.Warnings = append(report.Warnings, fmt.Sprintf(
			"the margin leaves out the sequences and pools that are not blocked, %d of %d; to skip those too, add --all", others, len(all)))
	}
	return due
}

// applyRecovery takes the due counters through the three phases, and enters the outcome in the report.
func (a *Allocator) applyRecovery(ctx context.Context, report *protocol.Recovery, view fleet.View, due []Named, known families, margins Margins) error {
	fence := view.Fleet.Fence
	if report.Scope == protocol.ScopeAll && !view.Fleet.NeedsRecovery {
		// Without the fleet's block, a second run would cover only the counters that the first had come to.
		if err := a.setFleetBlock(ctx, view, true); err != nil {
			return err
		}
		blocked, err := a.config.Fleet.Sync(ctx)
		if err != nil {
			return err
		}
		if blocked.Fleet.Fence != fence {
			return errAgain
		}
		view = blocked
	}
	err := a.updateAtFence(ctx, "blocking", due, fence, func(_ int, current Record) (Record, error) { return block(current), nil })
	if err != nil {
		return err
	}
	if err := a.Recount(ctx); err != nil {
		return err
	}
	if view.Fleet.NeedsRecovery {
		if err := a.setFleetBlock(ctx, view, false); err != nil {
			return err
		}
	}
	skips := make([]skip, len(due))
	err = a.updateAtFence(ctx, "skipping ahead", due, fence, func(i int, current Record) (Record, error) {
		planned, err := planSkip(Named{due[i].Kind, due[i].Name, current}, known, margins, a.config.Clock.Now().Wall)
		skips[i] = skip{line: planned.line, refused: planned.refused}
		if planned.refused != nil {
			return block(current), nil
		}
		return planned.record, err
	})
	if err != nil {
		return err
	}
	for i, c := range due {
		skips[i].addTo(report, c)
	}
	a.config.Log.Info("recovered sequences and pools", zap.Int("counters", len(report.Counters)), zap.Int("still_blocked", len(report.Refused)))
	report.Applied = true
	return nil
}

// block returns r blocked, or nil if it is blocked already.
func block(r Record) Record {
	if r.Common().NeedsRecovery {
		return nil
	}
	r.Common().NeedsRecovery = true
	return r
}

func (a *Allocator) setFleetBlock(ctx context.Context, view fleet.View, blocked bool) error {
	err := a.config.Fleet.SetNeedsRecovery(ctx, view, blocked)
	if errors.Is(err, store.ErrConflict) {
		return errAgain
	}
	return err
}

// updateAtFence changes counters, unless the store has gone back again since the recovery began.
func (a *Allocator) updateAtFence(ctx context.Context, step string, due []Named, fence int64, change func(int, Record) (Record, error)) error {
	return a.UpdateAll(ctx, step, due, func(i int, current Record, view fleet.View) (Record, error) {
		if current == nil || view.Fleet.Fence != fence {
			return nil, errAgain
		}
		return change(i, current)
	})
}
