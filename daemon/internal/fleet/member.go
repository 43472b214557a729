// Package fleet ties a daemon to the fleet record, and protects the fleet when the store goes back in time.
//
// A restore or a wipe makes used numbers and counter values look free. The defence has three steps:
//
//  1. Every write to the store starts with Member.Sync, which reads the records that the write needs together
//     with the fleet record. DetectRollback compares them with the daemon's memory.
//  2. If the store shows less than the daemon remembers, Sync writes a fence into the fleet record. The fence is a
//     tick beyond every ceiling that the store can have lost, and package lease grants no new claim a tick below it.
//     The same write stops all sequences and pools, which have no such bound in time, until `idgen recover`.
//  3. Every write goes through Member.Commit, which checks that the fleet record is still the one
//     that Sync read, so none passes a fence unseen.
package fleet

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// Config is what a Member works with.
type Config struct {
	Store    store.Store
	Memory   *memory.Memory
	Clock    *clock.Clock
	Log      *zap.Logger
	Layout   layout.Layout
	TTL      time.Duration // this daemon's lease-ttl
	Address  string        // where the store is; empty for the embedded one
	Embedded bool          // whether this daemon is the only one that can use the store
	Identity string        // a random name, which the fleet gets if this daemon founds it

	// Position returns how far the counter stored under key has come, or false if the record is damaged.
	Position func(key string, value []byte) (memory.Position, bool)
	// OnFence is called when the daemon joins its fleet, and whenever it sees a new fence. It must not wait.
	OnFence func()
}

// Member is one daemon's part in its fleet. It is safe for concurrent use, and holds no lock across a call to the store.
type Member struct {
	config Config

	// Requests for sequences and pools read these two without the lock.
	needsRecovery atomic.Bool
	fence         atomic.Int64

	mu            sync.Mutex
	latest        Record        // the newest fleet record that this process has read; zero until it has joined
	fenceSeenAt   time.Duration // when this process first saw latest.Fence, on the monotonic clock
	owed          debt
	acceptedFence int64 // the last fence that took the place of the daemon's write counts

	// These are the numbers with the longest leases when ReviewLeases, which alone uses them, last looked.
	longestTTL, longestReservation uint64
}

// NewMember returns a member that has not called the store yet.
func NewMember(config Config) *Member { return &Member{config: config} }

// NeedsRecovery reports whether all sequences and pools awaited `idgen recover` when the store was last read.
func (m *Member) NeedsRecovery() bool { return m.needsRecovery.Load() }

// Fence returns the fleet's fence as it was last read. Each rollback that a daemon notices changes it.
func (m *Member) Fence() int64 { return m.fence.Load() }

// Latest returns the newest fleet record that this process has read. It is zero until the daemon has joined.
func (m *Member) Latest() Record {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest
}

// FenceAge returns for how long this process has known the present fence.
func (m *Member) FenceAge() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.config.Clock.Now().Mono - m.fenceSeenAt
}

// A debt is a fence that the daemon has to raise. No Sync succeeds until it has, or until another daemon has raised one that will do.
type debt struct {
	evidence    string // of the rollback; empty if no fence is owed
	overwritten Record // a fleet record that the daemon replaced unseen, and whose fence it must keep; usually zero
	binding     bool   // whether no other daemon's fence will do
}

// ReportRollback makes the next Sync raise a fence. underFence is the latest fence that the daemon knew of when it
// found the evidence. If the daemon has accepted a newer one since, that fence covers this rollback already.
func (m *Member) ReportRollback(evidence string, underFence int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if underFence >= m.acceptedFence {
		m.owed.evidence = cmp.Or(m.owed.evidence, evidence)
		m.needsRecovery.Store(true)
	}
}

// reportOverwritten makes the next Sync raise a fence that covers those of a fleet record which this daemon has replaced unseen.
func (m *Member) reportOverwritten(overwritten Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	const evidence = "a write that was sent before a rollback has replaced the fleet record"
	m.owed = debt{evidence: evidence, overwritten: m.owed.overwritten.mergedWith(overwritten), binding: true}
	m.needsRecovery.Store(true)
}

func (m *Member) owedFence() debt {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.owed
}

// accept remembers a fleet record, unless a concurrent Sync has already brought a newer one.
func (m *Member) accept(fleet Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.acceptLocked(fleet)
}

func (m *Member) acceptLocked(fleet Record) {
	known := m.config.Memory.Fleet()
	if known.Identity != "" && (fleet.Identity != known.Identity || fleet.Writes < known.FleetWrites || fleet.Fence < known.Fence || fleet.Format < known.Format) {
		return
	}
	m.config.Memory.SetFleet(fleet.toRemember(m.config.Address))
	if fleet.Fence != m.latest.Fence || m.latest.Identity == "" {
		m.fenceSeenAt = m.config.Clock.Now().Mono
		m.config.OnFence()
	}
	m.latest = fleet
	m.fence.Store(fleet.Fence)
	m.needsRecovery.Store(fleet.NeedsRecovery || m.owed.evidence != "")
}

// acceptFence accepts a fleet record with a new fence. The fence takes the place of the ceilings that the
// store has lost, so the daemon forgets its own write counts, which would otherwise prove the same rollback again.
func (m *Member) acceptFence(fleet Record, raisedHere bool) {
	m.mu.Lock()
	known := m.config.Memory.Fleet()
	// All daemons notice a restore at about the same time. One fence will do, unless its author knew of no lease as long as this daemon does.
	//safeguard:one-fence-for-a-restore
	if known.Fence < fleet.Fence && !m.owed.binding && fleet.longest().covers(recalled(known).longest()) {
		m.owed = debt{}
	}
	m.acceptedFence = max(m.acceptedFence, fleet.Fence)
	if raisedHere {
		m.owed = debt{}
		known.Identity = fleet.Identity // Another daemon may have founded the fleet anew after a wipe.
		m.config.Memory.SetFleet(known)
	}
	if known.Fence < fleet.Fence { // Otherwise a concurrent Sync has done this already.
		m.config.Memory.ForgetWrites()
	}
	m.acceptLocked(fleet)
	m.mu.Unlock()
	m.config.Memory.SaveSoon()
}
