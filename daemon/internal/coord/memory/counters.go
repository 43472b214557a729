package memory

import (
	"encoding/json"
	"maps"
	"slices"
)

// Counter is the furthest state seen of a sequence or pool. The record is kept whole, so that it can be put back after a wipe.
type Counter struct {
	Position
	NeedsRecovery bool            `json:"blocked,omitempty"`
	Record        json.RawMessage `json:"record"`
}

// A Position says how far a sequence or pool has come.
type Position struct {
	Next uint64 `json:"next,string"`
}

// Before reports whether p has come less far than other.
func (p Position) Before(other Position) bool { return p.Next < other.Next }

// NoteCounter remembers the state of a counter, unless a further one is known.
func (m *Memory) NoteCounter(key string, counter Counter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known, ok := m.snapshot.Counters[key]
	if !ok || !counter.Before(known.Position) && !slices.Equal(counter.Record, known.Record) {
		m.snapshot.Counters[key] = counter
		m.changes++
	}
}

// Counter returns the remembered state of one counter.
func (m *Memory) Counter(key string) (Counter, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counter, ok := m.snapshot.Counters[key]
	return counter, ok
}

// Counters returns the remembered state of every counter, by key.
func (m *Memory) Counters() map[string]Counter {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.snapshot.Counters)
}

// AnyNeedsRecovery reports whether some counter awaited `idgen recover` when it was last read.
func (m *Memory) AnyNeedsRecovery() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, counter := range m.snapshot.Counters {
		if counter.NeedsRecovery {
			return true
		}
	}
	return false
}
