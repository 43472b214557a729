package lease

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/storage/store"
)

// How soon to look again for a number that is not free.
const (
	shortestPoll = 200 * time.Millisecond
	pollPerEntry = 2 * time.Millisecond // added for each record that was read, to spare the store
	longestPoll  = 2 * time.Second
)

// roundReads bounds how often one round reads the records.
const roundReads = 3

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
		view, found, err := m.read(ctx, due, renewing && m.sharded)
		if err != nil {
			return 0, err
		}
		writes, lookAgain := m.planAll(due, found)
		if len(m.sessions.stale) == 0 {
			return lookAgain, m.commitAll(ctx, view, writes)
		}
		// Sessions have to be ended first. That changes their records, so those must be read again, and all be locked again.
		m.renewAt, renewing = 0, true
	}
	return 0, fmt.Errorf("an old session keeps its lock: %w", store.ErrConflict)
}

// due returns the leases that need a round.
func (m *Manager) due(renewing bool) []*lease {
	var due []*lease
	for _, l := range m.leases {
		idle := l.claim.state == vacant && !l.wanted || l.claim.state == held && !renewing
		if !idle {
			due = append(due, l)
		}
	}
	return due
}

// planAll moves each lease to its next state as far as it can without the store, and returns the writes that remain to be done.
// It marks the sessions that stand in their way as stale.
func (m *Manager) planAll(due []*lease, found records) (writes []write, lookAgain time.Duration) {
	lookAgain = schedule.Forever
	poll := min(shortestPoll+time.Duration(len(found))*pollPerEntry, longestPoll)
	for _, l := range due {
		if l.claim.state == vacant && !m.startClaim(l, found) {
			lookAgain = min(lookAgain, poll)
			continue
		}
		record := found[l.claim.number]
		next := plan(l.claim, record)
		if next.action == giveUp {
			m.giveUp(l, record)
			if l.wanted {
				lookAgain = 0 // The next round reads the other choices.
			}
			continue
		}
		l.claim = next.claim
		writes = append(writes, write{lease: l, step: next, found: record})
		m.sessions.markStale(record.session) // A restore can bring back the lock of one of the daemon's earlier sessions.
		if l.wanted && next.action == release {
			lookAgain = min(lookAgain, poll)
		}
	}
	if m.holdsStrayLock(found) {
		m.sessions.abandon()
	}
	return writes, lookAgain
}

// giveUp stops serving a number that has passed to another writer.
func (m *Manager) giveUp(l *lease, found stored) {
	l.grant.revoke()
	l.grant.unavailable.Store(nil)
	if l.claim.state == held {
		m.config.Log.Warn("lost the number to another writer", zap.Uint64(m.field(), l.claim.number), zap.String("host", found.Host), zap.Error(found.err))
	}
	l.claim = claim{state: vacant}
	// Locks are advisory, so this daemon's may still be on the other's record. For a machine number the session goes
	// in any case: a restore could bring its lock back, and the daemon no longer reads that record.
	if found.session == m.sessions.current || !m.sharded {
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
