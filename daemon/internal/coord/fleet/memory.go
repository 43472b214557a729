package fleet

import (
	"encoding/json"
	"maps"
	"slices"

	"go.uber.org/zap"
)

// Memory is what a daemon has seen of the store. A store that shows less has gone back in time.
type Memory struct {
	Identity     string `json:"identity,omitempty"`
	FleetWrites  uint64 `json:"fleet_writes,omitempty"`
	LongestTTLMS int64  `json:"longest_ttl_ms,omitempty"`
	Fence        int64  `json:"fence,omitempty"`

	Session string            `json:"session,omitempty"` // to be ended after a crash
	Number  *uint64           `json:"number,omitempty"`  // the one written last
	Writes  map[uint64]uint64 `json:"writes,omitempty"`  // the write count of each own number
	Ceiling int64             `json:"ceiling,omitempty"` // the highest that those writes had

	Counters map[string]Counter `json:"counters,omitempty"` // by key
}

// Counter is the furthest state seen of a sequence or pool. It is kept whole, so that it can be put back after a wipe.
type Counter struct {
	Next    uint64          `json:"next,string"`
	Blocked bool            `json:"blocked,omitempty"`
	Record  json.RawMessage `json:"record"`
}

func (m Memory) clone() Memory {
	m.Writes, m.Counters = maps.Clone(m.Writes), maps.Clone(m.Counters)
	return m
}

// LastNumber returns the number that this daemon wrote last, in this run or an earlier one.
func (m *Member) LastNumber() (uint64, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memory.Number == nil {
		return 0, false
	}
	return *m.memory.Number, true
}

// NoteSession remembers the daemon's session.
func (m *Member) NoteSession(session string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.memory.Session != session {
		m.memory.Session, m.changes = session, m.changes+1
	}
}

// NoteWrites remembers a confirmed write to one of the daemon's numbers. With only, it forgets all other numbers.
func (m *Member) NoteWrites(number, writes uint64, ceiling int64, only bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if only {
		clear(m.memory.Writes)
	}
	m.memory.Number, m.memory.Writes[number], m.changes = &number, writes, m.changes+1
	m.memory.Ceiling = max(m.memory.Ceiling, ceiling)
}

// Writes returns the remembered write count of each own number.
func (m *Member) Writes() map[uint64]uint64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.memory.Writes)
}

// NoteCounter remembers the state of a counter, unless a further one is known.
func (m *Member) NoteCounter(key string, counter Counter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known, ok := m.memory.Counters[key]
	if !ok || counter.Next >= known.Next && !slices.Equal(counter.Record, known.Record) {
		m.memory.Counters[key], m.changes = counter, m.changes+1
	}
}

// Counter returns the remembered state of one counter.
func (m *Member) Counter(key string) (Counter, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counter, ok := m.memory.Counters[key]
	return counter, ok
}

// Counters returns the remembered state of every counter, by key.
func (m *Member) Counters() map[string]Counter {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.memory.Counters)
}

// AnyBlocked reports whether anything awaited recovery when it was last read: all counters, or an imported one.
func (m *Member) AnyBlocked() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, counter := range m.memory.Counters {
		if counter.Blocked {
			return true
		}
	}
	return m.Blocked()
}

// Flush saves the memory if it has changed. A failure is logged and otherwise borne:
// the memory only serves to notice a rollback, and the running process still has it.
func (m *Member) Flush() {
	m.saving.Lock()
	defer m.saving.Unlock()
	m.mu.Lock()
	if m.changes == 0 {
		m.mu.Unlock()
		return
	}
	memory, changes := m.memory.clone(), m.changes
	m.mu.Unlock()

	err := m.Save(memory)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		m.changes -= changes
	} else if m.saveErr == nil {
		m.Log.Error("cannot save the state folder; after a restart this daemon might not notice a restored store", zap.Error(err))
	}
	m.saveErr = err
}

// SaveError returns why the last Flush failed, if it did.
func (m *Member) SaveError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.saveErr
}
