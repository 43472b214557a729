package stateless

import (
	"encoding/binary"
	"sync"
)

const (
	uuidSize = 16

	// A version 7 UUID is milliseconds:48, version:4, counter:12, variant:2, counter:30, random:32,
	// which is RFC 9562's "fixed bit-length dedicated counter" at its widest.
	uuid7CounterBits = 42
	uuid7LowBits     = 30
	uuid7RandomSize  = 4
)

type uuid7State struct {
	mutex   sync.Mutex
	unixMS  int64
	counter uint64 // the first that is unused in unixMS
}

// AppendUUID4 appends count random UUIDs of 16 bytes each.
func (s *Source) AppendUUID4(dst []byte, count int) []byte {
	dst, added := extend(dst, count*uuidSize)
	randomize(added)
	for ; len(added) > 0; added = added[uuidSize:] {
		added[6] = added[6]&0x0F | 0x40
		added[8] = added[8]&0x3F | 0x80
	}
	return dst
}

// AppendUUID7 appends count time-ordered UUIDs of 16 bytes each, all above those of earlier calls.
func (s *Source) AppendUUID7(dst []byte, count int) []byte {
	if count == 0 {
		return dst
	}
	dst, added := extend(dst, count*uuidSize)
	// To avoid a second buffer, the random bytes are read into the end of the output. The loop uses each of them
	// before a UUID overwrites it.
	random := added[len(added)-count*uuid7RandomSize-8:]
	randomize(random)
	unixMS, counter := s.uuid7.reserve(s.now().UnixMilli(), binary.BigEndian.Uint64(random), uint64(count))
	for random = random[8:]; len(added) > 0; added, random = added[uuidSize:], random[uuid7RandomSize:] {
		tail := uint64(binary.BigEndian.Uint32(random))
		binary.BigEndian.PutUint64(added, uint64(unixMS)<<16|0x7000|counter>>uuid7LowBits)
		binary.BigEndian.PutUint64(added[8:], 1<<63|counter&(1<<uuid7LowBits-1)<<32|tail)
		counter++
	}
	return dst
}

// reserve takes count consecutive counters. While the clock is behind, it counts on in the last millisecond used.
func (u *uuid7State) reserve(nowMS int64, random, count uint64) (unixMS int64, first uint64) {
	u.mutex.Lock()
	defer u.mutex.Unlock()
	if nowMS > u.unixMS || u.counter+count > 1<<uuid7CounterBits {
		// The top bit starts clear, so that at least half of the counter's range is left.
		u.unixMS, u.counter = max(nowMS, u.unixMS+1), random>>(64-uuid7CounterBits+1)
	}
	first = u.counter
	u.counter += count
	return u.unixMS, first
}
