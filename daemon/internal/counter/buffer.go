package counter

import (
	"slices"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/protocol"
)

const (
	// horizon is how long a block that is sized by demand should last. The next
	// one is fetched with half of that left, which outlasts a Consul election.
	horizon   = time.Minute
	maxGrowth = 4 // from one block to the next, so that a short burst wastes little
)

// A buffer is the blocks that this daemon holds of one counter, and the callers who wait for more.
// Its methods need mu to be held, unless they say otherwise.
type buffer struct {
	address

	mu        sync.Mutex
	blocks    []heldBlock // in rising order
	waiting   []*Waiter   // in order of arrival
	arrivals  uint64      // how many waiters there have been
	refilling bool
	used      bool   // whether it was asked again since its last turn for eviction
	closed    bool   // it has left the allocator, because its record could not be read or it was evicted
	policy    Policy // zero until the record has been read
	floor     uint64 // an advance, an import or a recovery has passed the positions below it
	revision  uint64 // the latest of the record; floor counts in its positions
	failure   error  // of the last attempt to refill

	// These size the next block and time its fetching. The times are on the monotonic clock.
	lastSize       uint64
	served         uint64 // since the last block came
	filledAt       time.Duration
	prefetchAt     time.Duration // the earliest time to fetch a block for which nobody waits
	contendedUntil time.Duration // until then, other daemons are taken to want this counter too
}

type heldBlock struct {
	Block
	takenAt    clock.Instant // when the write that took it was sent
	generation uint64        // of the guard's standing at that time

	// For a scope: its family, and the version that the family then had.
	family        *familyState
	familyVersion uint64
}

// usable is false for a block from before a rollback, since the store may have granted it again. It is also false for one
// that was held too long by either clock: a suspend stops the monotonic clock, and a step back fools the wall clock.
// A scope's block ends with any change to its family.
func (h *heldBlock) usable(now clock.Instant, hold time.Duration, generation uint64) bool {
	//safeguard:scopes-follow-their-family
	if h.family != nil && h.familyVersion < h.family.version.Load() {
		return false
	}
	//safeguard:blocks-end-at-a-jump
	if h.takenAt.Jumps != now.Jumps {
		return false
	}
	return h.generation == generation && (hold == 0 || now.Mono-h.takenAt.Mono < hold && now.Wall.Sub(h.takenAt.Wall) < hold)
}

// take serves up to count positions from the oldest block that may still be used.
func (b *buffer) take(count uint64, now clock.Instant, generation uint64) Block {
	for len(b.blocks) > 0 && !b.blocks[0].usable(now, b.policy.Hold, generation) {
		b.blocks = b.blocks[1:]
	}
	if len(b.blocks) == 0 {
		return Block{}
	}
	oldest := &b.blocks[0]
	block := Block{First: oldest.First, Count: min(count, oldest.Count), Record: oldest.Record, Time: now.Wall}
	oldest.First, oldest.Count = oldest.First+block.Count, oldest.Count-block.Count
	if oldest.Count == 0 {
		b.blocks = b.blocks[1:]
	}
	b.served += block.Count
	return block
}

// wantsMore reports whether to fetch a block: for callers who wait, or because half of the last one is gone.
func (b *buffer) wantsMore(now clock.Instant) bool {
	if len(b.waiting) > 0 {
		return true
	}
	var inHand uint64
	for _, block := range b.blocks {
		inHand += block.Count
	}
	return b.lastSize > 0 && !b.policy.Strict() && now.Mono >= b.prefetchAt && inHand <= b.lastSize/2
}

// demand returns how many positions the waiting callers ask for.
func (b *buffer) demand() (positions uint64) {
	for _, waiter := range b.waiting {
		positions += waiter.count
	}
	return positions
}

// nextSize returns how many positions the next write should take.
func (b *buffer) nextSize(now clock.Instant) uint64 {
	p, demand := b.policy, b.demand()
	if p.BlockSize > 0 {
		return max(demand+p.BlockSize-1, p.BlockSize) / p.BlockSize * p.BlockSize
	}
	lasting := horizon
	if p.Hold > 0 {
		lasting = min(lasting, p.Hold/4)
	}
	expected := float64(b.served) * float64(lasting) / float64(max(now.Mono-b.filledAt, 1))
	size := uint64(min(expected, float64(b.lastSize*maxGrowth)))
	return max(min(max(size, p.Least), p.Most), demand, 1)
}

// raiseFloor discards the positions in hand that lie below floor, or that date from before a revision. It takes mu itself.
func (b *buffer) raiseFloor(revision, floor uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case revision > b.revision:
		b.revision, b.floor = revision, floor
	case revision == b.revision:
		b.floor = max(b.floor, floor)
	}
	b.dropBelowFloor()
}

// isAwaited reports whether a caller is waiting. It takes mu itself.
func (b *buffer) isAwaited() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.waiting) > 0
}

// currentFloor returns the position below which the buffer accepts nothing. It takes mu itself.
func (b *buffer) currentFloor() uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.floor
}

func (b *buffer) dropBelowFloor() {
	b.blocks = slices.DeleteFunc(b.blocks, func(h heldBlock) bool { return h.Record.Common().Revision < b.revision })
	for len(b.blocks) > 0 && b.blocks[0].First < b.floor {
		oldest := &b.blocks[0]
		if passed := b.floor - oldest.First; passed < oldest.Count {
			oldest.First, oldest.Count = b.floor, oldest.Count-passed
		} else {
			b.blocks = b.blocks[1:]
		}
	}
}

// answer ends the waits of those among the first arrivals who are still waiting, in order.
// It stops at the first waiter for whom outcome has neither positions nor an error.
func (b *buffer) answer(arrivals uint64, outcome func(*Waiter) (Block, error)) {
	for len(b.waiting) > 0 && b.waiting[0].arrival <= arrivals {
		waiter := b.waiting[0]
		block, err := outcome(waiter)
		if block.Count == 0 && err == nil {
			return
		}
		waiter.block, waiter.err = block, err
		close(waiter.done)
		b.waiting = b.waiting[1:]
	}
}

// A Waiter is a caller's place in the queue for a counter's next block.
type Waiter struct {
	buffer  *buffer
	arrival uint64 // its number among all who have waited at the buffer, from 1
	count   uint64
	done    chan struct{}
	block   Block
	err     error
}

// Done is closed once Result has positions, or an error that another try would not mend.
func (w *Waiter) Done() <-chan struct{} { return w.done }

// Result ends the wait. Before Done, it gives up the place in the queue and returns a STORE error.
func (w *Waiter) Result() (Block, error) {
	b := w.buffer
	b.mu.Lock()
	defer b.mu.Unlock()
	select {
	case <-w.done:
		return w.block, w.err
	default:
	}
	b.waiting = slices.DeleteFunc(b.waiting, func(other *Waiter) bool { return other == w })
	if b.failure != nil {
		return Block{}, protocol.Errorf(protocol.Store, "cannot take values of the %s: %v; try again when the store is back", b, b.failure)
	}
	return Block{}, protocol.Errorf(protocol.Store, "the store has not yet granted values of the %s; try again", b)
}
