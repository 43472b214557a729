package idgen

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/idgen/protocol"
)

const quickTimeout = 20 * time.Millisecond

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
	if reachedTimeout(l.ctx, err) && c.health.answers.Load() == answers {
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

// reachedTimeout reports whether err ended a call at the client's own deadline, and not at its caller's.
func reachedTimeout(ctx context.Context, err error) bool {
	return errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
}

// A fetch makes one round trip, and appends 1 to count items.
type fetch[T any] func(l limit, items []T, count int) ([]T, error)

// collect gathers exactly n items, or fewer with an error.
func collect[T any](ctx context.Context, c *Client, conn *connection, n int, ask fetch[T]) ([]T, error) {
	if err := checkCount(n); err != nil {
		return nil, err
	}
	items := make([]T, 0, min(n, protocol.MaxCount))
	if n == 0 {
		return items, nil
	}
	err := c.call(ctx, conn, func(l limit) (bool, error) {
		more, err := ask(l, items, min(n-len(items), protocol.MaxCount))
		if err == nil {
			items = more
		}
		return len(items) == n, err
	})
	return items, err
}

func checkCount(n int) error {
	if n < 0 {
		return protocol.Errorf(protocol.BadRequest, "the count is %d; ask for 0 or more", n)
	}
	return nil
}

// only unwraps the result of a call for one item.
func only[T any](items []T, err error) (item T, _ error) {
	if err != nil {
		return item, err
	}
	return items[0], nil
}
