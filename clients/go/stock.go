package idgen

import (
	"sync"
	"time"

	"example.com/idgen/protocol"
)

// restLength is how long a client relies on its lane alone after the daemon has failed a quick attempt.
const restLength = 100 * time.Millisecond

// stock is the IDs that a client can hand out without a round trip. Its lock is never held while waiting.
type stock struct {
	mu        sync.Mutex
	maxAge    time.Duration // 0 or less if nothing is kept
	last      uint64        // the highest ID received, or drawn from the lane
	backMS    uint64        // how far the lane looks back: 0 until it has first run out
	restUntil time.Duration // in uptime
	batch     batch
	lane      lane
	socket    string
}

func (s *stock) configure(socket string, maxAge time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.socket, s.maxAge, s.lane.tolerance = socket, maxAge, max(maxAge, smallestStep)
}

// popOrSize hands out a prefetched ID, or else says how many to fetch.
func (s *stock) popOrSize() (id uint64, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch.has(uptime(), s.maxAge) {
		return s.batch.advance(), 0
	}
	return 0, s.batch.nextSize(s.maxAge)
}

// refill hands out the first of runs, and keeps the rest unless the lane has overtaken them.
func (s *stock) refill(runs []protocol.Run, asked int) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := s.batch.refill(runs, asked)
	s.restUntil = 0
	if id <= s.last {
		s.batch.drop()
	}
	s.last = max(s.last, runs[len(runs)-1].Last())
	return id
}

// skipPast notes that a call other than Next has received id.
func (s *stock) skipPast(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch.drop()
	s.last = max(s.last, id)
}

func (s *stock) highest() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last
}

// rest follows a quick attempt that began at some uptime and failed. If a batch has arrived
// since, the attempt was only slow to get its turn, and says nothing against the daemon.
func (s *stock) rest(began time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch.arrived < began {
		s.restUntil = uptime() + restLength
	}
}

// forgetHighest lets IDs start lower. The lane must go too, since only last keeps its IDs from coming again.
func (s *stock) forgetHighest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch.drop()
	s.lane.giveUp(s.last)
	s.last = 0
}

// empty drops the prefetched IDs and returns the lane.
func (s *stock) empty() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batch.drop()
	s.lane.giveUp(s.last)
	s.lane = lane{tolerance: s.lane.tolerance}
}
