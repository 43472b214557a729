// Package idgen gets unique IDs from the idgen daemon on this host.
//
//	var client idgen.Client
//	id, err := client.Next(ctx)
package idgen

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"example.com/idgen/protocol"
)

// NoPrefetch as a Client's MaxAge makes every Next ask the daemon: the client keeps no batch and no lane.
const NoPrefetch time.Duration = -1

const (
	defaultTimeout = 5 * time.Second
	defaultMaxAge  = 10 * time.Millisecond
)

// Client talks to the daemon, to which it connects on first use. The zero value works,
// and any number of goroutines may share it. Do not change its fields after first use.
// Share it by pointer: a copy that was made after first use refuses every call that needs the daemon.
//
// A call ends when its context does or when Timeout has passed, whichever is first. Until then
// it redials and retries, so a daemon's restart goes unnoticed. Once a call has waited out
// Timeout with no answer at all, later ones fail at once until the daemon answers again.
// So do the calls for a sequence or pool, once one has waited out ErrStore.
type Client struct {
	// Socket is the daemon's path. Empty means $IDGEN_SOCKET, else /run/idgen.sock.
	Socket string
	// Timeout bounds each call, retries included. Zero means $IDGEN_TIMEOUT, else 5 seconds.
	Timeout time.Duration
	// MaxAge is how long Next may keep prefetched IDs. Zero means 10 ms; see also NoPrefetch.
	MaxAge time.Duration

	once  sync.Once
	self  *Client // where it was first used
	stock stock

	timeout    time.Duration
	badSetting error
	health     health
	main       connection
	counters   *counters
}

// Close closes the connections, once round trips in progress have ended, returns
// the lane and drops prefetched IDs. A later call connects again.
func (c *Client) Close() error {
	c.once.Do(c.setUp)
	if c.isCopy() {
		return errCopied
	}
	var err error
	for _, conn := range c.connections() {
		err = errors.Join(err, conn.closeInTurn())
	}
	c.stock.empty()
	return err
}

// isCopy reports whether the lane, the prefetched IDs and the connections in c belong to another Client.
func (c *Client) isCopy() bool { return c.self != c }

func (c *Client) connections() (all []*connection) {
	for i := range c.counters.connections {
		all = append(all, &c.counters.connections[i])
	}
	return append(all, &c.main)
}

func (c *Client) setUp() {
	c.self = c
	c.counters = &counters{active: map[counter]usage{}, failing: map[counter]bool{}}
	for _, conn := range c.connections() {
		conn.socket, conn.health, conn.turn = c.Socket, &c.health, make(chan struct{}, 1)
	}
	c.timeout = c.Timeout
	if c.timeout == 0 {
		c.timeout, c.badSetting = protocol.TimeoutFromEnvironment(defaultTimeout)
	}
	if c.badSetting == nil { // or a lane would hide the mistake
		c.stock.configure(c.Socket, cmp.Or(c.MaxAge, defaultMaxAge))
	}
}
