package fleet

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// withFence returns stored with a new fence, raised at now by a daemon that remembers the fleet record as known.
//
// The fence lies above every ceiling that the store can have lost. Each of those was granted before now, on the fleet's
// longest terms at most, by a clock that is within the tolerance of this host's. Odd numbers have longer terms, and so a fence of their own.
func withFence(stored, known Record, l layout.Layout, now time.Time, tolerance time.Duration) Record {
	fenced := stored.mergedWith(known)
	// Usually the daemon's memory is later than the restored record, which then may count leases that have ended, or lack a lowering.
	latest := fenced
	if known.after(stored) {
		latest = known
	}
	beyond := func(lease time.Duration) int64 { return l.TickAt(now.Add(lease+tolerance)) + 1 }
	end := max(beyond(latest.LongestTTL()), latest.FenceEnd())

	fenced.Fence = max(fenced.Fence+1, end) // Daemons tell one fence from the next by this value.
	fenced.LoweredFence = 0
	if end < fenced.Fence {
		fenced.LoweredFence = end
	}
	if fenced.Format >= Format2 {
		const anyOddNumber = 1
		fenced.LongFence = max(beyond(latest.LongestLease(anyOddNumber)), latest.LongFence)
		fenced.FencedAt = max(l.TickAt(now), latest.FencedAt)
	}
	fenced.NeedsRecovery = true
	return fenced
}

// mergedWith returns r with the later format, the later fences and the longer terms of the two records.
func (r Record) mergedWith(other Record) Record {
	r = r.withTerms(r.longest().max(other.longest()), Terms{})
	r.Fence, r.LoweredFence = max(r.Fence, other.Fence), max(r.FenceEnd(), other.FenceEnd())
	r.LongFence, r.FencedAt = max(r.LongFence, other.LongFence), max(r.FencedAt, other.FencedAt)
	r.Format = max(r.Format, other.Format)
	return r
}

// raiseFence writes the fence that the daemon owes.
func (m *Member) raiseFence(ctx context.Context, view View, known Record, owed debt) error {
	holders, err := m.listHolders(ctx)
	if err != nil {
		return err
	}
	fleet := withFence(view.Fleet, known.mergedWith(owed.overwritten), m.config.Layout, m.config.Clock.Now().Time, m.config.Clock.Tolerance())
	fleet.Awaited = awaiting(view.Fleet.Awaited, holders)
	fleet, err = m.write(ctx, view, fleet)
	if err != nil {
		return err
	}
	m.config.Log.Error("the store went back in time: new leases wait for the fence, and sequences and pools for `idgen recover`",
		zap.String("evidence", owed.evidence), zap.Time("fence", m.config.Layout.TimeOf(fleet.FenceEnd())))
	m.acceptFence(fleet, true)
	return nil
}

// LowerFence brings a fence that a wrong clock has set back to where this host would raise one now.
// Without apply it only says what it would do.
func (m *Member) LowerFence(ctx context.Context, apply bool) (protocol.Repair, error) {
	view, err := m.Sync(ctx)
	if err != nil {
		return protocol.Repair{}, err
	}
	l, fleet := m.config.Layout, view.Fleet
	unfenced := fleet
	unfenced.Fence, unfenced.LoweredFence, unfenced.LongFence, unfenced.FencedAt = 0, 0, 0, 0
	sound := withFence(unfenced, Record{}, l, m.config.Clock.Now().Wall, m.config.Clock.Tolerance())
	if fleet.FenceEnd() <= sound.FenceEnd() {
		return protocol.Repair{}, nil
	}
	repair := protocol.Repair{Needed: true, From: l.TimeOf(fleet.FenceEnd()), To: l.TimeOf(sound.FenceEnd())}
	repair.Risk = fmt.Sprintf("The store has forgotten which numbers were used by hosts whose clocks were ahead. "+
		"IDs that those hosts issued with times up to %s can repeat when the true time gets there. "+
		"Correct every wrong clock and restart its daemon first, and check that this host's clock is right.", repair.From.Format(time.RFC3339))
	if !apply {
		return repair, nil
	}
	fleet.LoweredFence, fleet.LongFence, fleet.FencedAt = sound.FenceEnd(), sound.LongFence, sound.FencedAt
	if err := m.update(ctx, view, fleet); err != nil {
		return repair, err
	}
	m.config.Log.Warn("an operator lowered the fence", zap.Time("from", repair.From), zap.Time("to", repair.To))
	repair.Applied = true
	return repair, nil
}
