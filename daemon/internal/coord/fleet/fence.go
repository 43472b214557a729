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
// The fence lies above every ceiling that the store can have lost. Each of those was granted before
// now, for at most the fleet's longest TTL, by a clock that is within the tolerance of this host's.
func withFence(stored, known Record, l layout.Layout, now time.Time, tolerance time.Duration) Record {
	// Usually the daemon's memory is later than the restored record, which then may count leases that have ended, or lack a lowering.
	latest := known
	if !known.after(stored) {
		latest = stored.mergedWith(known)
	}
	end := max(l.TickAt(now.Add(latest.LongestTTL()+tolerance))+1, latest.FenceEnd())

	fenced := stored.mergedWith(known)
	fenced.Fence = max(fenced.Fence+1, end) // Daemons tell one fence from the next by this value.
	fenced.LoweredFence = 0
	if end < fenced.Fence {
		fenced.LoweredFence = end
	}
	fenced.NeedsRecovery = true
	return fenced
}

// mergedWith returns r with the later fence and the longer TTL of the two records.
func (r Record) mergedWith(other Record) Record {
	r.LongestTTLMS, r.EndingTTLMS = max(r.LongestTTL(), other.LongestTTL()).Milliseconds(), 0
	r.Fence, r.LoweredFence = max(r.Fence, other.Fence), max(r.FenceEnd(), other.FenceEnd())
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
	m.config.Log.Error("the store went back in time: IDs pause until the fence, and sequences and pools until `idgen recover`",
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
	unfenced.Fence, unfenced.LoweredFence = 0, 0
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
	fleet.LoweredFence = sound.FenceEnd()
	if err := m.update(ctx, view, fleet); err != nil {
		return repair, err
	}
	m.config.Log.Warn("an operator lowered the fence", zap.Time("from", repair.From), zap.Time("to", repair.To))
	repair.Applied = true
	return repair, nil
}
