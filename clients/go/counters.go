package idgen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"example.com/idgen/protocol"
)

const (
	counterConnections = 16
	mostFailing        = 1024
)

// Sequence returns n values of a sequence that `idgen sequence create` made.
func (c *Client) Sequence(ctx context.Context, name string, n int) ([]int64, error) {
	if err := protocol.CheckName(name); err != nil {
		return nil, err
	}
	return takeCounted(ctx, c, counter{protocol.OpSequence, name}, n, fetchRuns[int64])
}

// NextInSequence returns one value of a sequence.
func (c *Client) NextInSequence(ctx context.Context, name string) (int64, error) {
	return only(c.Sequence(ctx, name, 1))
}

// ScopedSequence returns n values of one scope of a sequence that `idgen sequence create --scoped` made.
// Each scope, such as a tenant or a day, counts by itself and starts on first use.
func (c *Client) ScopedSequence(ctx context.Context, name, scope string, n int) ([]int64, error) {
	if err := cmp.Or(protocol.CheckName(name), protocol.CheckScope(scope)); err != nil {
		return nil, err
	}
	return takeCounted(ctx, c, counter{protocol.OpSequence, name + "/" + scope}, n, fetchRuns[int64])
}

// NextInScope returns one value of one scope of a sequence.
func (c *Client) NextInScope(ctx context.Context, name, scope string) (int64, error) {
	return only(c.ScopedSequence(ctx, name, scope, 1))
}

// takeCounted gathers n items of a counter, over the connection that falls to it. fetcher says how to ask for them.
func takeCounted[T any](ctx context.Context, c *Client, wanted counter, n int, fetcher func(*connection, protocol.Op, []byte) fetch[T]) ([]T, error) {
	c.once.Do(c.setUp)
	conn := c.counters.join(wanted)
	defer c.counters.leave(wanted)
	ask := fetcher(conn, wanted.op, []byte(wanted.name))
	items, err := collect(ctx, c, conn, n, func(l limit, items []T, count int) ([]T, error) {
		items, err := ask(l, items, count)
		return items, c.counters.noteOutcome(wanted, err)
	})
	if errors.Is(err, ErrStore) && reachedTimeout(ctx, err) {
		c.counters.markFailing(wanted)
	}
	return items, err
}

// counter names a sequence, a scope or a pool.
type counter struct {
	op   protocol.Op
	name string
}

// counters keeps a counter that waits for the store from holding up others, and later calls from waiting for it again.
type counters struct {
	connections [counterConnections]connection

	mu      sync.Mutex
	users   [counterConnections]int // calls in progress on each connection
	active  map[counter]usage
	failing map[counter]bool // those for which a call has waited out STORE
}

// usage is where the calls for one counter are in progress, and how many.
type usage struct{ connection, calls int }

// join returns the connection of other calls for wanted, or else the first with the fewest users.
func (cs *counters) join(wanted counter) *connection {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	use := cs.active[wanted]
	if use.calls == 0 {
		use.connection = slices.Index(cs.users[:], slices.Min(cs.users[:]))
	}
	use.calls++
	cs.users[use.connection]++
	cs.active[wanted] = use
	return &cs.connections[use.connection]
}

func (cs *counters) leave(wanted counter) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	use := cs.active[wanted]
	use.calls--
	cs.users[use.connection]--
	cs.active[wanted] = use
	if use.calls == 0 {
		delete(cs.active, wanted)
	}
}

// noteOutcome passes on the outcome of a round trip, with errFailing added if a failing counter drew STORE again.
func (cs *counters) noteOutcome(wanted counter, err error) error {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	switch {
	case !cs.failing[wanted], errors.Is(err, ErrConnection), errors.Is(err, errAbandoned):
	case errors.Is(err, ErrStore):
		return fmt.Errorf("%w; %w", err, errFailing)
	default:
		delete(cs.failing, wanted)
	}
	return err
}

func (cs *counters) markFailing(wanted counter) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.failing) >= mostFailing {
		clear(cs.failing)
	}
	cs.failing[wanted] = true
}
