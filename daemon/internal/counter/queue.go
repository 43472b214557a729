package counter

import (
	"context"
	"errors"
	"time"

	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

const (
	// maxLookups bounds the calls to the store that requests for made-up names can have under way.
	maxLookups = 256

	// A queue has room for as many scopes as it has lately been able to serve within longestLine, but for these at least and at most.
	longestLine                    = 400 * time.Millisecond
	leastRoom, firstRoom, mostRoom = 64, 256, 2048

	firstRetry     = 20 * time.Millisecond
	longestRetry   = 500 * time.Millisecond
	contentionLife = 5 * time.Second // for how long a lost race makes a daemon take turns with others

	// longestTurn bounds a grant and the pause after it, so that a grant which a hung disk has held up is not followed
	// by as long a pause. A caller who came meanwhile would run out of time.
	longestTurn = 750 * time.Millisecond
)

// A queue is the buffers that want a block: the one of a sequence or pool, or those of all scopes of a family.
// It has one task, which serves as many of them with each transaction as that holds. So a family's record is written
// once for many new scopes, and a flood of them takes no more of the store than any other counter may.
// A queue exists only while it has work. Allocator.mu guards it.
type queue struct {
	address              // of the sequence, pool or family
	lookup  bool         // whether the daemon had never seen that name
	lines   [2][]*buffer // by place; they may also hold buffers that have since moved to another place
	room    int
	failure error // of the last attempt
}

// place is where a buffer stands in its queue.
type place int8

const (
	notInLine     place = iota
	fetchingAhead       // it still has values
	awaited             // callers are waiting
	beingServed
)

func (q *queue) line(p place) *[]*buffer { return &q.lines[p-fetchingAhead] }

// admit returns why a counter that has no buffer cannot be asked for now, or nil. Refusing
// the excess at once keeps the wait short enough for all others to be served in time.
func (a *Allocator) admit(at address) error {
	if err := at.kind.CheckName(at.name); err != nil {
		return err
	}
	_, known := a.config.Memory.Counter(at.group().key())
	a.mu.RLock()
	defer a.mu.RUnlock()
	q := a.queues[at.group()]
	if q == nil && !known && a.lookups >= maxLookups {
		return protocol.Errorf(protocol.Busy, "%d new names are being looked up in the store; try again", a.lookups)
	}
	//safeguard:new-scopes-are-bounded
	if q != nil && len(*q.line(awaited)) >= q.room {
		if q.failure != nil {
			return errNotGranted(at, q.failure)
		}
		return protocol.Errorf(protocol.Busy, "scopes of the %s are being asked for faster than the store can start them; try again", q.address)
	}
	return nil
}

// lastFailure returns why the store did not grant a counter's queue its last turn, or nil.
func (a *Allocator) lastFailure(at address) error {
	a.mu.RLock()
	defer a.mu.RUnlock()
	if q := a.queues[at.group()]; q != nil && q.failure != nil {
		return errNotGranted(at, q.failure)
	}
	return nil
}

func errNotGranted(at address, failure error) error {
	if refusal, ok := errors.AsType[*protocol.Error](failure); ok {
		return protocol.Errorf(protocol.Store, "cannot take values of the %s: %s", at, refusal.Message)
	}
	return protocol.Errorf(protocol.Store, "cannot take values of the %s: %v; try again when the store is back", at, failure)
}

// enqueue gives a buffer the place that it is due, unless it has that or a better one. It needs b.mu to be held.
func (a *Allocator) enqueue(b *buffer, now moment) {
	due := awaited
	if len(b.waiting) == 0 {
		due = fetchingAhead
	}
	if b.place >= due || !b.needsTurn(now) {
		return
	}
	b.place = due
	_, known := a.config.Memory.Counter(b.group().key())
	a.mu.Lock()
	defer a.mu.Unlock()
	q := a.queues[b.group()]
	if q == nil {
		q = &queue{address: b.group(), lookup: !known, room: firstRoom}
		a.queues[q.address] = q
		if q.lookup {
			a.lookups++
		}
		a.config.Scheduler.Go("refill", func() { a.refill(a.lifetime, q) })
	}
	*q.line(due) = append(*q.line(due), b)
}

// refill is the task of a queue.
func (a *Allocator) refill(ctx context.Context, q *queue) {
	scheduler := a.config.Scheduler
	scheduler.Wait(ctx, schedule.Forever, a.resuming.done)
	var (
		turn      []*buffer
		rivals    rivalry
		retry     = firstRetry
		grantedAt = a.config.Clock.Now().Mono
	)
	for ctx.Err() == nil {
		if turn = a.fill(turn, q); len(turn) == 0 {
			if a.endIfEmpty(q) {
				return
			}
			continue
		}
		start := a.config.Clock.Now().Mono
		err := a.grant(ctx, turn, &rivals)
		now := a.config.Clock.Now().Mono
		took := now - start
		if errors.Is(err, errLostRace) {
			schedule.Sleep(ctx, scheduler, schedule.UpTo(scheduler, min(took/4, longestRetry)))
			continue
		}
		a.noteAttempt(q, err, now-grantedAt)
		a.release(turn, err != nil)
		turn, grantedAt = nil, now

		switch {
		case err != nil:
			schedule.Sleep(ctx, scheduler, retry/2+schedule.UpTo(scheduler, retry/2))
			retry = min(2*retry, longestRetry)
		case now < rivals.until:
			// A winner that goes again at once would keep winning, so it leaves the other daemons a turn.
			schedule.Sleep(ctx, scheduler, min(took+schedule.UpTo(scheduler, took), max(longestTurn-took, 0)))
			fallthrough
		default:
			retry = firstRetry
		}
	}
}

// fill adds buffers from the queue to a turn, until one transaction holds no more. Waiting callers come first, but a
// quarter is for fetching ahead, or a flood of new scopes would make all others run dry.
func (a *Allocator) fill(turn []*buffer, q *queue) []*buffer {
	most := a.batchSize()
	turn = a.fillFrom(turn, q, fetchingAhead, most/4)
	turn = a.fillFrom(turn, q, awaited, most)
	return a.fillFrom(turn, q, fetchingAhead, most)
}

func (a *Allocator) fillFrom(turn []*buffer, q *queue, p place, most int) []*buffer {
	for len(turn) < most {
		b := a.pop(q.line(p))
		if b == nil {
			break
		}
		b.mu.Lock()
		if now := a.now(); b.place == p {
			b.serve(b.arrivals, now) // They may have waited only for a pause to end.
			if b.place = beingServed; b.needsTurn(now) {
				turn = append(turn, b)
			} else {
				a.leaveLine(b, now)
			}
		}
		b.mu.Unlock()
	}
	return turn
}

func (a *Allocator) pop(line *[]*buffer) (b *buffer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(*line) > 0 {
		b, (*line)[0], *line = (*line)[0], nil, (*line)[1:]
	}
	return b
}

// release ends the turn of some buffers.
func (a *Allocator) release(turn []*buffer, failed bool) {
	for _, b := range turn {
		b.mu.Lock()
		now := a.now()
		if failed {
			b.prefetchAt = now.Mono + time.Second
		}
		a.leaveLine(b, now)
		b.mu.Unlock()
	}
	a.evict(turn[0].kind)
}

// leaveLine puts a buffer at the back of its queue if it wants more, and closes it if it never had a record. It needs b.mu to be held.
func (a *Allocator) leaveLine(b *buffer, now moment) {
	b.place = notInLine
	a.enqueue(b, now)
	if b.policy == (Policy{}) {
		a.closeIfIdle(b)
	}
}

// noteAttempt keeps the outcome of a turn, which came so long after the one before.
func (a *Allocator) noteAttempt(q *queue, err error, after time.Duration) {
	room := int64(a.batchSize()) * int64(longestLine) / int64(max(after, 1))
	a.mu.Lock()
	defer a.mu.Unlock()
	if q.failure = err; err == nil {
		q.room = (3*q.room + int(min(max(room, leastRoom), mostRoom))) / 4 // One slow turn alone should refuse nobody.
	}
}

func (a *Allocator) endIfEmpty(q *queue) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(*q.line(awaited))+len(*q.line(fetchingAhead)) > 0 {
		return false
	}
	delete(a.queues, q.address)
	if q.lookup {
		a.lookups--
	}
	return true
}

// A rivalry tells a race that was lost to another daemon from one that was lost to a beat of the pulse, which every write checks.
type rivalry struct {
	lost  []store.Entry // that the last write was to replace, if it met a conflict
	until time.Duration // until then, on the monotonic clock, other daemons are taken to want the same records
}

// observe looks in the read after a lost race for a record that another has written.
func (r *rivalry) observe(read []store.Entry, now time.Duration) {
	for _, before := range r.lost {
		for _, after := range read {
			if after.Key == before.Key && after.Index != before.Index {
				r.until = now + contentionLife
			}
		}
	}
	r.lost = nil
}
