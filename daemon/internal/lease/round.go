package lease

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

// How soon to look again for a number that is not free.
const (
	shortestPoll = 200 * time.Millisecond
	pollPerEntry = 2 * time.Millisecond // added for each record that was read, to spare the store
	longestPoll  = 2 * time.Second
)

// roundReads bounds how often one round reads the records.
const roundReads = 4

// round reads the records of the leases that need attention, plans a step for each, and writes.
// With renewing, it also prolongs the session and raises every ceiling.
// It returns how soon another round should look for a number that is still missing.
func (m *Manager) round(ctx context.Context, renewing bool) (lookAgain time.Duration, err error) {
	if renewing {
		if err := m.sessions.renew(ctx); err != nil {
			return 0, err
		}
	}
	for range roundReads {
		if err := m.sessions.endStale(ctx); err != nil {
			return 0, err
		}
		due := m.due(renewing)
		fence := m.config.Memory.Fleet().Fence
		view, found, err := m.read(ctx, due, renewing && (m.sharded || m.startCount()))
		if err != nil {
			return 0, err
		}
		//safeguard:remembered-reads
		m.rememberAwaited(due, found, fence)
		writes, lookAgain := m.planAll(due, view.Fleet, found)
		reservation, reserves := firstReservation(writes)
		switch {
		case len(m.sessions.stale) > 0:
			// Ending those sessions changes their records, so all must be read again, and locked again.
			m.renewAt, renewing = 0, true
		//safeguard:announced-lease
		case reserves && !view.Fleet.Allows(reservation.terms):
			if err := m.config.Fleet.Announce(ctx, view, reservation.terms); err != nil {
				return 0, err
			}
		default:
			return lookAgain, m.commitAll(ctx, view, writes)
		}
	}
	return 0, fmt.Errorf("an old session keeps its lock, or the fleet record keeps changing: %w", store.ErrConflict)
}

// due returns the leases that need a round.
func (m *Manager) due(renewing bool) []*lease {
	var due []*lease
	for _, l := range m.leases {
		idle := l.claim.state == vacant && !l.wanted || l.claim.state == held && !renewing && !l.fenced
		if !idle {
			due = append(due, l)
		}
	}
	return due
}

// planAll moves each lease to its next state as far as it can without the store, and returns the writes that remain to be done.
// It marks the sessions that stand in their way as stale.
func (m *Manager) planAll(due []*lease, rules fleet.Record, found records) (writes []write, lookAgain time.Duration) {
	now := m.config.Clock.Now()
	s := situation{fleet: rules, layout: m.config.Layout, now: now.Time, tolerance: m.config.Clock.Tolerance()}
	poll := min(shortestPoll+time.Duration(len(found))*pollPerEntry, longestPoll)
	lookAgain = schedule.Forever
	for _, l := range due {
		if l.claim.state == vacant && !m.startClaim(l, found, s) {
			lookAgain = min(lookAgain, poll)
			continue
		}
		record := found[l.claim.number]
		if l.betterOffElsewhere(record, s, now) {
			l.endClaim()
		}
		next := plan(l.claim, record, s)
		l.fenced = next.action == awaitFence
		switch {
		case next.action == giveUp:
			m.giveUp(l, rules, record)
		case next.action == awaitFence:
			lookAgain = min(lookAgain, poll)
			continue
		//safeguard:pinned-number-stays-at-a-fence
		case m.stopping && l.offered() && l.choices.Len() == 1 && s.barred(l.claim.number):
			continue // After a release, the fence would keep the next process off the only number that it can have.
		default:
			l.claim = next.claim
			whyShort := m.shortReason(l.claim, rules, now.Mono)
			writes = append(writes, write{lease: l, step: next, found: record, whyShort: whyShort, terms: m.terms(l.claim, whyShort, now.Time)})
			// The lock is an earlier process's, or one that a restore has brought back.
			m.sessions.markStale(record.session)
		}
		if l.wanted && next.action != reserve {
			lookAgain = 0 // The next round looks for another number.
		}
	}
	if m.holdsStrayLock(found) {
		m.sessions.abandon()
	}
	return writes, lookAgain
}

// betterOffElsewhere reports whether a lease should release a number that it cannot serve now, and claim anew.
func (l *lease) betterOffElsewhere(found stored, s situation, now clock.Instant) bool {
	span := l.grant.Span()
	clockBehind := l.claim.state == resumed && span.Floor > s.tick()+1
	fenced := l.choices.Len() > 1 && !span.Covers(s.tick(), now.Mono) && plan(l.claim, found, s).action == awaitFence
	return clockBehind || fenced
}

// giveUp stops serving a number that has passed to another writer.
func (m *Manager) giveUp(l *lease, rules fleet.Record, found stored) {
	l.grant.revoke()
	//safeguard:void-when-lost
	l.grant.slot.Void()
	l.grant.unavailable.Store(nil)
	switch c := l.claim; {
	case !c.serving():
	case found.err == nil && c.wrote(found):
		m.config.Log.Error("another process is using this daemon's lease, as a cloned virtual machine would; values may have been repeated",
			zap.Uint64(m.field(), c.number), zap.String("host", found.Host))
	default:
		m.config.Log.Warn("lost the number to another writer", zap.Uint64(m.field(), c.number), zap.String("host", found.Host), zap.Error(found.err))
		finding := fleet.DetectOverlap(c.number, c.ceiling, found.Machine, rules, m.config.Layout)
		//safeguard:overlapping-claim
		if found.err == nil && finding.Verdict == fleet.WentBack {
			m.config.Fleet.ReportRollback(finding.Evidence, rules.Fence)
		}
	}
	l.claim = claim{state: vacant}
	m.leaveMachine()
	if found.session == m.sessions.current {
		m.sessions.abandon() // Locks are advisory, so this daemon's is still on the other's record.
	}
}

// leaveMachine ends the session when the daemon is done with a machine number.
// A restore could bring that number's lock back, and the daemon no longer reads its record.
func (m *Manager) leaveMachine() {
	if !m.sharded {
		m.sessions.abandon()
	}
}

// holdsStrayLock reports whether the session locks a shard that was released. A restore
// can bring such a lock back, and it would last for as long as the session is renewed.
func (m *Manager) holdsStrayLock(found records) bool {
	for shard, l := range m.byShard {
		if l.claim.state == vacant && m.sessions.current != "" && found[shard].session == m.sessions.current {
			return true
		}
	}
	return false
}

// records holds what a round has read, by number.
type records map[uint64]stored

func decodeAll(entries []store.Entry) records {
	found := make(records, len(entries))
	for _, entry := range entries {
		if number, ok := fleet.NumberOf(entry.Key); ok {
			found[number] = decode(entry)
		}
	}
	return found
}
