package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/idgen/protocol"
)

// These are the formats of the fleet record, which say what rules the fleet runs under.
const (
	// Format1 lets daemons of the first release take part. They know nothing of what Format2 adds.
	Format1 = 1
	// Format2 adds long reservations, resuming, and a fence that holders can renew across. The first release refuses it.
	Format2 = 2
)

// mostBlockers bounds the hosts that a refused upgrade names.
const mostBlockers = 10

// upgraded returns r in Format2. Its fence must have passed. When that was raised is not known, so the latest possible moment is taken.
func (r Record) upgraded() Record {
	r.Format, r.FencedAt = Format2, r.FenceEnd()
	return r
}

// fencePassed reports whether this host's clock has reached the fence for even numbers.
func (m *Member) fencePassed(fleet Record) bool {
	return m.config.Layout.TickAt(m.config.Clock.Now().Time) >= fleet.FenceEnd()
}

// Upgrade moves the fleet to Format2 for good. Without apply it only says whether it could.
//
// A daemon of the first release may still claim a number just after the listing. That does no harm:
// it holds a short lease as it always did, and stops when it finds that it cannot read the fleet record.
func (m *Member) Upgrade(ctx context.Context, apply bool) (protocol.Upgrade, error) {
	view, err := m.Sync(ctx)
	report := protocol.Upgrade{Format: view.Fleet.Format}
	if err != nil || report.Format >= Format2 {
		return report, err
	}
	holders, err := m.listHolders(ctx)
	if err != nil {
		return report, err
	}
	var blockers []string
	for _, h := range holders {
		//safeguard:upgrade-waits-for-all
		if h.locked && h.FromFirstRelease() && !h.byOperator() {
			blockers = append(blockers, fmt.Sprintf("%q", h.Host))
		}
	}
	slices.Sort(blockers)
	switch blockers = slices.Compact(blockers); {
	case len(blockers) > 0:
		report.Obstacle = fmt.Sprintf("daemons that know only format 1 hold numbers on %s (hosts in all: %d); upgrade or stop them first",
			strings.Join(blockers[:min(len(blockers), mostBlockers)], ", "), len(blockers))
	case !m.fencePassed(view.Fleet):
		report.Obstacle = "a fence is up until " + m.config.Layout.TimeOf(view.Fleet.FenceEnd()).Format(time.RFC3339) + "; wait until then"
	}
	switch {
	case !apply:
		return report, nil
	case report.Obstacle != "":
		return report, protocol.Errorf(protocol.Busy, "the fleet stays in format 1: %s", report.Obstacle)
	}
	if err := m.update(ctx, view, view.Fleet.upgraded()); err != nil {
		return report, err
	}
	m.config.Log.Info("upgraded the fleet to format 2")
	return protocol.Upgrade{Format: Format2, Applied: true}, nil
}
