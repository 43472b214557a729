package counter

import (
	"context"
	"errors"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// errLostRace says that a grant should be tried again at once.
var errLostRace = errors.New("another write came first")

// A request is one buffer's part in a grant.
type request struct {
	*buffer
	// The outcome concerns only the callers who were already waiting when the store was last called. One who came later may
	// know more than the store's answer does: that the counter has since been created, or that a later value is already out.
	concerns uint64
	known    floor // what the buffer knew before the read

	block   heldBlock // empty if none is needed after all
	refusal error
}

// grant reads the counters of a turn, moves each past a block, writes them back in one transaction,
// and answers their callers. It returns only errors that may pass, after which the callers go on waiting.
func (a *Allocator) grant(ctx context.Context, turn []*buffer, rivals *rivalry) error {
	requests, counters := make([]request, len(turn)), make([]address, len(turn))
	for i, b := range turn {
		b.mu.Lock()
		requests[i], counters[i] = request{buffer: b, concerns: b.arrivals, known: b.floor}, b.address
		b.mu.Unlock()
	}
	if turn[0].kind.Parent != nil {
		counters = append(counters, turn[0].group())
	}
	loaded, err := a.loadAll(ctx, counters)
	if err == nil {
		err = loaded.view.Refusal()
	}
	if err == nil {
		rivals.observe(loaded.view.Entries, a.config.Clock.Now().Mono)
		writes := a.reserveAll(requests, loaded)
		if err = a.writeAll(ctx, loaded.view, writes); errors.Is(err, store.ErrConflict) {
			for _, s := range writes {
				rivals.lost = append(rivals.lost, s.entry)
			}
			return errLostRace
		}
	}
	if err != nil && !isLasting(err) {
		return err
	}
	for _, r := range requests {
		if err != nil {
			r.refusal = err
		}
		a.deliver(r)
	}
	return nil
}

// reserveAll gives each request a block or a refusal, and returns the records that have to be stored before the blocks may be used.
func (a *Allocator) reserveAll(requests []request, loaded batch) (writes []slot) {
	scopesStart := false
	for i := range requests {
		r, s := &requests[i], loaded.slots[i]
		if r.kind.Parent == nil {
			r.refusal = a.reserveCounter(r, s, loaded)
		} else {
			var starts bool
			starts, r.refusal = a.reserveScope(r, s, loaded)
			scopesStart = scopesStart || starts
		}
		if r.block.count > 0 {
			s.record = r.block.record
			writes = append(writes, s)
		}
	}
	if scopesStart {
		// The family comes first, so that the guard remembers a scope as the last write. The daemon remembers the family anyway.
		return slices.Insert(writes, 0, loaded.slots[len(requests)])
	}
	return writes
}

func (a *Allocator) reserveCounter(r *request, s slot, loaded batch) error {
	if s.damage != nil {
		return s.damage
	}
	if err := Usable(s.kind, s.name, s.record, loaded.view); err != nil {
		return err
	}
	if s.record.Common().Scopes != nil {
		return protocol.Errorf(protocol.BadRequest, "the %s has scopes; say which one to draw from", s.address)
	}
	return a.reserve(r, s.record, loaded.view.Generation, false)
}

// reserveScope also counts a scope in its family if it starts, and reports whether it does.
func (a *Allocator) reserveScope(r *request, s slot, loaded batch) (starts bool, err error) {
	read, err := readScope(s, loaded.slots[len(loaded.slots)-1], loaded.view)
	if err == nil {
		err = read.usable()
	}
	if err != nil {
		return false, err
	}
	if r.known.generation == loaded.view.Generation && read.member.Common().Revision < r.known.revision {
		return false, errBlocked(s.kind, s.name) // The guard would notice this of any other counter, but it does not remember scopes.
	}
	if err := a.reserve(r, read.member, loaded.view.Generation, !read.inUse); err != nil || r.block.count == 0 {
		return false, err
	}
	r.block.family, r.block.familyVersion = a.versionOfFamily(s.group()), versionOf(read.family)
	if !read.inUse {
		read.family.Common().Scopes.Count++
	}
	return !read.inUse, nil
}

// reserve moves current past the block that the buffer wants. An unused scope starts only for
// a caller who is waiting, since fetching ahead must not bring back one that was deleted.
func (a *Allocator) reserve(r *request, current Record, generation uint64, unused bool) error {
	r.mu.Lock()
	now := a.now()
	r.policy = current.Policy()
	size, urgent, arrivals, floor := r.wants(now), len(r.waiting) > 0, r.arrivals, r.floor
	r.mu.Unlock()
	if unused && !urgent {
		r.concerns = 0
		return NotFound(r.kind, r.name)
	}
	if size == 0 {
		return nil
	}
	// The floor may stem from a history of the pool that was lost, and that counted higher at a shorter length.
	current.Renumber(floor.position)
	count, err := current.Reserve(size, urgent, now.Wall)
	if reason, ok := errors.AsType[ExhaustedError](err); ok {
		return protocol.Errorf(protocol.Exhausted, "the %s %s", r.address, reason)
	}
	if err == nil {
		current.Common().Pace.Note(count, now.Wall)
		r.block, r.concerns = newHeldBlock(current.Common().Next-count, count, current, now.Instant, generation), arrivals
	}
	return err
}

// deliver passes the outcome of a grant on to a buffer and its callers.
func (a *Allocator) deliver(r request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := a.now()
	r.overdue = false
	if r.refusal != nil {
		r.prefetchAt = now.Mono + time.Second
		r.answer(r.concerns, func(*Waiter) (Block, error) { return Block{}, r.refusal })
		return
	}
	if r.block.count == 0 {
		return
	}
	a.noteSuccess(r.address)
	r.blocks = append(r.blocks, r.block)
	r.dropBelowFloor()
	if r.policy.Strict() {
		r.serve(r.concerns, now)
		r.blocks = nil
	} else {
		r.serve(r.arrivals, now)
	}
}

// isLasting reports whether another attempt would end in the same error.
func isLasting(err error) bool {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal.Status != protocol.Store
	}
	return errors.Is(err, record.ErrUnreadable) || errors.Is(err, store.ErrDenied)
}
