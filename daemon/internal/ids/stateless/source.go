// Package stateless makes the values that need neither a lease nor the store: UUIDs, ObjectIDs and tokens.
package stateless

import (
	"crypto/rand"
	"encoding/binary"
	"slices"
	"time"
)

// Source makes values in batches. It is safe for concurrent use.
type Source struct {
	now       func() time.Time
	uuid7     uuid7State
	objectIDs objectIDState
}

// New returns a Source that takes the time from now, which may step in either direction.
func New(now func() time.Time) *Source {
	s := &Source{now: now}
	var seed [8]byte
	rand.Read(seed[:])
	random := binary.BigEndian.Uint64(seed[:])
	s.objectIDs.process, s.objectIDs.counter = random>>objectIDCounterBits, random&objectIDCounterMask
	return s
}

// extend lengthens dst by size bytes, and returns it and the part that was added.
func extend(dst []byte, size int) (whole, added []byte) {
	whole = slices.Grow(dst, size)[:len(dst)+size]
	return whole, whole[len(dst):]
}
