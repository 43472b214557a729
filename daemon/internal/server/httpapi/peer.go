package httpapi

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// phase is where a connection stands within a turn.
type phase int

const (
	inRequest       phase = iota
	betweenRequests       // all that has been read has been answered, or is in fasthttp's buffer
	yielded               // fasthttp has been told that the connection ended, in order to end the turn
)

// peer is a connection with what the handlers need to know of it.
type peer struct {
	net.Conn
	access socket.Access
	cursor ids.Cursor
	runs   []protocol.Run

	general, counters queue
	turn              *queue // the one of those two in which it has its turn

	phase   phase
	start   [len("DELETE /v1/sequences")]byte // of the request that awaitRequest found
	unread  []byte                            // what fasthttp has not had of start
	awaited bool                              // whether a drain waits for this connection

	user     *socket.User
	reserved int   // bytes reserved from the user's limit for the last reply
	held     gates // those that the last request passed, beside the gates of its turn

	readBy, writeBy deadline
}

// A deadline is passed on to the connection only when it is needed and has moved by a second.
// fasthttp sets three for each request, which would add a sixth to its instructions.
type deadline struct{ wanted, set time.Time }

func (d *deadline) stale() bool {
	if d.wanted.Sub(d.set).Abs() < time.Second {
		return false
	}
	d.set = d.wanted
	return true
}

func (p *peer) SetReadDeadline(t time.Time) error {
	p.readBy.wanted = t
	return nil
}

func (p *peer) SetWriteDeadline(t time.Time) error {
	p.writeBy.wanted = t
	return nil
}

// awaitRequest reports whether a request begins within limit.
func (p *peer) awaitRequest(limit time.Duration) bool {
	p.readBy.set = time.Now().Add(limit)
	_ = p.Conn.SetReadDeadline(p.readBy.set)
	n, _ := p.Conn.Read(p.start[:])
	p.unread = p.start[:n]
	return n > 0
}

// awaitTurn waits for a turn for the request that has begun. If it returns nil, p.turn.leave must follow.
func (p *peer) awaitTurn() error {
	p.turn = &p.general
	if _, path, _ := bytes.Cut(p.unread, []byte(" ")); isCounterPath(path) {
		p.turn = &p.counters
	}
	return p.turn.enter(turnWait)
}

// moveToCounters exchanges a general turn, which was taken for an earlier request, for one of the counters.
// It does not wait, since the general turn would be held meanwhile.
func (p *peer) moveToCounters() error {
	if p.turn == &p.counters {
		return nil
	}
	if err := p.counters.enter(0); err != nil {
		return err
	}
	p.general.leave()
	p.turn = &p.counters
	return nil
}

// Read can end a turn safely between requests, because fasthttp reads then only if its buffers are empty.
func (p *peer) Read(b []byte) (int, error) {
	if len(p.unread) > 0 {
		n := copy(b, p.unread)
		p.unread = p.unread[n:]
		return n, nil
	}
	if p.phase == betweenRequests && p.turn.scarce() {
		p.phase = yielded
		return 0, io.EOF
	}
	if p.readBy.stale() {
		_ = p.Conn.SetReadDeadline(p.readBy.set)
	}
	n, err := p.Conn.Read(b)
	if p.phase == betweenRequests && errors.Is(err, os.ErrDeadlineExceeded) {
		p.phase = yielded
		return 0, io.EOF
	}
	return n, err
}

func (p *peer) Write(b []byte) (int, error) {
	if p.writeBy.stale() {
		_ = p.Conn.SetWriteDeadline(p.writeBy.set)
	}
	return p.Conn.Write(b)
}

// Close does nothing, since fasthttp calls it at the end of every turn. The socket server closes the connection.
func (p *peer) Close() error { return nil }

// reserve counts a reply of size bytes against the user's limit on unread replies, until it has been written.
func (p *peer) reserve(size int) error {
	if !p.user.Reserve(size) {
		return protocol.Errorf(protocol.Busy, "too many large replies are still unread; read yours, or ask for fewer")
	}
	p.reserved = size
	return nil
}

// hold passes a gate, unless the request has already, and keeps the place until the reply has been written.
func (p *peer) hold(g gate) error {
	if p.held != nil {
		return nil
	}
	wanted := gates{g}
	err := wanted.enter(turnWait)
	if err == nil {
		p.held = wanted
	}
	return err
}

// release gives back what the last request had reserved and held.
func (p *peer) release() {
	p.user.Release(p.reserved)
	p.held.leave()
	p.reserved, p.held = 0, nil
}
