package idgen

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/idgen/protocol"
)

const (
	firstPause   = time.Millisecond
	longestPause = 100 * time.Millisecond
	quickTimeout = 20 * time.Millisecond
)

// limit says when a call must end. It stands in for context.WithTimeout,
// which would cost every round trip a timer and several allocations.
type limit struct {
	ctx      context.Context
	deadline time.Time
	quick    bool // the call ends where it would pause
}

func (c *Client) limitOf(ctx context.Context) limit {
	c.once.Do(c.setUp)
	return limit{ctx: ctx, deadline: time.Now().Add(c.timeout)}
}

// quickly returns the limit of one quick attempt within l.
func (l limit) quickly() limit {
	now := time.Now()
	return limit{ctx: l.ctx, deadline: now.Add(min(quickTimeout, l.deadline.Sub(now))), quick: true}
}

// err returns nil while the call may go on.
func (l limit) err() error {
	if err := l.ctx.Err(); err != nil {
		return err
	}
	if time.Until(l.deadline) <= 0 {
		return context.DeadlineExceeded
	}
	return nil
}

func (l limit) sleep(pause time.Duration) {
	select {
	case <-time.After(min(pause, time.Until(l.deadline))):
	case <-l.ctx.Done():
	}
}

// health is what a client knows of whether the daemon answers.
type health struct {
	answers atomic.Uint64
	down    atomic.Bool // a call has waited out the timeout, and nothing has been answered since it began
}

func (h *health) noteAnswer() {
	h.answers.Add(1)
	h.down.Store(false)
}

// A step makes at most one successful round trip of a call, and says whether that was the last.
type step func(limit) (done bool, err error)

// call runs do on conn until it is done or fails for good.
func (c *Client) call(ctx context.Context, conn *connection, do step) error {
	return c.callWithin(c.limitOf(ctx), conn, do)
}

func (c *Client) callWithin(l limit, conn *connection, do step) error {
	if c.isCopy() {
		return errCopied
	}
	if c.badSetting != nil {
		return c.badSetting
	}
	if c.health.down.Load() {
		if err := c.probe(l); err != nil {
			return err
		}
	}
	answers := c.health.answers.Load()
	err := conn.retry(l, do)
	if errors.Is(err, context.DeadlineExceeded) && l.ctx.Err() == nil && c.health.answers.Load() == answers {
		c.health.down.Store(true)
	}
	return err
}

// probe returns an error unless the daemon answers at once. It asks for INFO, which never waits for anything.
func (c *Client) probe(l limit) error {
	err := c.main.retry(l.quickly(), func(l limit) (bool, error) {
		_, err := c.main.ask(l, protocol.OpInfo, 1, nil)
		return true, err
	})
	if err == nil || !c.health.down.Load() {
		return nil
	}
	return fmt.Errorf("%w; calls fail at once until the daemon answers again", err)
}

// retry runs do, with sole use of the connection, until it is done or fails for good.
// Others get their turns in between, so a call that waits for a lease does not hold up one for UUIDs.
func (c *connection) retry(l limit, do step) error {
	var setback error // the latest failure that was worth a retry
	var pause time.Duration
	for l.err() == nil {
		if !c.awaitTurn(l) {
			continue
		}
		done, err := do(l)
		c.endTurn()
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			pause = 0
		case errors.Is(err, errAbandoned):
		case !retryable(err):
			return err
		case pause == 0 && errors.Is(err, ErrConnection):
			// A connection that broke while idle says nothing about the daemon that is there now.
			setback, pause = err, firstPause
		case l.quick:
			return gaveUp(socketPath(c.socket), err, context.DeadlineExceeded)
		default:
			l.sleep(max(pause, firstPause))
			setback, pause = err, min(max(2*pause, firstPause), longestPause)
		}
	}
	return gaveUp(socketPath(c.socket), setback, l.err())
}

func (c *connection) awaitTurn(l limit) bool {
	select {
	case c.turn <- struct{}{}:
		return true
	default: // only a waiter pays for a timer
	}
	select {
	case c.turn <- struct{}{}:
		return true
	case <-time.After(time.Until(l.deadline)):
	case <-l.ctx.Done():
	}
	return false
}

func (c *connection) endTurn() { <-c.turn }

// collect gathers exactly n items, or fewer with an error. Each fetch appends 1 to count of them.
func collect[T any](ctx context.Context, c *Client, conn *connection, n int, fetch func(l limit, items []T, count int) ([]T, error)) ([]T, error) {
	if n < 0 {
		return nil, protocol.Errorf(protocol.BadRequest, "the count is %d; ask for 0 or more", n)
	}
	items := make([]T, 0, min(n, protocol.MaxCount))
	if n == 0 {
		return items, nil
	}
	err := c.call(ctx, conn, func(l limit) (bool, error) {
		more, err := fetch(l, items, min(n-len(items), protocol.MaxCount))
		if err == nil {
			items = more
		}
		return len(items) == n, err
	})
	return items, err
}

// only unwraps the result of a call for one item.
func only[T any](items []T, err error) (item T, _ error) {
	if err != nil {
		return item, err
	}
	return items[0], nil
}
