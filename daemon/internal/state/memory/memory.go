package memory

import (
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/schedule"
)

// Config is what a Memory works with.
type Config struct {
	Save      func(Update) error // writes to the state folder; it may hang, and its calls never overlap
	Scheduler schedule.Scheduler
	Clock     *clock.Clock
	Log       *zap.Logger
}

// Memory is the snapshot of a running daemon. It is safe for concurrent use. Changes reach the disk at the next SaveSoon or Flush.
type Memory struct {
	config Config

	mu       sync.Mutex
	snapshot Snapshot
	changed  bool // since the last save began
	saver    saver
	index    counterIndex
}

// New returns a memory that starts from what an earlier process saved.
func New(past Snapshot, config Config) *Memory {
	return &Memory{config: config, snapshot: past.clone(), index: newCounterIndex(past.Counters)}
}

// Recall returns the memory, with only the given numbers and counters and its witnesses.
func (m *Memory) Recall(numbers []uint64, counterKeys []string) Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	part := m.snapshot
	part.Writes, part.Counters = map[uint64]uint64{}, map[string]Counter{}
	for _, number := range append(m.snapshot.Witnesses(), numbers...) {
		if writes, ok := m.snapshot.Writes[number]; ok {
			part.Writes[number] = writes
		}
	}
	for _, key := range counterKeys {
		if counter, ok := m.snapshot.Counters[key]; ok {
			part.Counters[key] = counter
		}
	}
	return part
}

// Fleet returns what is remembered of the fleet record.
func (m *Memory) Fleet() Fleet {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshot.Fleet
}

// SetFleet replaces what is remembered of the fleet record.
func (m *Memory) SetFleet(fleet Fleet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshot.Fleet != fleet {
		m.snapshot.Fleet = fleet
		m.changed = true
	}
}

// Numbers returns the numbers whose write counts are remembered, in rising order.
func (m *Memory) Numbers() []uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.snapshot.Writes))
}

// LastNumber returns the number that this daemon wrote last, in this process or an earlier one.
func (m *Memory) LastNumber() (uint64, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshot.Number == nil {
		return 0, false
	}
	return *m.snapshot.Number, true
}

// NoteWrite remembers a confirmed write to one of the daemon's numbers.
func (m *Memory) NoteWrite(number, writes uint64, ceiling int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot.Number, m.snapshot.Watched = &number, nil
	m.snapshot.Writes[number] = writes
	m.snapshot.Ceiling = max(m.snapshot.Ceiling, ceiling)
	m.changed = true
}

// NoteRead remembers the write count of a number that the daemon waits for, which it read while the fleet's fence was fence.
// With watch, a count that has risen also makes the number a witness.
func (m *Memory) NoteRead(number, writes uint64, fence int64, watch bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if fence != m.snapshot.Fence || writes <= m.snapshot.Writes[number] {
		return
	}
	m.snapshot.Writes[number] = writes
	if watch {
		m.snapshot.Watched = &number
	}
	m.changed = true
}

// Member returns the name by which the fleet knows this state folder.
func (m *Memory) Member() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.snapshot.Member
}

// ForgetOtherNumbers keeps the write count of only the number that was written last, whose ceiling is now ceiling.
func (m *Memory) ForgetOtherNumbers(ceiling int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot.Ceiling = ceiling
	maps.DeleteFunc(m.snapshot.Writes, func(number, _ uint64) bool { return m.snapshot.Number == nil || number != *m.snapshot.Number })
}

// ForgetWrites drops all write counts and ceilings. It is for when a fence has taken their place.
func (m *Memory) ForgetWrites() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot.FleetWrites, m.snapshot.Ceiling = 0, 0
	clear(m.snapshot.Writes)
	m.changed = true
}

// NoteSession remembers the daemon's session, or that it has none.
func (m *Memory) NoteSession(session string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshot.Session != session {
		m.snapshot.Session = session
		m.changed = true
	}
}
