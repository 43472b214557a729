package memory

import (
	"maps"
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

// Recall returns the memory, with only the given counters and the one that was written last.
func (m *Memory) Recall(counterKeys ...string) Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	part := m.snapshot
	part.Counters = map[string]Counter{}
	for _, key := range append([]string{part.CounterKey}, counterKeys...) {
		if counter, ok := m.snapshot.Counters[key]; ok {
			part.Counters[key] = counter
		}
	}
	return part
}

// SetFleet replaces what is remembered of the fleet record and the pulse.
func (m *Memory) SetFleet(fleet Fleet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.snapshot.Fleet != fleet {
		m.snapshot.Fleet, m.changed = fleet, true
	}
}

// SetLastWrites replaces what is remembered of the daemon's own writes.
func (m *Memory) SetLastWrites(last LastWrites) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot.LastWrites, m.changed = last, true
}

// NoteAside remembers for good that a number is set aside.
func (m *Memory) NoteAside(number uint64, aside Aside) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known, ok := m.snapshot.Aside[number]; ok && known == aside {
		return
	}
	all := map[uint64]Aside{}
	maps.Copy(all, m.snapshot.Aside)
	all[number] = aside
	m.snapshot.Aside, m.changed = all, true
}
