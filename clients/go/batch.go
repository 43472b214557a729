package idgen

import (
	"time"

	"example.com/idgen/protocol"
)

// busyBatch is the size of batch beyond which a lane is too narrow to be of use.
const busyBatch = 8

// batch holds prefetched IDs.
type batch struct {
	runs    []protocol.Run // what is left of them, from index on
	index   int
	arrived time.Duration // in uptime
	asked   int
	used    int
}

// has reports whether an ID is left, and no older than maxAge.
func (b *batch) has(now, maxAge time.Duration) bool {
	return b.index < len(b.runs) && now-b.arrived <= maxAge
}

// advance hands out the lowest ID.
func (b *batch) advance() uint64 {
	run := &b.runs[b.index]
	id := run.First
	run.First += uint64(run.Step)
	run.Length--
	if run.Length == 0 {
		b.index++
	}
	b.used++
	return id
}

// wentQuickly reports whether a batch that has nothing left is still fresh.
func (b *batch) wentQuickly(now, maxAge time.Duration) bool {
	return len(b.runs) > 0 && now-b.arrived <= maxAge
}

// nextSize says how many IDs to ask for: twice as many if these went quickly, else as many as found a use.
func (b *batch) nextSize(maxAge time.Duration) int {
	if maxAge > 0 && b.wentQuickly(uptime(), maxAge) {
		return min(2*b.asked, protocol.MaxCount)
	}
	return max(b.used, 1)
}

// refill replaces the batch and hands out its first ID, so that the caller who
// fetched it makes progress however slow or outnumbered it is.
func (b *batch) refill(runs []protocol.Run, asked int) uint64 {
	b.runs, b.index = append(b.runs[:0], runs...), 0
	b.arrived, b.asked, b.used = uptime(), asked, 0
	return b.advance()
}

func (b *batch) drop() { b.runs, b.index = b.runs[:0], 0 }
