// Package memory keeps what a daemon has seen of the store, across restarts. A store that
// later shows less has gone back in time, which is how a daemon notices a restore or a wipe.
package memory

import (
	"maps"
	"slices"
)

// Snapshot is the memory as plain data. Its JSON form is part of the state folder's format.
type Snapshot struct {
	Fleet

	Member  string            `json:"member,omitempty"`  // a random name for this state folder
	Session string            `json:"session,omitempty"` // the daemon's session, which the next process ends after a crash
	Number  *uint64           `json:"number,omitempty"`  // the machine number or shard that the daemon wrote last
	Watched *uint64           `json:"watched,omitempty"` // the number that it last saw another daemon write, while it had none
	Writes  map[uint64]uint64 `json:"writes,omitempty"`  // the write count of each number that it has written or waited for
	Ceiling int64             `json:"ceiling,omitempty"` // the highest ceiling that it has written

	Counters map[string]Counter `json:"counters,omitempty"` // by key
}

// Fleet is what is remembered of the fleet record. It is zero until the daemon has joined a fleet.
type Fleet struct {
	Format       int    `json:"fleet_format,omitempty"`
	Identity     string `json:"identity,omitempty"`
	Address      string `json:"address,omitempty"` // where the daemon last read the record
	Layout       string `json:"layout,omitempty"`
	TickMS       int64  `json:"tick_ms,omitempty"`
	EpochMS      int64  `json:"epoch_ms,omitempty"`
	FleetWrites  uint64 `json:"fleet_writes,omitempty"`
	LongestTTLMS int64  `json:"longest_ttl_ms,omitempty"`
	Fence        int64  `json:"fence,omitempty"`
	LoweredFence int64  `json:"lowered_fence,omitempty"`

	LongestReservationMS int64 `json:"longest_reservation_ms,omitempty"`
	LongFence            int64 `json:"long_fence,omitempty"`
	FencedAt             int64 `json:"fenced_at,omitempty"`
}

// Witnesses returns the numbers whose records show best whether the store has gone back, since they changed last.
func (s Snapshot) Witnesses() []uint64 {
	var numbers []uint64
	for _, number := range []*uint64{s.Number, s.Watched} {
		if number != nil && s.Writes[*number] > 0 && !slices.Contains(numbers, *number) {
			numbers = append(numbers, *number)
		}
	}
	return numbers
}

// clone returns a copy that shares no map with s, and whose maps are not nil.
func (s Snapshot) clone() Snapshot {
	writes, counters := s.Writes, s.Counters
	s.Writes, s.Counters = make(map[uint64]uint64, len(writes)), make(map[string]Counter, len(counters))
	maps.Copy(s.Writes, writes)
	maps.Copy(s.Counters, counters)
	return s
}
