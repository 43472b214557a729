package fleet

import (
	"context"
	"time"
)

// The fleet record says how long a lease may be, since a fence has to outlast every lease that the store forgot.
// A daemon raises that figure before it takes a longer lease, and any daemon lowers it again once no such lease is left.

// Allows reports whether a daemon may take a lease with ttl under this record.
func (r Record) Allows(ttl time.Duration) bool { return r.LongestTTLMS >= Milliseconds(ttl) }

// Announce makes the fleet record allow a lease with ttl, unless the record has changed since view.
func (m *Member) Announce(ctx context.Context, view View, ttl time.Duration) error {
	fleet := view.Fleet
	fleet.LongestTTLMS = max(fleet.LongestTTLMS, Milliseconds(ttl))
	return m.update(ctx, view, fleet)
}

// ReviewLeases lowers the fleet's longest TTL when the leases that needed it have been released or have run out.
// Calls must not overlap.
//
// That takes two writes, because a daemon may take a long lease just after the listing that showed none. The first
// write stops that: it lowers LongestTTLMS, and keeps the old figure in EndingTTLMS, which fences still count.
// The second follows another listing, which is then sure to be complete, and drops the old figure.
func (m *Member) ReviewLeases(ctx context.Context) error {
	if m.Latest().LongestTTL() <= time.Duration(Milliseconds(m.config.TTL))*time.Millisecond {
		return nil
	}
	for range 2 {
		view, needed, err := m.longestInUse(ctx)
		if err != nil {
			return err
		}
		fleet := view.Fleet
		switch {
		case fleet.EndingTTLMS != 0:
			fleet.LongestTTLMS, fleet.EndingTTLMS = max(fleet.LongestTTLMS, min(needed, fleet.EndingTTLMS)), 0
			return m.update(ctx, view, fleet)
		case needed >= fleet.LongestTTLMS:
			return nil
		}
		fleet.LongestTTLMS, fleet.EndingTTLMS = needed, fleet.LongestTTLMS
		if err := m.update(ctx, view, fleet); err != nil {
			return err
		}
	}
	return nil
}

// longestInUse returns the longest TTL, in milliseconds, of this daemon and of all leases that are live after view was read.
// It lists the records only if the lease that was longest last time no longer accounts for the fleet's figure.
func (m *Member) longestInUse(ctx context.Context) (View, int64, error) {
	view, err := m.Sync(ctx, MachineKey(m.longestNumber))
	if err != nil {
		return view, 0, err
	}
	if machine, err := DecodeMachine(view.Entries[0]); err == nil && m.liveTTL(machine) >= view.Fleet.LongestTTL() {
		return view, Milliseconds(m.liveTTL(machine)), nil
	}
	holders, err := m.listHolders(ctx)
	longest := m.config.TTL
	for _, h := range holders {
		//safeguard:live-leases-count
		if ttl := m.liveTTL(h.Machine); ttl > longest {
			longest, m.longestNumber = ttl, h.number
		}
	}
	return view, Milliseconds(longest), err
}

// liveTTL returns the TTL of a lease, or 0 if it was released or has run out on every clock within the tolerance.
func (m *Member) liveTTL(machine Machine) time.Duration {
	l, clock := m.config.Layout, m.config.Clock
	if machine.Released || l.TimeOf(machine.Ceiling).Add(clock.Tolerance()).Before(clock.Now().Wall) {
		return 0
	}
	return machine.TTL(l)
}
