// Package stateless makes the values that need neither a lease nor the store: UUIDs, ObjectIDs and tokens.
// The daemon and the Go client share it.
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
	randomize(seed[:])
	random := binary.BigEndian.Uint64(seed[:])
	s.objectIDs.process, s.objectIDs.counter = random>>objectIDCounterBits, random&objectIDCounterMask
	return s
}

// randomize fills buffer from the system's secure generator. Only before Go 1.24 can that return an error.
func randomize(buffer []byte) {
	if _, err := rand.Read(buffer); err != nil {
		panic(err)
	}
}

// extend lengthens dst by size bytes, and returns it and the part that was added.
func extend(dst []byte, size int) (whole, added []byte) {
	whole = slices.Grow(dst, size)[:len(dst)+size]
	return whole, whole[len(dst):]
}
