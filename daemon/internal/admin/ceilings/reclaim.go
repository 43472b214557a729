package ceilings

import (
	"context"
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Reclaim lowers the ceiling of a number that a wrong clock has spent. Without apply it only says what it would do.
func Reclaim(ctx context.Context, guard *restore.Guard, l layout.Layout, c *clock.Clock, number uint64, apply bool) (repair protocol.Repair, err error) {
	name := fmt.Sprintf("%s %d", lease.Field(l), number)
	if size := l.Size(lease.Field(l)); number >= size {
		return repair, protocol.Errorf(protocol.BadRequest, "%s does not fit the layout, which has the numbers 0 to %d", name, size-1)
	}
	written, err := rewrite(ctx, guard, []string{fleet.MachineKey(number)}, func(_ int, found fleet.Stored, view restore.View) (*fleet.Machine, error) {
		//safeguard:aside-is-never-reclaimed
		if found.IsAside() {
			return nil, protocol.Errorf(protocol.BadRequest, "%s is set aside for %s, for good; give the daemon another number", name, found.Purpose())
		}
		// A holder that has not released the number may be cut off and serving, so it is given the rest of its lease.
		// The clients of one that has may still have lanes from before the clock went wrong.
		now, longest := c.Now().Wall, found.Terms().Max(view.Fleet.LiveTerms()).For(number)
		rest := longest + c.Tolerance()
		if found.Released {
			rest = lease.LaneReach(longest)
		}
		ceiling := l.TickAt(now.Add(rest)) + 1
		if repair = (protocol.Repair{}); !lease.BeyondAnyLease(l.TimeOf(found.Ceiling).Sub(now), number, view.Fleet) || found.Ceiling <= ceiling {
			return nil, nil
		}
		if found.Held() {
			return nil, protocol.Errorf(protocol.BadRequest,
				"%s is held by %q; correct that host's clock and restart its daemon, or wait for its hold to end if it is dead", name, found.Host)
		}
		repair = protocol.Repair{Needed: true, From: l.TimeOf(found.Ceiling), To: l.TimeOf(ceiling)}
		repair.Risk = fmt.Sprintf("While its clock was wrong, %q may have issued IDs of %s with times up to %s. They can repeat when the true "+
			"time gets there, so find them with `idgen bounds`, and renumber them or stop using the number before then. "+
			"Check first that this host's clock is right.", found.Host, name, repair.From.Format(time.RFC3339))
		if !apply {
			return nil, nil
		}
		return &fleet.Machine{Ceiling: ceiling, Nonce: fleet.ReclaimNonce, Host: found.Host, TimeMS: now.UnixMilli(), Released: true}, nil
	})
	repair.Applied = written > 0
	return repair, err
}
