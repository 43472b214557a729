package idgen

import (
	"context"
	"errors"
	"time"

	"example.com/idgen/protocol"
)

// Next returns a time-ordered ID. The IDs that one client returns from Next, Take and After rise strictly.
// Most calls make no round trip: rare ones are served from the client's lane, and frequent ones from prefetched batches.
func (c *Client) Next(ctx context.Context) (int64, error) { return signed(c.NextUint64(ctx)) }

// NextUint64 is Next for a daemon that runs with --unsigned.
func (c *Client) NextUint64(ctx context.Context) (uint64, error) {
	c.once.Do(c.setUp)
	if c.isCopy() || ctx.Err() != nil {
		return c.waitForNext(ctx, askDaemon) // which reports either
	}
	id, plan := c.stock.next()
	if plan == served {
		return id, nil
	}
	return c.waitForNext(ctx, plan)
}

// outcome says what a call for one ID does after looking in the stock.
type outcome int

const (
	served       outcome = iota
	askDaemon            // there is no lane
	askQuickly           // the lane is there to fall back on
	awaitNewTick         // the daemon has just failed, and the lane has no more in this tick
)

// next hands out a prefetched ID, or else one of the lane.
//
// A rare call finds the processor's caches cold, and its time goes on each further page of code that it touches.
// So this stands beside Next, and all that it usually calls is inlined.
func (s *stock) next() (uint64, outcome) {
	now := uptime()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch.has(now, s.maxAge) {
		return s.batch.advance(), served
	}
	if s.maxAge <= 0 {
		return 0, askDaemon
	}
	l := &s.lane
	if now >= l.rereadAt || l.unanswered { // within a millisecond, a burst reads only one clock
		wall := unixTime(time.Now())
		if !l.isSettled(wall, now) {
			wall, now = l.tend(s.socket, s.last)
		}
		l.nowMS, l.rereadAt = uint64(wall.Milliseconds()), now+time.Millisecond-wall%time.Millisecond
	}
	if l.nowMS >= l.EndMS {
		return 0, askDaemon
	}
	resting := now < s.restUntil
	// An ID of the lane would cut a busy client's next batch off from the ticks before.
	busy := s.batch.asked > busyBatch && s.batch.wentQuickly(now, s.maxAge)
	if l.nowMS >= l.StartMS && (resting || !busy) {
		for at := l.Oldest(l.nowMS, s.last, s.backMS); at <= l.nowMS; at += uint64(l.TickMS) {
			id, ok := l.Above(l.Lowest(at), s.last)
			if ok {
				s.last = id
				return id, served
			}
		}
		s.backMS = uint64(min(s.maxAge, longestLookBack).Milliseconds())
	}
	if resting {
		return 0, awaitNewTick
	}
	return 0, askQuickly
}

// waitForNext gets an ID that the stock did not have, from the daemon or from a later tick of the lane.
func (c *Client) waitForNext(ctx context.Context, plan outcome) (id uint64, err error) {
	refill := func(l limit) (bool, error) {
		var size int
		id, size = c.stock.popOrSize()
		if size == 0 { // another goroutine fetched while this one waited
			return true, nil
		}
		runs, err := c.askIDs(l, size, mark{})
		if err == nil {
			id = c.stock.refill(runs, size)
		}
		return true, err
	}
	l := c.limitOf(ctx)
	for ; plan != served; id, plan = c.stock.next() {
		switch {
		case plan == askDaemon:
			err = c.callWithin(l, &c.main, refill)
			return id, err
		case l.err() != nil:
			return 0, gaveUp(socketPath(c.Socket), nil, l.err())
		case plan == awaitNewTick:
			l.sleep(time.Millisecond)
		default:
			began := uptime()
			err = c.main.retry(l.quickly(), refill)
			if !reachedTimeout(ctx, err) {
				return id, err
			}
			c.stock.rest(began)
		}
	}
	return id, nil
}

// askIDs gets up to count IDs that are above after, and above all earlier ones if the daemon's clock allows.
// The caller has the main connection's turn.
func (c *Client) askIDs(l limit, count int, after mark) ([]protocol.Run, error) {
	conn := &c.main
	last := c.stock.highest()
	if last > conn.highest.id { // it is from the lane, so the daemon has not seen it
		conn.highest, conn.rising = mark{last, true}, false
	}
	floor := after.raisedTo(conn.highest)
	if conn.rising && !after.set {
		return conn.askAbove(l, count, mark{}, floor)
	}
	runs, err := conn.askAbove(l, count, floor, floor)
	if floor != after && !conn.rising && errors.Is(err, ErrClock) {
		// The daemon's clock is behind the earlier IDs. Serving matters more than order.
		conn.highest = mark{}
		c.stock.forgetHighest()
		return conn.askAbove(l, count, after, after)
	}
	return runs, err
}
