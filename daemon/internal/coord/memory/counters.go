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

// UnmarshalJSON reads a counter from the state folder, which holds a pool's length and base only inside its record.
func (c *Counter) UnmarshalJSON(data []byte) error {
	type plain Counter
	if err := json.Unmarshal(data, (*plain)(c)); err != nil {
		return err
	}
	var pool struct {
		Length int    `json:"length"`
		Base   uint64 `json:"base,string"`
	}
	// A damaged record is reported when it is needed, and does not keep the daemon from starting.
	if json.Unmarshal(c.Record, &pool) == nil && pool.Base <= c.Next {
		c.Length, c.Base = pool.Length, pool.Base
	}
	return nil
}

// A Position says how far a sequence or pool has come.
type Position struct {
	Next   uint64 `json:"next,string"`
	Length int    `json:"-"` // of a pool's keys; 0 for a sequence
	Base   uint64 `json:"-"` // what Next was when the pool reached that length
}

// Offset returns how many positions have been taken at the present length.
func (p Position) Offset() uint64 { return p.Next - p.Base }

// Before reports whether p has come less far than other. Next alone does not tell: after a rollback, a pool whose
// keys expire can go round one length many times, where the history that was lost had moved on to the next length.
func (p Position) Before(other Position) bool {
	//safeguard:compare-by-length
	if p.Length != other.Length || p.Base != other.Base {
		return p.Length < other.Length || p.Length == other.Length && p.Offset() < other.Offset()
	}
	return p.Next < other.Next
}

// NoteCounter remembers the state of a counter, unless a further one is known.
func (m *Memory) NoteCounter(key string, counter Counter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known, ok := m.snapshot.Counters[key]
	if !ok || !counter.Before(known.Position) && !slices.Equal(counter.Record, known.Record) {
		m.snapshot.Counters[key] = counter
		m.changed = true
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
