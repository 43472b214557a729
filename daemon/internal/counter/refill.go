package counter

import (
	"context"
	"errors"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

const (
	firstRetry     = 20 * time.Millisecond
	longestRetry   = 500 * time.Millisecond
	contentionLife = 5 * time.Second // for how long a lost race makes a daemon take turns with others

	// longestTurn bounds a fetch and the pause after it, so that a fetch which a hung disk has held up is not followed
	// by as long a pause. A caller who came meanwhile would run out of time.
	longestTurn = 750 * time.Millisecond
)

// A fetch is the outcome of one attempt to take a block from the store.
//
// It concerns only the callers who were already waiting when the attempt last called the store. One who came later may
// know more than the store's answer does: that the counter has since been created, or that a later value is already out.
type fetch struct {
	block    heldBlock // empty if none was needed after all, or on an error
	arrivals uint64    // how many callers had arrived at that last call
	err      error
}

// refill is the one task that fetches blocks for a buffer. It runs for as long as the buffer wants more.
func (a *Allocator) refill(ctx context.Context, b *buffer) {
	a.evictIdleScopes()
	scheduler, retry := a.config.Scheduler, firstRetry
	for {
		arrivals, wanted := a.keepRefilling(ctx, b)
		if !wanted {
			return
		}
		start := a.config.Clock.Now()
		fetched := a.fetch(ctx, b, arrivals)
		now := a.config.Clock.Now()
		took := now.Mono - start.Mono

		var pause time.Duration
		switch {
		case fetched.err == nil:
			retry = firstRetry
			if contended := b.deliver(fetched, now, a.config.Guard.Standing().Generation); contended {
				// A winner that goes again at once would keep winning, so it leaves the other daemons a turn.
				pause = min(took+schedule.UpTo(scheduler, took), max(longestTurn-took, 0))
			}
		case errors.Is(fetched.err, store.ErrConflict):
			b.noteContention(now)
			pause = schedule.UpTo(scheduler, min(took/4, longestRetry))
		case isLasting(fetched.err):
			b.refuse(fetched, now)
		default:
			b.noteFailure(fetched.err, now)
			pause = retry/2 + schedule.UpTo(scheduler, retry/2)
			retry = min(2*retry, longestRetry)
		}
		schedule.Sleep(ctx, scheduler, pause)
	}
}

// keepRefilling reports whether to fetch again, and how many callers have arrived so far. Otherwise it ends the refill.
func (a *Allocator) keepRefilling(ctx context.Context, b *buffer) (arrivals uint64, wanted bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if ctx.Err() == nil && b.wantsMore(a.config.Clock.Now()) {
		return b.arrivals, true
	}
	b.refilling = false
	if b.policy == (Policy{}) {
		b.closed = true
		a.endLookup(b)
	}
	return 0, false
}

// fetch reads the counter, moves it past a block, and writes it back. By now, arrivals callers have arrived.
func (a *Allocator) fetch(ctx context.Context, b *buffer, arrivals uint64) fetch {
	if b.kind.Parent != nil {
		return a.fetchScope(ctx, b, arrivals)
	}
	current, view, err := a.load(ctx, b.address)
	if err == nil {
		err = Usable(b.kind, b.name, current, view)
	}
	if err == nil && current.Common().Scopes != nil {
		err = protocol.Errorf(protocol.BadRequest, "the %s has scopes; say which one to draw from", b)
	}
	if err != nil {
		return fetch{arrivals: arrivals, err: err}
	}
	return a.reserve(b, current, view, arrivals, func() error { return a.write(ctx, b.address, view, current) })
}

// reserve moves current, which was read with view, past a block for b, and calls write to store it.
func (a *Allocator) reserve(b *buffer, current Record, view restore.View, arrivals uint64, write func() error) fetch {
	now := a.config.Clock.Now()
	size, urgent, arrivalsAtWrite := a.planBlock(b, current.Policy(), now)
	if size == 0 {
		return fetch{}
	}
	// The floor may stem from a history of the pool that was lost, and that counted higher at a shorter length.
	current.Renumber(b.currentFloor())
	count, err := current.Reserve(size, urgent, now.Wall)
	if reason, ok := errors.AsType[ExhaustedError](err); ok {
		err = protocol.Errorf(protocol.Exhausted, "the %s %s", b, reason)
	}
	if err != nil {
		return fetch{arrivals: arrivals, err: err}
	}
	if err := write(); err != nil {
		return fetch{arrivals: arrivalsAtWrite, err: err}
	}
	block := Block{First: current.Common().Next - count, Count: count, Record: current}
	return fetch{block: heldBlock{Block: block, takenAt: now, generation: view.Generation}, arrivals: arrivalsAtWrite}
}

// planBlock gives the buffer the policy of its record. It returns the size of the block to take, which
// is 0 if none is needed any more, whether a caller is waiting for it, and how many callers have arrived.
func (a *Allocator) planBlock(b *buffer, policy Policy, now clock.Instant) (size uint64, urgent bool, arrivals uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.policy == (Policy{}) {
		a.endLookup(b)
		a.queueForEviction(b)
	}
	b.policy, b.failure = policy, nil
	if !b.wantsMore(now) {
		return 0, false, b.arrivals
	}
	return b.nextSize(now), len(b.waiting) > 0, b.arrivals
}

// isLasting reports whether another attempt would end in the same error.
func isLasting(err error) bool {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal.Status != protocol.Store
	}
	return errors.Is(err, record.ErrUnreadable) || errors.Is(err, store.ErrDenied)
}

// The methods below apply the outcome of a fetch to its buffer. Each takes mu itself.

// deliver adds a fetched block and serves the waiting callers from it. It reports whether other daemons want the counter too.
func (b *buffer) deliver(fetched fetch, now clock.Instant, generation uint64) (contended bool) {
	if fetched.block.Count == 0 {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.blocks = append(b.blocks, fetched.block)
	b.lastSize, b.served, b.filledAt = fetched.block.Count, 0, now.Mono
	if b.policy.BlockSize > 0 {
		b.lastSize = min(b.lastSize, b.policy.BlockSize)
	}
	b.dropBelowFloor()
	serve := func(w *Waiter) (Block, error) { return b.take(w.count, now, generation), nil }
	if b.policy.Strict() {
		b.answer(fetched.arrivals, serve)
		b.blocks = nil
	} else {
		b.answer(b.arrivals, serve)
	}
	return now.Mono < b.contendedUntil
}

// refuse passes a lasting error on to the callers whom it concerns.
func (b *buffer) refuse(fetched fetch, now clock.Instant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.prefetchAt = now.Mono + time.Second
	b.answer(fetched.arrivals, func(*Waiter) (Block, error) { return Block{}, fetched.err })
}

// noteFailure keeps a passing error for the callers who run out of time.
func (b *buffer) noteFailure(err error, now clock.Instant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.prefetchAt, b.failure = now.Mono+time.Second, err
}

func (b *buffer) noteContention(now clock.Instant) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.contendedUntil = now.Mono + contentionLife
}
