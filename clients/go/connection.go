package idgen

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// smallReplySize is what the first read has room for until a larger reply has been seen.
const smallReplySize = 4096

// connection is a client's line to the daemon, across redials. Only the goroutine whose turn it is uses it.
type connection struct {
	socket string
	health *health
	turn   chan struct{} // a lock that a waiter can give up on
	stream net.Conn      // nil when not connected

	highest mark           // of the IDs received
	rising  bool           // stream has delivered IDs, so the daemon keeps later ones above highest
	layout  *layout.Layout // as told over stream

	// Reused, so that a round trip allocates nothing.
	buffer []byte
	runs   []protocol.Run
}

// mark is an ID that others must be above. It may be absent, which differs from 0.
type mark struct {
	id  uint64
	set bool
}

func (m mark) raisedTo(other mark) mark {
	return mark{max(m.id, other.id), m.set || other.set}
}

func socketPath(configured string) string {
	return cmp.Or(configured, os.Getenv(protocol.SocketVariable), protocol.DefaultSocket)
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

func (c *connection) dial(l limit) error {
	if c.stream != nil {
		return nil
	}
	path := socketPath(c.socket)
	stream, err := (&net.Dialer{Deadline: l.deadline}).DialContext(l.ctx, "unix", path)
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) || errors.Is(err, os.ErrDeadlineExceeded) {
		return errAbandoned
	}
	if err != nil {
		return dialError(path, err)
	}
	c.stream = stream
	return nil
}

func (c *connection) close() error {
	stream := c.stream
	c.stream, c.rising, c.layout = nil, false, nil
	if stream == nil {
		return nil
	}
	return stream.Close()
}

func (c *connection) closeInTurn() error {
	c.turn <- struct{}{}
	defer c.endTurn()
	return c.close()
}

// reject gives up on a connection that delivered nonsense.
func (c *connection) reject(cause error) error {
	c.close()
	return fmt.Errorf("%w: %w; check that %s is the idgen daemon's socket", ErrProtocol, cause, socketPath(c.socket))
}

// lose gives up on a connection that failed or whose reply is overdue, lest that reply reach another call.
func (c *connection) lose(cause error) error {
	c.close()
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		return errAbandoned
	}
	return fmt.Errorf("%w at %s: the connection ended (%w); see the daemon's log", ErrConnection, socketPath(c.socket), cause)
}

// ask makes one round trip. The reply's body is valid until the next.
func (c *connection) ask(l limit, op protocol.Op, count int, body []byte) ([]byte, error) {
	if err := c.dial(l); err != nil {
		return nil, err
	}
	stream := c.stream
	if err := stream.SetDeadline(l.deadline); err != nil {
		return nil, c.lose(err)
	}
	if l.ctx.Done() != nil {
		stop := context.AfterFunc(l.ctx, func() { _ = stream.SetDeadline(time.Unix(1, 0)) })
		defer func() {
			if !stop() { // the interruption may yet land, and would hit another call
				c.close()
			}
		}()
	}
	c.buffer = protocol.AppendRequest(slices.Grow(c.buffer[:0], smallReplySize), op, uint32(count), body)
	if _, err := stream.Write(c.buffer); err != nil {
		return nil, c.lose(err)
	}
	return c.receive()
}

// receive reads one reply, usually with one system call.
func (c *connection) receive() ([]byte, error) {
	got, err := io.ReadAtLeast(c.stream, c.buffer[:cap(c.buffer)], protocol.HeaderSize)
	if err != nil {
		return nil, c.lose(err)
	}
	header, err := protocol.ParseReplyHeader(c.buffer[:got])
	if err != nil {
		return nil, c.reject(err)
	}
	size := protocol.HeaderSize + header.BodySize
	if got > size {
		return nil, c.reject(errors.New("more bytes follow the reply"))
	}
	c.buffer = slices.Grow(c.buffer[:got], size-got)[:size]
	if _, err := io.ReadFull(c.stream, c.buffer[got:]); err != nil {
		return nil, c.lose(err)
	}
	c.health.noteAnswer()
	body := c.buffer[protocol.HeaderSize:]
	if header.Status != protocol.OK {
		return nil, &Error{Status: header.Status, Message: strings.ToValidUTF8(string(body), "\uFFFD")}
	}
	return body, nil
}

// askRuns makes a round trip whose reply is runs. They are valid until the next.
func (c *connection) askRuns(l limit, op protocol.Op, count int, body []byte) ([]protocol.Run, error) {
	reply, err := c.ask(l, op, count, body)
	if err != nil {
		return nil, err
	}
	if c.runs, err = protocol.ParseRuns(c.runs[:0], reply, uint32(count)); err != nil {
		return nil, c.reject(err)
	}
	return c.runs, nil
}

// askAbove sends after, and holds the reply to floor.
func (c *connection) askAbove(l limit, count int, after, floor mark) ([]protocol.Run, error) {
	body := make([]byte, 0, 8)
	if after.set {
		body = binary.BigEndian.AppendUint64(body, after.id)
	}
	runs, err := c.askRuns(l, protocol.OpIDs, count, body)
	if err != nil {
		return nil, err
	}
	if floor.set && runs[0].First <= floor.id {
		return nil, c.reject(fmt.Errorf("the ID %d is not above %d", runs[0].First, floor.id))
	}
	c.highest, c.rising = mark{runs[len(runs)-1].Last(), true}, c.stream != nil
	return runs, nil
}
