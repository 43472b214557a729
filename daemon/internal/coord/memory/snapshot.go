// Package memory keeps what a daemon has seen of the store, across restarts. A store that
// later shows less has gone back in time, which is how a daemon notices a restore or a wipe.
package memory

import "maps"

// Snapshot is the memory as plain data. Its JSON form is part of the state folder's format.
type Snapshot struct {
	Fleet

	Session string            `json:"session,omitempty"` // the daemon's session, which the next process ends after a crash
	Number  *uint64           `json:"number,omitempty"`  // the machine number or shard that the daemon wrote last
	Writes  map[uint64]uint64 `json:"writes,omitempty"`  // the write count of each of the daemon's numbers
	Ceiling int64             `json:"ceiling,omitempty"` // the highest ceiling that those writes had

	Counters map[string]Counter `json:"counters,omitempty"` // by key
}

// Fleet is what is remembered of the fleet record. It is zero until the daemon has joined a fleet.
type Fleet struct {
	Identity     string `json:"identity,omitempty"`
	FleetWrites  uint64 `json:"fleet_writes,omitempty"`
	LongestTTLMS int64  `json:"longest_ttl_ms,omitempty"`
	Fence        int64  `json:"fence,omitempty"`
}

// clone returns a copy that shares no map with s, and whose maps are not nil.
func (s Snapshot) clone() Snapshot {
	writes, counters := s.Writes, s.Counters
	s.Writes, s.Counters = make(map[uint64]uint64, len(writes)), make(map[string]Counter, len(counters))
	maps.Copy(s.Writes, writes)
	maps.Copy(s.Counters, counters)
	return s
}
