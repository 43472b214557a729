package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol/layout"
)

// Config is what a Member works with.
type Config struct {
	Store    store.Store
	Clock    *clock.Clock
	Layout   layout.Layout
	TTL      time.Duration // the longest reservation that this daemon makes
	Identity string        // random; used if this daemon founds the fleet
	Save     func(Memory) error
	Log      *zap.Logger
}

// Member is one daemon's standing in its fleet. Every write to the store starts with its Read.
// It holds no lock across a call to the store.
type Member struct {
	Config
	blocked atomic.Bool
	fence   atomic.Int64
	doubts  chan struct{}
	saving  sync.Mutex

	mu        sync.Mutex
	memory    Memory
	changes   int // to memory since it was saved
	saveErr   error
	seen      Record        // the newest fleet record read by this process; zero until it has joined
	fenceSeen time.Duration // when seen.Fence last changed, on the monotonic clock
	wentBack  string        // the evidence of a rollback, while a fence is owed for it
}

// Join returns a member that starts from what an earlier run remembered. It does not call the store.
func Join(config Config, memory Memory) *Member {
	m := &Member{Config: config, memory: memory.clone(), doubts: make(chan struct{}, 1)}
	if m.memory.Writes == nil {
		m.memory.Writes = map[uint64]uint64{}
	}
	if m.memory.Counters == nil {
		m.memory.Counters = map[string]Counter{}
	}
	return m
}

// View is the store at one moment at which it showed no sign of having gone back.
type View struct {
	Fleet   Record
	Entries []store.Entry // of the keys asked for
	// Checks make a commit fail if the view is out of date: first for the fleet
	// record, then for the daemon's own lease record, if it has one.
	Checks []store.Op
}

// ReadOps is how many keys Read adds to those asked for.
const ReadOps = 2

// Read reads keys together with the fleet record and the daemon's own lease record.
// It founds the fleet if there is none, and raises a fence if the store has gone back.
func (m *Member) Read(ctx context.Context, keys ...string) (View, error) {
	// Each write of the fleet record is followed by another read; founding can lose a race and need a third.
	for range 4 {
		view, err := m.readOnce(ctx, keys)
		if !errors.Is(err, store.ErrConflict) {
			return view, err
		}
	}
	return View{}, store.ErrConflict
}

func (m *Member) readOnce(ctx context.Context, keys []string) (View, error) {
	// The memory is taken before the read: a write of ours that lands meanwhile must not look like a rollback.
	m.mu.Lock()
	known, joined := m.memory, m.seen.Identity != ""
	own, ownWrites := []string{Key}, uint64(0)
	if known.Number != nil && known.Writes[*known.Number] > 0 {
		own, ownWrites = append(own, MachineKey(*known.Number)), known.Writes[*known.Number]
	}
	m.mu.Unlock()

	entries, err := m.Store.Read(ctx, append(own, keys...)...)
	if err != nil {
		return View{}, err
	}
	view := View{Entries: entries[len(own):]}
	for _, entry := range entries[:len(own)] {
		view.Checks = append(view.Checks, store.Op{Verb: store.Check, Key: entry.Key, Index: entry.Index})
	}
	if err := m.checkFleet(entries[0], known, joined, &view.Fleet); err != nil {
		return View{}, err
	}
	if entries[0].Exists() && view.Fleet.Identity == known.Identity && view.Fleet.Fence > known.Fence && view.Fleet.Fence >= known.Ceiling {
		// Another daemon has noticed a rollback since this one last looked, and its fence is above all that this one
		// was granted. A second fence would add nothing, and would stop a fleet that may long have recovered.
		m.forgetLostWrites(view.Fleet)
	} else {
		if view.Fleet.Writes < known.FleetWrites {
			m.WentBack(fmt.Sprintf("the fleet record has had %d writes, down from %d", view.Fleet.Writes, known.FleetWrites))
		}
		if view.Fleet.Fence < known.Fence { // the count starts again at a wipe, so a restore after one may not lower it
			m.WentBack("the fleet record has lost its fence")
		}
		if ownWrites > 0 {
			m.CheckWrites(entries[1], ownWrites)
		}
	}

	m.mu.Lock()
	evidence := m.wentBack
	m.mu.Unlock()
	if evidence == "" && entries[0].Exists() && view.Fleet.LongestTTLMS >= m.ttlMS() {
		m.accept(view.Fleet)
		return view, nil
	}
	if err := m.amend(ctx, view, known, evidence); err != nil {
		return View{}, err
	}
	return View{}, store.ErrConflict
}

func (m *Member) ttlMS() int64 { return (m.TTL + time.Millisecond - 1).Milliseconds() }

// checkFleet decodes the fleet record into fleet, or drafts one if it is missing, and holds it against the memory.
func (m *Member) checkFleet(entry store.Entry, known Memory, joined bool, fleet *Record) error {
	if !entry.Exists() {
		*fleet = Record{Identity: m.Identity, Layout: m.Layout.String(), TickMS: m.Layout.Tick.Milliseconds(), EpochMS: m.Layout.Epoch.UnixMilli()}
		if known.Identity != "" {
			fleet.Identity = known.Identity // so that daemons that are stopped now can start again
			m.WentBack("the fleet record is missing")
		}
		return nil
	}
	if err := record.Decode("the fleet record", entry.Value, fleet); err != nil {
		return err
	}
	if setting, recorded, given := fleet.Differs(m.Layout); setting != "" {
		return mismatch(setting, "this daemon has the %s %s, but its fleet has %s; use the fleet's, "+
			"or start a new fleet with another --state-dir and, on Consul, another --consul-prefix", setting, given, recorded)
	}
	switch {
	case known.Identity == "":
	case known.Identity != fleet.Identity && !joined:
		return mismatch("state-dir", "the state folder remembers the fleet %s, but the store holds the fleet %s; "+
			"check --consul and --consul-prefix, or, to join this fleet, use an empty state folder", known.Identity, fleet.Identity)
	case known.Identity != fleet.Identity:
		m.WentBack("the fleet record has a new identity")
	}
	return nil
}

// CheckWrites notes a rollback if a machine's entry, as Read returned it, has fewer than the remembered writes.
func (m *Member) CheckWrites(entry store.Entry, remembered uint64) {
	var machine Machine
	if entry.Exists() && record.Decode(entry.Key, entry.Value, &machine) != nil {
		return // nobody can claim an unreadable number
	}
	if machine.Writes < remembered {
		m.WentBack(fmt.Sprintf("%s has had %d writes, down from %d", entry.Key, machine.Writes, remembered))
	}
}

// WentBack notes evidence of a rollback. No Read succeeds until a fence has been raised for it.
func (m *Member) WentBack(evidence string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.wentBack == "" {
		m.wentBack = evidence
		m.blocked.Store(true)
	}
}

// amend writes the fleet record with this daemon's TTL in it, and with a fence if there is evidence of a rollback.
func (m *Member) amend(ctx context.Context, view View, known Memory, evidence string) error {
	fleet := view.Fleet
	fleet.LongestTTLMS = max(fleet.LongestTTLMS, known.LongestTTLMS, m.ttlMS())
	if evidence != "" {
		// Every span that the store has forgotten was granted before now, by a clock within the tolerance of ours.
		end := m.Clock.Now().Time.Add(fleet.LongestTTL() + m.Clock.Tolerance())
		fleet.Fence, fleet.Blocked = max(fleet.Fence+1, known.Fence+1, m.Layout.TickAt(end)+1), true
	}
	fleet, err := m.write(ctx, view, fleet)
	if err != nil || evidence == "" {
		return err
	}
	m.Log.Error("the store went back in time: IDs pause until the fence, and sequences and pools until `idgen recover`",
		zap.String("evidence", evidence), zap.Time("fence", m.Layout.TimeOf(fleet.Fence)))
	m.mu.Lock()
	m.wentBack, m.memory.Identity = "", fleet.Identity
	m.mu.Unlock()
	m.forgetLostWrites(fleet)
	return nil
}

// forgetLostWrites lets the new fence of fleet stand in for the ceilings that the store has lost.
func (m *Member) forgetLostWrites(fleet Record) {
	m.mu.Lock()
	if m.memory.Fence < fleet.Fence { // else a concurrent Read has done it
		m.memory.FleetWrites, m.memory.Ceiling = 0, 0
		clear(m.memory.Writes)
	}
	m.mu.Unlock()
	m.accept(fleet)
	m.Flush()
}

func (m *Member) write(ctx context.Context, view View, fleet Record) (Record, error) {
	fleet.Writes++
	_, err := m.Store.Commit(ctx, store.Op{Verb: store.Put, Key: Key, Index: view.Checks[0].Index, Value: record.Encode(&fleet)})
	return fleet, err
}

// accept remembers a fleet record, unless another call has already brought a newer one.
func (m *Member) accept(fleet Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memory.Identity != "" && (fleet.Identity != m.memory.Identity || fleet.Writes < m.memory.FleetWrites || fleet.Fence < m.memory.Fence) {
		return
	}
	if fleet.Fence != m.seen.Fence || m.seen.Identity == "" {
		m.fenceSeen = m.Clock.Now().Mono
		m.Doubt()
	}
	if fleet.Writes != m.memory.FleetWrites || fleet.Fence != m.memory.Fence {
		m.memory.Identity, m.memory.FleetWrites, m.memory.Fence = fleet.Identity, fleet.Writes, fleet.Fence
		m.memory.LongestTTLMS = max(m.memory.LongestTTLMS, fleet.LongestTTLMS)
		m.changes++
	}
	m.seen = fleet
	m.fence.Store(fleet.Fence)
	m.blocked.Store(fleet.Blocked || m.wentBack != "")
}

// Unblock lifts the block on counters, unless the fleet record has changed since view.
func (m *Member) Unblock(ctx context.Context, view View) error {
	view.Fleet.Blocked = false
	fleet, err := m.write(ctx, view, view.Fleet)
	if err == nil {
		m.accept(fleet)
	}
	return err
}

// Blocked reports whether counters were blocked when the store was last read.
func (m *Member) Blocked() bool { return m.blocked.Load() }

// Fence returns the fleet's fence as of then. Each rollback that is noticed changes it.
func (m *Member) Fence() int64 { return m.fence.Load() }

// Seen returns the newest fleet record read, which is zero until the daemon
// has joined, and for how long this process has known its fence.
func (m *Member) Seen() (Record, time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.seen, m.Clock.Now().Mono - m.fenceSeen
}

// Doubt says that the store may not be as remembered.
func (m *Member) Doubt() {
	select {
	case m.doubts <- struct{}{}:
	default:
	}
}

// Doubts signals when the remembered counters should be held against the store: on joining, on a fence, and on Doubt.
func (m *Member) Doubts() <-chan struct{} { return m.doubts }
