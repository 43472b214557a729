package counter

import (
	"cmp"
	"slices"
	"time"
)

// evict bounds the daemon's memory. If it has too many buffers of a kind, it closes the tenth that has been of least use.
// Such a counter has a gap where the rest of its blocks were, and its next request waits for the store.
func (a *Allocator) evict(kind *Kind) {
	a.mu.RLock()
	tooMany := a.held[kind] > kind.MostHeld
	a.mu.RUnlock()
	if !tooMany {
		return
	}
	type candidate struct {
		*buffer
		recent  uint64
		askedAt time.Duration
	}
	var idle []candidate
	now := a.now()
	a.eachBuffer(func(b *buffer) {
		if b.kind == kind && b.place == notInLine {
			recent, _ := b.served.recent(now.Mono, b.policy.window())
			idle = append(idle, candidate{b, recent, b.askedAt})
		}
	})
	slices.SortFunc(idle, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(x.recent, y.recent), cmp.Compare(x.askedAt, y.askedAt), cmp.Compare(x.name, y.name))
	})
	for _, c := range idle[:max(len(idle)-kind.MostHeld*9/10, 0)] {
		c.mu.Lock()
		a.closeIfIdle(c.buffer)
		c.mu.Unlock()
	}
}

// sweep frees what is no longer in use, such as the buffers of deleted counters.
func (a *Allocator) sweep() {
	now := a.now()
	a.eachBuffer(func(b *buffer) {
		if now.Mono-b.askedAt > recently && b.inHand(now) == 0 {
			a.closeIfIdle(b)
		}
	})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listings = slices.DeleteFunc(a.listings, func(l listing) bool { return now.Mono-l.usedAt > recently })
	for at, f := range a.failures {
		if now.Mono-f.at > recently {
			delete(a.failures, at)
		}
	}
}
