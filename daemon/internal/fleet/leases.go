package fleet

import (
	"context"
	"time"
)

// The fleet record says how long a lease may be, since a fence has to outlast every lease that the store forgot.
// A daemon raises those figures before it takes a longer lease, and any daemon lowers them again once no such lease is left.

// Terms says how far ahead of its last write a lease may reach.
type Terms struct {
	TTLMS         int64 // for any number
	ReservationMS int64 // for an odd number, if that is more; otherwise 0
}

func (t Terms) covers(other Terms) bool { return t.max(other) == t }

func (t Terms) max(other Terms) Terms {
	return Terms{max(t.TTLMS, other.TTLMS), max(t.ReservationMS, other.ReservationMS)}
}

func (t Terms) min(other Terms) Terms {
	return Terms{min(t.TTLMS, other.TTLMS), min(t.ReservationMS, other.ReservationMS)}
}

// allowed returns the terms on which a daemon may take a lease now.
func (r Record) allowed() Terms { return Terms{r.LongestTTLMS, r.LongestReservationMS} }

// ending returns the longer terms that are on their way out, or zero.
func (r Record) ending() Terms { return Terms{r.EndingTTLMS, r.EndingReservationMS} }

// longest returns the terms that cover every lease that may be live.
func (r Record) longest() Terms { return r.allowed().max(r.ending()) }

func (r Record) withTerms(allowed, ending Terms) Record {
	r.LongestTTLMS, r.LongestReservationMS = allowed.TTLMS, allowed.ReservationMS
	r.EndingTTLMS, r.EndingReservationMS = ending.TTLMS, ending.ReservationMS
	return r
}

// LongestTTL returns the longest TTL that any lease of the fleet may have now.
func (r Record) LongestTTL() time.Duration {
	return time.Duration(r.longest().TTLMS) * time.Millisecond
}

// LongestLease returns how far ahead any lease on a number may reach now.
func (r Record) LongestLease(number uint64) time.Duration {
	if MayBeLong(number) {
		return max(r.LongestTTL(), time.Duration(r.longest().ReservationMS)*time.Millisecond)
	}
	return r.LongestTTL()
}

// MayBeLong reports whether a number may be reserved beyond lease-ttl. Only odd ones may, so that the even ones
// are soon free again after any crash or restore. Parity needs no stored range, so no restore can forget it.
func MayBeLong(number uint64) bool { return number%2 == 1 }

// Allows reports whether a daemon may take a lease on terms under this record.
func (r Record) Allows(terms Terms) bool { return r.allowed().covers(terms) }

// Announce makes the fleet record allow terms, unless the record has changed since view.
func (m *Member) Announce(ctx context.Context, view View, terms Terms) error {
	return m.update(ctx, view, view.Fleet.withTerms(view.Fleet.allowed().max(terms), view.Fleet.ending()))
}

// ReviewLeases lowers the fleet's terms when the leases that needed them have been released or have run out.
// own is the terms that this daemon needs. Calls must not overlap.
//
// That takes two writes, because a daemon may take a long lease just after the listing that showed none. The first
// write stops that: it lowers what is allowed, and keeps the old terms as ending, which fences still count.
// The second follows another listing, which is then sure to be complete, and drops the old terms.
func (m *Member) ReviewLeases(ctx context.Context, own Terms) error {
	if own.covers(m.Latest().longest()) {
		return nil
	}
	for range 2 {
		view, needed, err := m.termsInUse(ctx, own)
		if err != nil {
			return err
		}
		allowed, ending := view.Fleet.allowed(), view.Fleet.ending()
		switch {
		case ending != Terms{}:
			return m.update(ctx, view, view.Fleet.withTerms(allowed.max(needed.min(ending)), Terms{}))
		case needed.covers(allowed):
			return nil
		}
		if err := m.update(ctx, view, view.Fleet.withTerms(allowed.min(needed), allowed)); err != nil {
			return err
		}
	}
	return nil
}

// termsInUse returns terms that cover own, and all leases that are live after view was read.
// It lists the records only if the two leases that were longest last time no longer account for the fleet's terms.
func (m *Member) termsInUse(ctx context.Context, own Terms) (View, Terms, error) {
	view, err := m.Sync(ctx, MachineKey(m.longestTTL), MachineKey(m.longestReservation))
	if err != nil {
		return view, own, err
	}
	needed := own
	for _, entry := range view.Entries {
		if machine, err := DecodeMachine(entry); err == nil {
			needed = needed.max(m.liveTerms(machine))
		}
	}
	if needed.covers(view.Fleet.longest()) {
		return view, needed, nil
	}
	holders, err := m.listHolders(ctx)
	for _, h := range holders {
		terms := m.liveTerms(h.Machine)
		if terms.TTLMS > needed.TTLMS {
			m.longestTTL = h.number
		}
		if terms.ReservationMS > needed.ReservationMS {
			m.longestReservation = h.number
		}
		//safeguard:live-leases-count
		needed = needed.max(terms)
	}
	return view, needed, err
}

// liveTerms returns the terms of a lease, or zero if its ceiling has passed on every clock within the tolerance.
// A release lowers the ceiling to about the present.
func (m *Member) liveTerms(machine Machine) Terms {
	l, clock := m.config.Layout, m.config.Clock
	if machine.byOperator() || l.TimeOf(machine.Ceiling).Add(clock.Tolerance()).Before(clock.Now().Wall) {
		return Terms{}
	}
	return Terms{Milliseconds(machine.TTL(l)), machine.ReservationMS}
}
