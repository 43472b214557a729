// Package memory keeps what a daemon has seen of the store, across restarts. Package restore compares the store with it.
package memory

import "maps"

// Snapshot is the memory as plain data. Its JSON form is part of the state folder's format.
type Snapshot struct {
	Fleet
	LastWrites

	Member   string             `json:"member,omitempty"`   // a random name for this state folder
	Counters map[string]Counter `json:"counters,omitempty"` // the sequences and pools, by key
	Aside    map[uint64]Aside   `json:"aside,omitempty"`    // by number; the map is replaced, never changed
}

// Aside is what is remembered of a number that is set aside.
type Aside struct {
	Generator string `json:"generator,omitempty"`
	Floor     int64  `json:"floor,omitempty"`
}

// Fleet is what is remembered of the fleet record and the pulse. It is zero until the daemon has joined a fleet.
type Fleet struct {
	Identity    string `json:"identity,omitempty"`
	Address     string `json:"address,omitempty"` // where the daemon last read the record
	Layout      string `json:"layout,omitempty"`
	TickMS      int64  `json:"tick_ms,omitempty"`
	EpochMS     int64  `json:"epoch_ms,omitempty"`
	FleetWrites uint64 `json:"fleet_writes,omitempty"`

	LongestTTLMS         int64 `json:"longest_ttl_ms,omitempty"`
	LongestReservationMS int64 `json:"longest_reservation_ms,omitempty"`

	Fence        int64 `json:"fence,omitempty"`
	LoweredFence int64 `json:"lowered_fence,omitempty"`
	LongFence    int64 `json:"long_fence,omitempty"`
	FencedAt     int64 `json:"fenced_at,omitempty"`

	Pulse uint64 `json:"pulse,omitempty"` // its count
	Doubt int64  `json:"doubt,omitempty"` // the tick from which its doubt is dated, if it had one
}

// LastWrites is the daemon's last confirmed write of each sort. A store that has lost any of its writes has lost one of these.
// Its pointers and maps are replaced, never changed.
type LastWrites struct {
	Number  *uint64           `json:"number,omitempty"`  // the machine number or shard that it wrote last
	Writes  map[uint64]uint64 `json:"writes,omitempty"`  // that number's write count
	Ceiling int64             `json:"ceiling,omitempty"` // and its ceiling

	CounterKey string   `json:"counter_key,omitempty"` // of the sequence, scope or pool that it wrote last
	Counter    Position `json:"counter,omitzero"`      // and how far that had come
}

// clone returns a copy whose counters are its own, and not nil.
func (s Snapshot) clone() Snapshot {
	counters := make(map[string]Counter, len(s.Counters))
	maps.Copy(counters, s.Counters)
	s.Counters = counters
	return s
}
