package counter

// mostScopesHeld bounds the scopes of which a daemon holds blocks, and with that its memory. A scope that loses
// its buffer has a gap where the rest of its block was, and its next request waits for the store.
const mostScopesHeld = 25_000

// queueForEviction lets a scope's buffer be evicted in its turn. Other counters keep theirs.
func (a *Allocator) queueForEviction(b *buffer) {
	if b.kind.Parent == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.evictable = append(a.evictable, b)
}

// evictIdleScopes closes buffers while there are too many. One that was used since its last turn goes to the back of the queue.
func (a *Allocator) evictIdleScopes() {
	const mostTurns = 64 // bounds the work of one call
	for range mostTurns {
		b := a.nextToEvict()
		if b == nil {
			return
		}
		if !a.closeIfIdle(b) {
			a.queueForEviction(b)
		}
	}
}

func (a *Allocator) nextToEvict() *buffer {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.evictable) <= a.mostScopes {
		return nil
	}
	b := a.evictable[0]
	a.evictable[0], a.evictable = nil, a.evictable[1:]
	return b
}

func (a *Allocator) closeIfIdle(b *buffer) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.used || b.refilling || len(b.waiting) > 0 {
		b.used = false
		return false
	}
	b.closed = true
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.buffers, b.address)
	return true
}
