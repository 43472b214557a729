package counter

import (
	"slices"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/clock"
)

// A buffer is the blocks that this daemon holds of one counter, and the callers who wait for more.
// Its methods need mu to be held, unless they say otherwise. Its times are on the monotonic clock.
type buffer struct {
	address

	mu       sync.Mutex
	blocks   []heldBlock // in rising order
	waiting  []*Waiter   // in order of arrival
	arrivals uint64      // how many waiters there have been
	policy   Policy      // zero until the record has been read
	floor    floor
	served   demand

	askedAt    time.Duration
	prefetchAt time.Duration // the earliest time to fetch a block for which nobody waits
	place      place
	overdue    bool // a caller has waited in vain, and the store has not answered since
	closed     bool // it has left the allocator
}

// A floor is the position below which an advance, an import or a recovery has passed all values.
// Positions count within one revision of the record, and revisions within one generation of the store.
type floor struct{ generation, revision, position uint64 }

type heldBlock struct {
	first, count uint64
	record       Record

	// These are as they were when the write that took the block was sent.
	wall              time.Time
	mono              time.Duration
	jumps, generation uint64

	// For a scope: its family, and the version that the family then had.
	family        *familyVersion
	familyVersion uint64
}

func newHeldBlock(first, count uint64, r Record, takenAt clock.Instant, generation uint64) heldBlock {
	return heldBlock{first: first, count: count, record: r, wall: takenAt.Wall, mono: takenAt.Mono, jumps: takenAt.Jumps, generation: generation}
}

// age goes by both clocks, since a suspend stops the monotonic clock, and a step back fools the wall clock.
func (h *heldBlock) age(now moment) time.Duration { return max(now.Mono-h.mono, now.Wall.Sub(h.wall)) }

// ended reports whether a block must never be served again.
func (h *heldBlock) ended(now moment, hold time.Duration) bool {
	switch {
	//safeguard:blocks-end-with-their-generation
	case h.generation != now.generation:
		return true // The store went back, and may have granted the block again.
	//safeguard:blocks-end-at-a-jump
	case h.jumps != now.Jumps:
		return true // A virtual machine that was reverted or cloned may have served the block already.
	//safeguard:scopes-follow-their-family
	case h.family != nil && h.familyVersion < h.family.Load():
		return true
	}
	return hold > 0 && h.age(now) >= hold
}

// dropEnded drops the blocks that have ended, which are always the oldest.
func (b *buffer) dropEnded(now moment) {
	for len(b.blocks) > 0 && b.blocks[0].ended(now, b.policy.Hold) {
		b.blocks = slices.Delete(b.blocks, 0, 1)
	}
}

// inHand returns how many positions the buffer can serve.
func (b *buffer) inHand(now moment) (positions uint64) {
	b.dropEnded(now)
	for i := range b.blocks {
		positions += b.blocks[i].count
	}
	return positions
}

// take serves up to count positions from the oldest block that may still be used.
func (b *buffer) take(count uint64, now moment) Block {
	b.dropEnded(now)
	if len(b.blocks) == 0 || now.paused {
		return Block{}
	}
	oldest := &b.blocks[0]
	block := Block{First: oldest.first, Count: min(count, oldest.count), Record: oldest.record, Time: now.Wall}
	oldest.first, oldest.count = oldest.first+block.Count, oldest.count-block.Count
	if oldest.count == 0 {
		b.blocks = slices.Delete(b.blocks, 0, 1)
	}
	b.served.add(block.Count, now.Mono, b.policy.window())
	return block
}

// wants returns how many positions to take from the store now, which is 0 if no block is due.
func (b *buffer) wants(now moment) uint64 {
	var awaited uint64
	for _, waiter := range b.waiting {
		awaited += waiter.count
	}
	if awaited == 0 && (b.policy == Policy{} || now.Mono < b.prefetchAt && !b.overdue) {
		return 0
	}
	recent, _ := b.served.recent(now.Mono, b.policy.window())
	return b.policy.nextBlock(b.inHand(now), recent, awaited)
}

// needsTurn reports whether the store should be called for the buffer. The callers of an overdue one do not
// wait while the store fails, so it has to find out by itself when the store is back.
func (b *buffer) needsTurn(now moment) bool {
	b.overdue = b.overdue && now.Mono-b.askedAt <= recently
	return b.overdue || b.wants(now) > 0
}

// raiseFloor discards the positions in hand that lie below f, or that date from an earlier revision. It takes mu itself.
func (b *buffer) raiseFloor(f floor) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if slices.Compare([]uint64{f.generation, f.revision, f.position}, []uint64{b.floor.generation, b.floor.revision, b.floor.position}) > 0 {
		b.floor = f
	}
	b.dropBelowFloor()
}

func (b *buffer) dropBelowFloor() {
	b.blocks = slices.DeleteFunc(b.blocks, func(h heldBlock) bool {
		return h.record.Common().Revision < b.floor.revision || h.first+h.count <= b.floor.position
	})
	if len(b.blocks) > 0 && b.blocks[0].first < b.floor.position {
		oldest := &b.blocks[0]
		oldest.first, oldest.count = b.floor.position, oldest.first+oldest.count-b.floor.position
	}
}

// serve gives positions to those among the first arrivals who are still waiting, in order, for as long as it has any.
func (b *buffer) serve(arrivals uint64, now moment) {
	b.answer(arrivals, func(w *Waiter) (Block, error) { return b.take(w.count, now), nil })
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
		b.waiting[0], b.waiting = nil, b.waiting[1:]
	}
	if len(b.waiting) == 0 {
		b.waiting = nil
	}
}
