package memory

import (
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"
)

// Memory is the snapshot of a running daemon. It is safe for concurrent use. Changes reach the disk at the next Flush.
type Memory struct {
	save   func(Snapshot) error
	log    *zap.Logger
	saving sync.Mutex

	mu       sync.Mutex
	snapshot Snapshot
	changes  int // how many have been made since the snapshot was saved
	saveErr  error
}

// New returns a memory that starts from what an earlier process saved.
func New(past Snapshot, save func(Snapshot) error, log *zap.Logger) *Memory {
	return &Memory{save: save, log: log, snapshot: past.clone()}
}

// Recall returns the memory, with only the given numbers and counters and the number that was written last.
func (m *Memory) Recall(numbers []uint64, counterKeys []string) Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	part := m.snapshot
	part.Writes, part.Counters = map[uint64]uint64{}, map[string]Counter{}
	if part.Number != nil {
		numbers = append(slices.Clip(numbers), *part.Number)
	}
	for _, number := range numbers {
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
		m.changes++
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
	m.snapshot.Number = &number
	m.snapshot.Writes[number] = writes
	m.snapshot.Ceiling = max(m.snapshot.Ceiling, ceiling)
	m.changes++
}

// ForgetOtherNumbers keeps the write count of only the number that was written last.
func (m *Memory) ForgetOtherNumbers() {
	m.mu.Lock()
	defer m.mu.Unlock()
	maps.DeleteFunc(m.snapshot.Writes, func(number, _ uint64) bool { return m.snapshot.Number == nil || number != *m.snapshot.Number })
}

// ForgetWrites drops all write counts and ceilings. It is for when a fence has taken their place.
func (m *Memory) ForgetWrites() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot.FleetWrites, m.snapshot.Ceiling = 0, 0
	clear(m.snapshot.Writes)
	m.changes++
}

// NoteSession remembers the daemon's session, or that it has none.
func (m *Memory) NoteSession(session string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshot.Session != session {
		m.snapshot.Session = session
		m.changes++
	}
}

// Flush saves the memory if it has changed. A failure is logged and does not stop the daemon:
// the memory only serves to notice a rollback, and the running process still has it.
func (m *Memory) Flush() {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	if m.changes == 0 {
		m.mu.Unlock()
		return
	}
	snapshot, changes := m.snapshot.clone(), m.changes
	m.mu.Unlock()

	err := m.save(snapshot)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.changes -= changes
	} else if m.saveErr == nil {
		m.log.Error("cannot save the state folder; after a restart this daemon might not notice a restored store", zap.Error(err))
	}
	m.saveErr = err
}

// SaveError returns why the last Flush failed, if it did.
func (m *Memory) SaveError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.saveErr
}
