package idgen

import (
	"sync"
	"time"

	"example.com/idgen/protocol"
)

// origin lets uptime read the monotonic clock alone, at half the cost of time.Now.
var origin = time.Now()

func uptime() time.Duration { return time.Since(origin) }

// batch holds prefetched IDs. Its lock is never held during I/O.
type batch struct {
	mu      sync.Mutex
	runs    []protocol.Run // what is left of them, from index on
	index   int
	arrived time.Duration // in uptime
	asked   int
	used    int
}

// pop hands out the lowest ID, unless the batch is empty or older than maxAge.
func (b *batch) pop(maxAge time.Duration) (id uint64, ok bool) {
	now := uptime()
	b.mu.Lock()
	if ok = b.index < len(b.runs) && now-b.arrived <= maxAge; ok {
		id = b.advance()
	}
	b.mu.Unlock()
	return id, ok
}

func (b *batch) advance() uint64 {
	run := &b.runs[b.index]
	id := run.First
	run.First += uint64(run.Step)
	if run.Length--; run.Length == 0 {
		b.index++
	}
	b.used++
	return id
}

// nextSize says how many IDs to ask for: twice as many if these went quickly, else as many as found a use.
func (b *batch) nextSize(maxAge time.Duration) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.runs) > 0 && maxAge > 0 && uptime()-b.arrived <= maxAge {
		return min(2*b.asked, protocol.MaxCount)
	}
	return max(b.used, 1)
}

// refill replaces the batch and hands out its first ID, so that the caller who
// fetched it makes progress however slow or outnumbered it is.
func (b *batch) refill(runs []protocol.Run, asked int) uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs, b.index = append(b.runs[:0], runs...), 0
	b.arrived, b.asked, b.used = uptime(), asked, 0
	return b.advance()
}

func (b *batch) drop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.runs, b.index = b.runs[:0], 0
}
