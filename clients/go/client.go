// Package idgen gets unique IDs from the idgen daemon on this host.
//
//	var client idgen.Client
//	id, err := client.Next(ctx)
package idgen

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"example.com/idgen/protocol"
)

// NoPrefetch as a Client's MaxAge makes every Next ask the daemon.
const NoPrefetch time.Duration = -1

const (
	defaultTimeout = 5 * time.Second
	defaultMaxAge  = 10 * time.Millisecond
	firstPause     = time.Millisecond
	longestPause   = 100 * time.Millisecond
)

// Client talks to the daemon over one connection, which it makes on first use.
// The zero value works, and any number of goroutines may share it. Do not copy
// it or change its fields after first use.
//
// A call ends when its context does or when Timeout has passed, whichever is
// first. Until then it redials and retries, so a daemon's restart goes unnoticed.
type Client struct {
	// Socket is the daemon's path. Empty means $IDGEN_SOCKET, else /run/idgen.sock.
	Socket string
	// Timeout bounds each call, retries included. Zero means 5 seconds.
	Timeout time.Duration
	// MaxAge is how long Next may keep prefetched IDs. Zero means 10 ms; see also NoPrefetch.
	MaxAge time.Duration

	prefetched batch

	once sync.Once
	turn chan struct{} // a lock on conn that a waiter can give up on
	conn connection
}

// Close closes the connection, once a round trip in progress has ended, and
// drops prefetched IDs. A later call connects again.
func (c *Client) Close() error {
	c.once.Do(c.setUp)
	c.turn <- struct{}{}
	defer c.endTurn()
	c.prefetched.drop()
	return c.conn.close()
}

func (c *Client) setUp() {
	c.turn = make(chan struct{}, 1)
	c.conn.socket = c.Socket
}

// limit says when a call must end. It stands in for context.WithTimeout,
// which would cost every round trip a timer and several allocations.
type limit struct {
	ctx      context.Context
	deadline time.Time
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

// call runs step, with sole use of the connection, until it is done or fails for good.
// Others get their turns in between, so a call that waits for a lease does not hold up one for UUIDs.
func (c *Client) call(ctx context.Context, step func(limit) (done bool, err error)) error {
	c.once.Do(c.setUp)
	l := limit{ctx, time.Now().Add(cmp.Or(c.Timeout, defaultTimeout))}
	var setback error // the latest failure that was worth a retry
	var pause time.Duration
	for l.err() == nil {
		if !c.awaitTurn(l) {
			continue
		}
		done, err := step(l)
		c.endTurn()
		switch {
		case err == nil && done:
			return nil
		case err == nil:
			pause = 0
		case errors.Is(err, errAbandoned):
		case retryable(err):
			setback = err
			// A connection that broke while idle says nothing about the daemon that is there now.
			if pause > 0 || !errors.Is(err, ErrConnection) {
				l.sleep(max(pause, firstPause))
			}
			pause = min(max(2*pause, firstPause), longestPause)
		default:
			return err
		}
	}
	return gaveUp(socketPath(c.Socket), setback, l.err())
}

func (c *Client) awaitTurn(l limit) bool {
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

func (c *Client) endTurn() { <-c.turn }

// collect gathers exactly n items, or fewer with an error. Each fetch appends 1 to count of them.
func collect[T any](ctx context.Context, c *Client, n int, fetch func(l limit, items []T, count int) ([]T, error)) ([]T, error) {
	if n < 0 {
		return nil, protocol.Errorf(protocol.BadRequest, "the count is %d; ask for 0 or more", n)
	}
	items := make([]T, 0, min(n, protocol.MaxCount))
	if n == 0 {
		return items, nil
	}
	err := c.call(ctx, func(l limit) (bool, error) {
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
