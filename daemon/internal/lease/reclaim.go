package lease

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// Reclaim lowers the ceiling of a number that a wrong clock has spent. Without apply it only says what it would do.
func (m *Manager) Reclaim(ctx context.Context, number uint64, apply bool) (protocol.Repair, error) {
	l, name := m.config.Layout, fmt.Sprintf("%s %d", m.field(), number)
	if size := l.Size(m.field()); number >= size {
		return protocol.Repair{}, protocol.Errorf(protocol.BadRequest, "%s does not fit the layout, which has the numbers 0 to %d", name, size-1)
	}
	view, err := m.config.Fleet.Sync(ctx, fleet.MachineKey(number))
	if err != nil {
		return protocol.Repair{}, err
	}
	found, now := decode(view.Entries[0]), m.config.Clock.Now().Wall
	if found.err != nil {
		return protocol.Repair{}, found.err
	}
	// A holder that has not released the number may be cut off and serving, so it is given the rest of its lease.
	end := now
	switch {
	case !found.Released:
		end = end.Add(max(found.TTL(l), time.Duration(found.ReservationMS)*time.Millisecond) + m.config.Clock.Tolerance())
	case found.ReservationMS > 0:
		end = end.Add(LongestLane) // Its clients may still have lanes from before the clock went wrong.
	}
	ceiling := l.TickAt(end) + 1
	if !m.beyondAnyLease(l.TimeOf(found.Ceiling), view.Fleet.LongestLease(number)) || found.Ceiling <= ceiling {
		return protocol.Repair{}, nil
	}
	if found.session != "" {
		return protocol.Repair{}, protocol.Errorf(protocol.BadRequest,
			"%s is held by %q; correct that host's clock and restart its daemon, or wait for its session to end if it is dead", name, found.Host)
	}
	repair := protocol.Repair{Needed: true, From: l.TimeOf(found.Ceiling), To: l.TimeOf(ceiling)}
	repair.Risk = fmt.Sprintf("While its clock was wrong, %q may have issued IDs of %s with times up to %s. They can repeat when the true "+
		"time gets there, so find them with `idgen bounds`, and renumber them or stop using the number before then. "+
		"Check first that this host's clock is right.", found.Host, name, repair.From.Format(time.RFC3339))
	if !apply {
		return repair, nil
	}
	lowered := fleet.Machine{Ceiling: ceiling, Nonce: fleet.ReclaimNonce, Writes: found.Writes + 1, Host: found.Host, TimeMS: now.UnixMilli(), Released: true}
	op := store.Op{Verb: store.Put, Key: fleet.MachineKey(number), Index: found.index, Value: record.Encode(&lowered)}
	if _, err := m.config.Fleet.Commit(ctx, view, op); err != nil {
		return repair, err
	}
	m.config.Log.Warn("an operator lowered a ceiling", zap.Uint64(m.field(), number), zap.Time("from", repair.From), zap.Time("to", repair.To))
	repair.Applied = true
	return repair, nil
}
