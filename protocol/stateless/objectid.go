package stateless

import (
	"encoding/binary"
	"sync"
)

const (
	objectIDSize        = 12
	objectIDCounterBits = 24
	objectIDCounterMask = 1<<objectIDCounterBits - 1
)

type objectIDState struct {
	mutex   sync.Mutex
	second  int64  // never goes back, since the counters of an earlier second are forgotten
	process uint64 // the 5 random bytes
	counter uint64
	used    uint64 // counters taken under this second and process
}

// AppendObjectIDs appends count BSON ObjectIDs of 12 bytes each.
func (s *Source) AppendObjectIDs(dst []byte, count int) []byte {
	dst, added := extend(dst, count*objectIDSize)
	now := s.now().Unix()
	o := &s.objectIDs
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if now > o.second {
		o.second, o.used = now, 0
	}
	for ; len(added) > 0; added = added[objectIDSize:] {
		if o.used > objectIDCounterMask {
			// Every counter of this second has been used, so the process bytes change. Adding one keeps them random as
			// seen from other hosts, and unlike a fresh random value cannot repeat one that this process has used.
			o.process, o.used = o.process+1, 0
		}
		binary.BigEndian.PutUint32(added, uint32(o.second))
		binary.BigEndian.PutUint64(added[4:], o.process<<objectIDCounterBits|o.counter&objectIDCounterMask)
		o.counter++
		o.used++
	}
	return dst
}
