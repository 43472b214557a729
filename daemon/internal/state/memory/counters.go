package memory

import (
	"bytes"
	"encoding/json"
	"iter"
	"maps"
	"slices"
)

// Counter is the furthest state seen of a sequence or pool. The record is kept whole, so that it can be put back after a wipe.
type Counter struct {
	Position
	NeedsRecovery bool            `json:"blocked,omitempty"`
	Record        json.RawMessage `json:"record"`
}

// UnmarshalJSON reads a counter from the state folder, where a checksum vouches for it. It passes over the record, which is
// the last field and by far the largest, because the first ID has to wait for this.
func (c *Counter) UnmarshalJSON(data []byte) error {
	type plain Counter
	head, record, _ := bytes.Cut(bytes.TrimSuffix(data, []byte("}")), []byte(`,"record":`))
	if err := json.Unmarshal(append(slices.Clip(head), '}'), (*plain)(c)); err != nil {
		return err
	}
	if record != nil {
		c.Record = bytes.Clone(record)
	}
	if c.Length > 0 || c.Value > 0 {
		return nil
	}
	// Earlier releases saved a pool's length and base only inside its record.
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

// counterIndex lets the daemon's routine work find the counters that concern it without going through all of them.
type counterIndex struct {
	keys     []string // of all counters; it only grows at its end
	unsaved  keySet
	unseen   keySet // by TakeNoted
	awaiting int    // how many await recovery
}

type keySet map[string]struct{}

func newCounterIndex(counters map[string]Counter) counterIndex {
	index := counterIndex{keys: slices.Sorted(maps.Keys(counters)), unsaved: keySet{}, unseen: keySet{}}
	for key, counter := range counters {
		index.unseen[key] = struct{}{}
		if counter.NeedsRecovery {
			index.awaiting++
		}
	}
	return index
}

// NoteCounter remembers the state of a counter, unless a further one is known.
func (m *Memory) NoteCounter(key string, counter Counter) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.index.unseen[key] = struct{}{}
	known, ok := m.snapshot.Counters[key]
	if !ok {
		m.index.keys = append(m.index.keys, key)
	} else if counter.Before(known.Position) || slices.Equal(counter.Record, known.Record) {
		return
	}
	if known.NeedsRecovery {
		m.index.awaiting--
	}
	if counter.NeedsRecovery {
		m.index.awaiting++
	}
	m.snapshot.Counters[key], m.index.unsaved[key] = counter, struct{}{}
	m.changed = true
}

// Counter returns the remembered state of one counter.
func (m *Memory) Counter(key string) (Counter, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	counter, ok := m.snapshot.Counters[key]
	return counter, ok
}

// CounterKeys returns the keys of all remembered counters, which the caller must not change. A key keeps its place in the list.
func (m *Memory) CounterKeys() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clip(m.index.keys)
}

// TakeNoted returns the keys of the counters that were noted since its last call. The first call returns all.
func (m *Memory) TakeNoted() iter.Seq[string] {
	m.mu.Lock()
	defer m.mu.Unlock()
	noted := m.index.unseen
	m.index.unseen = keySet{}
	return maps.Keys(noted)
}

// takeCounters empties a set, and returns the counters that it named. It needs mu to be held.
func (m *Memory) takeCounters(keys *keySet) map[string]Counter {
	counters := make(map[string]Counter, len(*keys))
	for key := range *keys {
		counters[key] = m.snapshot.Counters[key]
	}
	*keys = keySet{}
	return counters
}

// allCounters does not hold mu while yield runs, since that may wait for a disk.
func (m *Memory) allCounters(yield func(string, Counter) bool) {
	for _, key := range m.CounterKeys() {
		if counter, _ := m.Counter(key); !yield(key, counter) {
			return
		}
	}
}

// AnyNeedsRecovery reports whether some remembered counter awaited `idgen recover` when it was last read.
func (m *Memory) AnyNeedsRecovery() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.index.awaiting > 0
}
