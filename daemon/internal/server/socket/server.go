// Package socket accepts the daemon's connections, within limits, and speaks the binary protocol.
package socket

import (
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/protocol"
)

// StallLimit is how long a client may take to finish a request that it has begun, or to accept a reply.
const StallLimit = 10 * time.Second

// Access is how far a connection's peer is trusted.
type Access int

// The levels of access, from the least.
const (
	Remote Access = iota // over TCP
	Local                // any user of the Unix socket
	Admin                // root or the daemon's own user
)

// User is the other end of one connection: who it is, its share of the limits, and the caller that issues its values.
type User struct {
	*share
	Peer   service.Peer
	Caller *service.Caller
}

// HTTP is what the server needs from the package that speaks HTTP.
type HTTP interface {
	// Serve answers requests on conn until it ends.
	Serve(conn net.Conn, access Access, user *User)
	// Refusal returns a whole response that says why a connection is turned away.
	Refusal(err *protocol.Error) []byte
}

// Server serves any number of listeners under one limit on connections.
type Server struct {
	service *service.Service
	http    HTTP
	log     *zap.Logger
	limiter *limiter
	active  sync.WaitGroup
}

// NewServer returns a server that holds at most maxConnections, or as many as the file limit allows.
func NewServer(s *service.Service, http HTTP, maxConnections int, log *zap.Logger) *Server {
	return &Server{service: s, http: http, log: log, limiter: newLimiter(maxConnections, &s.Stats, log)}
}

// Serve accepts connections in the background until the listener is closed.
func (s *Server) Serve(listener net.Listener) {
	s.active.Go(func() {
		for failing := false; ; {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			}
			if err == nil {
				failing = false
				s.accept(conn)
				continue
			}
			if !failing {
				s.log.Error("cannot accept connections", zap.Error(err))
			}
			failing = true
			time.Sleep(10 * time.Millisecond)
		}
	})
}

func (s *Server) accept(conn net.Conn) {
	peer, access := identify(conn)
	allowance, refusal := s.limiter.admit(conn, identity{peer.UID, peer.Address})
	if refusal != nil {
		s.refuse(conn, access, s.service.Refuse(refusal))
		return
	}
	s.active.Go(func() {
		defer s.limiter.remove(conn, allowance)
		user := &User{share: allowance, Peer: peer, Caller: s.service.Connect(peer)}
		defer user.Caller.Disconnect()
		if access == Remote {
			s.http.Serve(direct(conn), access, user)
		} else {
			s.serveUnix(direct(conn), access, user)
		}
	})
}

func identify(conn net.Conn) (service.Peer, Access) {
	if _, unix := conn.(*net.UnixConn); !unix {
		address, _ := conn.RemoteAddr().(*net.TCPAddr)
		return service.Peer{Address: address.AddrPort().Addr()}, Remote
	}
	who := service.Peer{UID: service.UnknownUID}
	if raw, err := conn.(syscall.Conn).SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			if peer, err := peerOf(int(fd)); err == nil {
				who = peer
			}
		})
	}
	if who.UID == 0 || who.UID == int64(os.Geteuid()) {
		return who, Admin
	}
	return who, Local
}

// serveUnix picks the protocol by the connection's first byte.
func (s *Server) serveUnix(conn net.Conn, access Access, user *User) {
	c := &binaryConn{service: s.service, conn: conn, user: user, in: make([]byte, usualInput)}
	if !c.fill() {
		return
	}
	if isLetter(c.in[0]) {
		s.http.Serve(&replayConn{Conn: conn, unread: c.in[:c.end]}, access, user)
	} else {
		c.serve()
	}
}

func isLetter(b byte) bool { return 'A' <= b && b <= 'Z' || 'a' <= b && b <= 'z' }

// replayConn gives back the bytes that were read to pick the protocol.
type replayConn struct {
	net.Conn
	unread []byte
}

func (c *replayConn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// refuse tells a connection why it is not served, and closes it. The answer has to be in the protocol that the peer
// speaks, so refuse waits briefly for the first bytes. If too many are waiting already, it assumes HTTP on TCP and the
// binary protocol on the Unix socket.
func (s *Server) refuse(conn net.Conn, access Access, refusal *protocol.Error) {
	answer := func(http bool) {
		reply := appendError(nil, refusal)
		if http {
			reply = s.http.Refusal(refusal)
		}
		_ = conn.SetWriteDeadline(time.Now().Add(refusalWait))
		_, _ = conn.Write(reply)
		_ = conn.Close()
	}
	select {
	case s.limiter.refusing <- struct{}{}:
		s.active.Go(func() {
			defer func() { <-s.limiter.refusing }()
			var first [protocol.MaxRequestBody]byte
			_ = conn.SetReadDeadline(time.Now().Add(refusalWait))
			_, _ = conn.Read(first[:])
			answer(access == Remote || isLetter(first[0]))
		})
	default:
		answer(access == Remote)
	}
}

// Shutdown lets requests that have arrived finish for up to grace, and closes every connection.
// The listeners must have been closed.
func (s *Server) Shutdown(grace time.Duration) {
	s.limiter.closeAll(func(conn net.Conn) { _ = conn.(interface{ CloseRead() error }).CloseRead() })
	done := make(chan struct{})
	go func() {
		s.active.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(grace):
		s.limiter.closeAll(func(conn net.Conn) { _ = conn.Close() })
	}
}
