package counter

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol"
)

// Recover skips every blocked counter ahead and lifts the block; without apply it only says what it would do.
// A margin of 0 stands for the counter's own plus what the rollback is known to have lost.
func (a *Allocator) Recover(ctx context.Context, margin uint64, apply bool) (protocol.Recovery, error) {
	report := protocol.Recovery{Counters: []protocol.RecoveredCounter{}}
	if err := a.Audit(ctx); err != nil {
		return report, err
	}
	view, err := a.config.Fleet.Sync(ctx)
	if err != nil {
		return report, err
	}
	if report.Blocked = view.Fleet.NeedsRecovery; report.Blocked {
		// By two renewals after a fence, every daemon in reach has seen it and put back what it remembers.
		known := a.config.Fleet.FenceAge()
		report.WaitMS = max(min(max(view.Fleet.LongestTTL()/3, time.Second), time.Minute)-known+time.Millisecond-1, 0).Milliseconds()
	}
	if apply && report.WaitMS > 0 {
		return report, protocol.Errorf(protocol.Busy, "other daemons are still reporting what they remember; try again in %d ms", report.WaitMS)
	}
	var due []Named
	for _, kind := range a.config.Kinds {
		all, err := a.List(ctx, kind)
		// A damaged counter refuses by itself, and must not hold up the others. One of a newer format
		// must, since other daemons would serve it without a skip once the block is lifted.
		if errors.Is(err, record.ErrUnreadable) && !errors.Is(err, record.ErrNewer) {
			report.Warnings = append(report.Warnings, "not skipped ahead, so raise its counter when you repair it: "+err.Error())
		} else if err != nil {
			return report, err
		}
		for _, c := range all {
			if view.Fleet.NeedsRecovery || c.Record.Common().NeedsRecovery {
				due = append(due, c)
			}
		}
	}
	for _, c := range due {
		line := a.skip(c, margin)
		if apply {
			_, err := a.Update(ctx, c.Kind, c.Name, func(current Record, now fleet.View) (Record, error) {
				if current == nil || now.Fleet.Fence != view.Fleet.Fence {
					return nil, errAgain
				}
				line = a.skip(Named{c.Kind, c.Name, current}, margin)
				return current, nil
			})
			if err != nil {
				return report, err
			}
		}
		report.Blocked, report.Counters = true, append(report.Counters, line)
	}
	if !apply || !report.Blocked {
		return report, nil
	}
	if view.Fleet.NeedsRecovery {
		if err := a.config.Fleet.SetNeedsRecovery(ctx, view, false); errors.Is(err, store.ErrConflict) {
			return report, errAgain
		} else if err != nil {
			return report, err
		}
	}
	a.config.Log.Info("recovered sequences and pools", zap.Int("counters", len(due)))
	report.Applied = true
	return report, nil
}

var errAgain = protocol.Errorf(protocol.Busy, "the fleet record changed during the recovery; run it again")

// skip moves c's record ahead and says how far.
func (a *Allocator) skip(c Named, margin uint64) protocol.RecoveredCounter {
	r, progress := c.Record, c.Record.Common()
	fallen, remembered := progress.lowest(), progress.Next
	if margin == 0 {
		margin = r.Policy().Margin() + remembered - fallen
	}
	r.Skip(margin, a.config.Clock.Now().Wall)
	progress.Floor, progress.NeedsRecovery, progress.FellBackTo = progress.Next, false, nil
	return protocol.RecoveredCounter{Kind: c.Kind.Name, Name: c.Name, Stored: r.Show(fallen), Remembered: r.Show(remembered), Next: r.Show(progress.Next)}
}
