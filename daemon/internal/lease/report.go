package lease

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol/layout"
)

// stuckAfter is well above a pause between renewals plus the time limits of a round's calls.
const stuckAfter = 2 * time.Minute

// summary is what the manager tells other goroutines. It is replaced, never changed.
type summary struct {
	grants  map[uint64]*Grant // of the wanted shards
	wanted  Numbers
	held    []uint64
	holders map[uint64]string // the host of each locked shard at the last listing
}

func (m *Manager) publishHeld() {
	var numbers []uint64
	for _, l := range m.leases {
		if span := l.grant.Span(); span != nil {
			numbers = append(numbers, span.Number)
		}
	}
	slices.Sort(numbers)
	next := *m.summary.Load()
	if slices.Equal(numbers, next.held) {
		return
	}
	next.held = numbers
	m.summary.Store(&next)
	if len(numbers) == 0 {
		m.config.Log.Info("holding no " + m.field())
	} else {
		m.config.Log.Info("holding the lease", zap.Stringer(m.field(), Of(numbers...)))
	}
}

func (m *Manager) publishHolders(found records) {
	holders := map[uint64]string{}
	for shard, s := range found {
		if s.session != "" && s.session != m.sessions.current {
			holders[shard] = s.Host
		}
	}
	if next := *m.summary.Load(); !maps.Equal(holders, next.holders) {
		next.holders = holders
		m.summary.Store(&next)
	}
}

func (m *Manager) field() string {
	if m.sharded {
		return layout.Shard
	}
	return layout.Machine
}

// Sharded reports whether the manager leases shards, and not a machine number.
func (m *Manager) Sharded() bool { return m.sharded }

// Machine returns the grant of the machine number. The manager must not be Sharded.
func (m *Manager) Machine() *Grant { return &m.leases[0].grant }

// Shard returns the grant of a shard, or nil if the shard is not among those wanted.
func (m *Manager) Shard(shard uint64) *Grant { return m.summary.Load().grants[shard] }

// Shards returns the shards that the manager wants to hold.
func (m *Manager) Shards() Numbers { return m.summary.Load().wanted }

// Held returns the numbers that had a span after the last round, in rising order. The caller must not change it.
func (m *Manager) Held() []uint64 { return m.summary.Load().held }

// Holder returns the other host that held a shard at the last renewal.
func (m *Manager) Holder(shard uint64) (string, bool) {
	host, ok := m.summary.Load().holders[shard]
	return host, ok
}

// LastReservation describes the last reservation that the store confirmed to this process. It is zero before the first.
type LastReservation struct {
	Reservation time.Duration
	WhyShort    ShortReason // empty for a long reservation
	Terms       fleet.Terms
}

// LastReservation returns the last reservation that the store confirmed to this process.
func (m *Manager) LastReservation() LastReservation { return *m.granted.Load() }

// pausesAtFence reports whether the holder of span is granted nothing more before the fence.
func (m *Manager) pausesAtFence(span *Span, rules fleet.Record) bool {
	s := situation{fleet: rules, layout: m.config.Layout, tolerance: m.config.Clock.Tolerance()}
	return span.Ceiling < rules.FenceFor(span.Number) && !s.mayCross(claim{state: held, ceiling: span.Ceiling})
}

// PauseAhead returns when a fence will stop the IDs of a grant and when they will go on, or false if it will not.
func (m *Manager) PauseAhead(grant *Grant, now clock.Instant) (from, until time.Time, ok bool) {
	span, rules, l := grant.Span(), m.config.Fleet.Latest(), m.config.Layout
	if !span.Covers(l.TickAt(now.Time), now.Mono) || !m.pausesAtFence(span, rules) {
		return from, until, false
	}
	if !m.sharded && m.config.Numbers.Evens() > 0 {
		return l.TimeOf(span.Ceiling), l.TimeOf(rules.FenceEnd()), span.Ceiling < rules.FenceEnd()
	}
	return l.TimeOf(span.Ceiling), l.TimeOf(rules.FenceFor(span.Number)), true
}

// Failure returns why the store could not be used in the last round, or nil.
func (m *Manager) Failure() error {
	if err := m.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Alive reports whether rounds are still being taken, with success or without.
func (m *Manager) Alive() bool {
	return m.config.Clock.Now().Mono-time.Duration(m.heartbeat.Load()) < stuckAfter
}

// Explain says why grant does not cover now. With soon, the store is about to mend that, and waiting is worthwhile.
func (m *Manager) Explain(grant *Grant, now clock.Instant) (why Unavailable, soon bool) {
	span, failure, tick := grant.Span(), m.Failure(), m.config.Layout.TickAt(now.Time)
	rules := m.config.Fleet.Latest()
	switch {
	case span != nil && tick < rules.FenceFor(span.Number) && (span.Floor == rules.FenceFor(span.Number) || m.pausesAtFence(span, rules)):
		why = *m.whyFenced(span.Number, rules)
	case span != nil && tick < span.Floor && now.Mono < span.Deadline:
		why.Until = m.config.Layout.TimeOf(span.Floor)
		why.Reason = fmt.Sprintf("%s %d may have been used up to %s; wait until then", m.field(), span.Number, why.Until.Format(time.RFC3339))
	case span != nil && failure != nil:
		why.Reason = fmt.Sprintf("the lease on %s %d ran out: %v. Bring the store back; idgen recovers by itself, and a restart does not help",
			m.field(), span.Number, failure)
	case failure != nil:
		why.Reason = fmt.Sprintf("cannot lease a %s: %v. Bring the store back or correct the settings; idgen keeps trying", m.field(), failure)
	case span != nil:
		m.Hurry()
		return Unavailable{Reason: fmt.Sprintf("the lease on %s %d ran out, and the store has not yet confirmed its renewal; try again", m.field(), span.Number)}, true
	default:
		if known := grant.unavailable.Load(); known != nil {
			return *known, false
		}
		return Unavailable{Reason: fmt.Sprintf("waiting for the store to grant a %s; try again", m.field())}, true
	}
	return why, false
}
