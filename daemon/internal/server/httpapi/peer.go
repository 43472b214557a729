package httpapi

import (
	"net"
	"time"

	"example.com/idgen/daemon/internal/issue/ids"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// peer is a connection with what the handlers need to know of it.
type peer struct {
	net.Conn
	access socket.Access
	cursor ids.Cursor
	runs   []protocol.Run

	user     *socket.User
	reserved int // bytes reserved from the user's limit for the last reply

	readBy, writeBy deadline
}

// A deadline is passed on to the connection only when it is needed and has moved by a second.
// fasthttp sets three for each request, which would cost more than the request itself.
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

// Read releases the memory reserved for the last reply, because fasthttp reads again only after it has written that
// reply.
func (p *peer) Read(b []byte) (int, error) {
	p.release()
	if p.readBy.stale() {
		_ = p.Conn.SetReadDeadline(p.readBy.set)
	}
	return p.Conn.Read(b)
}

func (p *peer) Write(b []byte) (int, error) {
	if p.writeBy.stale() {
		_ = p.Conn.SetWriteDeadline(p.writeBy.set)
	}
	return p.Conn.Write(b)
}

// reserve counts a reply of size bytes against the user's limit on unread replies. It first releases what the
// connection's previous reply had reserved.
func (p *peer) reserve(size int) error {
	p.release()
	if !p.user.Reserve(size) {
		return protocol.Errorf(protocol.Busy, "too many large replies to you are still unread; read those, or ask for fewer")
	}
	p.reserved = size
	return nil
}

func (p *peer) release() {
	p.user.Release(p.reserved)
	p.reserved = 0
}
