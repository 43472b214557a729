// Package lease claims, renews and releases machine numbers and shards.
//
// Two IDs can be equal only if they have the same number and the same tick. So each number has a record in the
// store with a ceiling: a tick that no ID of that number has reached. Three rules keep holders apart:
//
//   - A holder issues only ticks below a ceiling whose write the store has confirmed. A renewal raises the ceiling.
//   - Whoever claims a number takes the stored ceiling as its floor, and issues nothing below it.
//   - Each write checks that the record is still as it was read, and only a release lowers a ceiling.
//
// Holders therefore own disjoint spans of ticks, whatever their clocks say. The session that locks a record is not
// part of that argument: it only tells other daemons that the number is in use.
//
// These words are easy to confuse:
//
//   - A lease is the daemon's need for one number. It lasts as long as the process.
//   - A claim is a lease's hold on one particular number, from its first write to its release.
//   - A reservation is how far ahead one write puts the ceiling.
//   - A Span is the ticks that a claim may issue now, and a Grant is where requests find the span of a lease.
//
// Run (run.go) takes a round whenever one is due. A round (round.go) reads the records, lets plan (plan.go) decide
// on each claim (claim.go), writes (commit.go), and publishes what the store confirmed in a Grant (grant.go)
// for requests to use. It also offers that to the next process on this host (resume.go).
package lease

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// Fleet is what a Manager needs of a *fleet.Member.
type Fleet interface {
	Sync(ctx context.Context, keys ...string) (fleet.View, error)
	Commit(ctx context.Context, view fleet.View, ops ...store.Op) (uint64, error)
	Announce(ctx context.Context, view fleet.View, terms fleet.Terms) error
	ReportRollback(evidence string, underFence int64)
	Latest() fleet.Record
}

// Config is what a Manager works with.
type Config struct {
	Store     store.Store
	Fleet     Fleet
	Memory    *memory.Memory
	Clock     *clock.Clock
	Scheduler schedule.Scheduler
	Log       *zap.Logger

	Layout      layout.Layout
	Numbers     Numbers       // the machine numbers to choose one from, or the shards to hold
	TTL         time.Duration // of the session, and how far ahead a renewal puts the ceiling
	Reservation time.Duration // how far ahead it puts the ceiling where that is safe; see reservation.go
	Embedded    bool          // whether the store is the embedded one, whose sessions need no renewals
	Host        string
	Version     string // of the daemon, which its records show to operators

	Resume       *resume.Record
	Crashed      bool   // whether the last process on this state folder ended without a clean stop
	StaleSession string // that process's session, if the process is certainly dead

	// OnWake is called when the watch on the daemon's record ends early, as it does at a restore. It must not wait.
	OnWake func()
}

// A lease is the daemon's need for one number: any of the allowed machine numbers, or one particular shard.
// It lasts as long as the process, through any number of claims, and so its grant never forgets the last tick used.
type lease struct {
	grant   Grant
	choices Numbers
	wanted  bool
	claim   claim
	fenced  bool // whether the claim is waiting for a fence to pass
}

// setWanted says whether the lease should have a number. A release that has begun is carried through.
func (l *lease) setWanted(wanted bool) {
	l.wanted = wanted
	if !wanted {
		l.endClaim()
	}
}

// endClaim stops IDs at once, and has the next round release the number. Clients may use their lanes to the end.
func (l *lease) endClaim() {
	if l.claim.state != vacant {
		unused := l.grant.revoke()
		//safeguard:release-spares-lanes
		l.claim = l.claim.end(max(unused, l.grant.slot.Lanes().End))
	}
}

// Manager keeps a daemon's leases. Run and Release must not overlap; every other method is safe at any time.
type Manager struct {
	config     Config
	sharded    bool
	startedAt  time.Duration // on the monotonic clock, like the other times here
	didResume  bool
	notResumed error // why a crashed process's lease was not resumed

	// Only Run and Release use these.
	leases   []*lease
	byShard  map[uint64]*lease
	sessions sessions
	renewAt  time.Duration
	crowded  bool          // whether too many numbers were held for long reservations at the last count
	countAt  time.Duration // when to count again
	stopping bool
	failures int // rounds in a row that have failed

	// Other goroutines ask for work through these.
	newShards atomic.Pointer[Numbers]
	reported  atomic.Int64
	hurry     atomic.Bool
	wake      schedule.Signal

	// Other goroutines read these.
	summary   atomic.Pointer[summary]
	granted   atomic.Pointer[LastReservation]
	failure   atomic.Pointer[error]
	sighting  atomic.Pointer[sighting]
	heartbeat atomic.Int64 // when the last round or commit began
}

// LeasesShards reports whether daemons of a layout lease shards, and not a machine number.
func LeasesShards(l layout.Layout) bool {
	return l.Bits(layout.Shard) > 0 && l.Bits(layout.Machine) == 0
}

// NewManager returns a manager that holds nothing yet.
func NewManager(config Config) *Manager {
	m := &Manager{
		config: config, sharded: LeasesShards(config.Layout), byShard: map[uint64]*lease{}, wake: schedule.NewSignal(),
		crowded: isCrowded(config.Numbers, nil, claim{}), sessions: sessions{store: config.Store, log: config.Log},
	}
	now := m.beat()
	m.startedAt = now.Mono
	m.summary.Store(&summary{})
	m.granted.Store(&LastReservation{})
	m.sessions.markStale(config.StaleSession)
	left := m.resumable()
	if m.sharded {
		m.wantShards(config.Numbers, left)
	} else {
		var slot *resume.Slot
		for _, only := range left {
			slot = only
		}
		m.leases = []*lease{m.newLease(config.Numbers, slot, now)}
	}
	if !m.sharded && m.didResume && !m.Machine().Span().Long {
		m.crowded = true // That may be why the last process reserved so little. The first count will tell.
	}
	m.publishHeld()
	return m
}

// SetShards changes which shards the manager holds.
func (m *Manager) SetShards(shards Numbers) {
	m.newShards.Store(&shards)
	m.Hurry()
}

// Hurry asks for a renewal now, as after a forward step of the clock.
func (m *Manager) Hurry() {
	m.hurry.Store(true)
	m.wake.Raise()
}

// NoteCountersPutBack tells the fleet, through the lease records, that the daemon has put back its counters since fence was raised.
func (m *Manager) NoteCountersPutBack(fence int64) {
	if m.reported.Swap(fence) != fence && m.config.Fleet.Latest().NeedsRecovery {
		m.Hurry()
	}
}

// wantShards gives each of shards a lease, and starts to release all others. left is what can be resumed.
func (m *Manager) wantShards(shards Numbers, left map[uint64]*resume.Slot) {
	now := m.config.Clock.Now()
	grants := make(map[uint64]*Grant, shards.Len())
	for shard := range shards.All() {
		if m.byShard[shard] == nil {
			m.byShard[shard] = m.newLease(Of(shard), left[shard], now)
			m.leases = append(m.leases, m.byShard[shard])
		}
		grants[shard] = &m.byShard[shard].grant
	}
	for _, l := range m.leases {
		l.setWanted(shards.Has(l.choices.At(0)))
	}
	next := *m.summary.Load()
	next.grants, next.wanted = grants, shards
	m.summary.Store(&next)
}

// beat reads the clock, and notes for Alive that the manager is at work.
func (m *Manager) beat() clock.Instant {
	now := m.config.Clock.Now()
	m.heartbeat.Store(int64(now.Mono))
	return now
}
