package counter

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol"
)

const (
	// horizon is how long a block sized by demand should last. The next is
	// fetched with half of it left, which outlasts a Consul election.
	horizon   = time.Minute
	maxGrowth = 4 // from one block to the next, so that a short burst wastes little

	firstRetry   = 20 * time.Millisecond
	longestRetry = 500 * time.Millisecond
	rivalMemory  = 5 * time.Second // for how long a lost race makes a daemon take turns
)

// A refill is the one task that takes blocks for an account, for as long as it wants more.
type refill struct {
	*Bank
	account *account

	// These describe the attempt in flight.
	sent    clock.Instant
	fence   int64
	count   uint64
	tickets []*Ticket // who was waiting when the last call to the store was sent
}

func (r *refill) run(ctx context.Context) {
	a := r.account
	retry := firstRetry
	for r.proceed(ctx) {
		start := r.Clock.Now().Mono
		r.count = 0
		written, err := r.attempt(ctx, a.address, r.reserve)
		now := r.Clock.Now()
		took := now.Mono - start
		switch {
		case err == nil:
			retry = firstRetry
			if rivals := r.deposit(written, now); rivals {
				// A winner that goes again at once would keep winning, so it leaves the others a turn.
				r.config.Sleep(ctx, min(took+r.jitter(took), 2*longestRetry))
			}
		case errors.Is(err, store.ErrConflict):
			a.mu.Lock()
			a.rivalsUntil = now.Mono + rivalMemory
			a.mu.Unlock()
			r.config.Sleep(ctx, r.jitter(min(took/4, longestRetry)))
		case !r.refuse(err, now):
			r.config.Sleep(ctx, retry/2+r.jitter(retry/2))
			retry = min(2*retry, longestRetry)
		}
	}
}

// proceed reports whether to make another attempt, and otherwise ends the refill.
func (r *refill) proceed(ctx context.Context) bool {
	a := r.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if ctx.Err() == nil && a.wantsMore(r.Clock.Now()) {
		r.tickets = slices.Clone(a.waiting)
		return true
	}
	a.refilling = false
	if a.policy == (Policy{}) {
		a.closed = true
		r.mu.Lock()
		delete(r.accounts, a.address)
		r.probes--
		r.mu.Unlock()
	}
	return false
}

// reserve is the Change that takes a block.
func (r *refill) reserve(current Record, view fleet.View) (Record, error) {
	a := r.account
	if err := Usable(a.kind, a.name, current, view); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.policy == (Policy{}) {
		r.mu.Lock()
		r.probes--
		r.mu.Unlock()
	}
	a.policy, a.failure, r.sent, r.fence = current.Policy(), nil, r.Clock.Now(), view.Fleet.Fence
	if !a.wantsMore(r.sent) {
		return nil, nil
	}
	var demand uint64
	for _, ticket := range a.waiting {
		demand += ticket.count
	}
	var err error
	r.count, err = current.Reserve(a.blockSize(demand, r.sent), demand > 0, r.sent.Wall)
	if reason, ok := errors.AsType[ExhaustedError](err); ok {
		return nil, protocol.Errorf(protocol.Exhausted, "the %s %s", a, reason)
	} else if err != nil {
		return nil, err
	}
	r.tickets = slices.Clone(a.waiting)
	return current, nil
}

// blockSize returns how much one write should take when callers are waiting for demand.
func (a *account) blockSize(demand uint64, now clock.Instant) uint64 {
	p := a.policy
	if p.Block > 0 {
		return max(demand+p.Block-1, p.Block) / p.Block * p.Block
	}
	lasting := horizon
	if p.Hold > 0 {
		lasting = min(lasting, p.Hold/4)
	}
	expected := float64(a.served) * float64(lasting) / float64(max(now.Mono-a.filledAt, 1))
	size := uint64(min(expected, float64(a.size*maxGrowth)))
	return max(min(max(size, p.Least), p.Most), demand, 1)
}

// deposit hands out the block that a confirmed write took, and reports whether other daemons want the counter too.
func (r *refill) deposit(written Record, now clock.Instant) (rivals bool) {
	a := r.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if r.count == 0 {
		return false
	}
	a.blocks = append(a.blocks, held{Block{First: written.Count().Next - r.count, Count: r.count, Record: written}, r.sent, r.fence})
	a.size, a.served, a.filledAt = r.count, 0, now.Mono
	if a.policy.Block > 0 {
		a.size = min(a.size, a.policy.Block)
	}
	a.trim()
	share := func(t *Ticket) (Block, error) { return a.take(t.count, now, r.Fence()), nil }
	if a.policy.Strict() {
		// Whoever came after the write was sent may know a later value, so gets nothing of this block.
		a.finish(r.tickets, share)
		a.blocks = nil
	} else {
		a.finish(a.waiting, share)
	}
	return now.Mono < a.rivalsUntil
}

// finish ends the wait of those of tickets, the start of an earlier copy of the queue,
// who are still waiting, for as long as outcome has a block or an error for them.
func (a *account) finish(tickets []*Ticket, outcome func(*Ticket) (Block, error)) {
	for _, ticket := range tickets {
		if len(a.waiting) == 0 || a.waiting[0] != ticket {
			continue // it has given up
		}
		block, err := outcome(ticket)
		if block.Count == 0 && err == nil {
			return
		}
		ticket.finish(block, err)
		a.waiting = a.waiting[1:]
	}
}

// refuse passes err on to the waiting if another attempt would not mend it, and reports whether it did.
func (r *refill) refuse(err error, now clock.Instant) bool {
	a := r.account
	a.mu.Lock()
	defer a.mu.Unlock()
	a.prefetchAt = now.Mono + time.Second
	_, lasting := errors.AsType[*protocol.Error](err)
	if lasting = lasting || errors.Is(err, record.ErrUnreadable) || errors.Is(err, store.ErrDenied); !lasting {
		a.failure = err
		return false
	}
	// Whoever came after the read may know that the counter has since been created or recovered.
	a.finish(r.tickets, func(*Ticket) (Block, error) { return Block{}, err })
	return true
}
