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
// Run (run.go) takes a round whenever one is due. A round (round.go) reads the records, lets plan (claim.go) decide
// on each claim, writes (commit.go), and publishes what the store confirmed in a Grant (grant.go) for requests to use.
package lease

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/coord/memory"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol/layout"
)

// Fleet is what a Manager needs of a *fleet.Member.
type Fleet interface {
	Sync(ctx context.Context, keys ...string) (fleet.View, error)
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

	Layout     layout.Layout
	Numbers    Numbers       // the machine numbers to choose one from, or the shards to hold
	TTL        time.Duration // of the session, and how far ahead a renewal puts the ceiling
	LeastPause time.Duration // between renewals
	Host       string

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
}

// setWanted says whether the lease should have a number. IDs stop at once, and a release that has begun is carried through.
func (l *lease) setWanted(wanted bool) {
	l.wanted = wanted
	if !wanted && l.claim.state != vacant {
		l.claim = l.claim.end(l.grant.revoke())
	}
}

// Manager keeps a daemon's leases. Run and Release must not overlap; every other method is safe at any time.
type Manager struct {
	config    Config
	sharded   bool
	startedAt time.Duration // on the monotonic clock, like the other times here

	// Only Run and Release use these.
	leases   []*lease
	byShard  map[uint64]*lease
	sessions sessions
	renewAt  time.Duration
	failures int // rounds in a row that have failed

	// Other goroutines ask for work through these.
	newShards atomic.Pointer[Numbers]
	hurry     atomic.Bool
	wake      schedule.Signal

	// Other goroutines read these.
	summary   atomic.Pointer[summary]
	failure   atomic.Pointer[error]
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
		sessions: sessions{store: config.Store, log: config.Log},
	}
	m.startedAt = m.beat().Mono
	m.summary.Store(&summary{})
	m.sessions.markStale(config.StaleSession)
	if m.sharded {
		m.wantShards(config.Numbers)
	} else {
		m.leases = []*lease{{choices: config.Numbers, wanted: true}}
	}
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

// wantShards gives each of shards a lease, and starts to release all others.
func (m *Manager) wantShards(shards Numbers) {
	grants := make(map[uint64]*Grant, shards.Len())
	for shard := range shards.All() {
		if m.byShard[shard] == nil {
			m.byShard[shard] = &lease{choices: Of(shard)}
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
