package conformance

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func socketPath(t *testing.T) string { return filepath.Join(harness.Dir(t), "scripted.sock") }

// server stands in for the daemon. A test either plays its part step by step, from accept on, or leaves it to serve.
type server struct {
	t        *testing.T
	path     string
	listener *net.UnixListener
	lanes    chan peer // the connections that ask for a lane, which only a script answers

	mu          sync.Mutex
	requests    []request // that serve has seen
	connections int       // that serve has taken, but for lanes
}

func listen(t *testing.T, path string) *server {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	check(t, err)
	t.Cleanup(func() { listener.Close() })
	return &server{t: t, path: path, listener: listener, lanes: make(chan peer, 100)}
}

type request struct {
	op    protocol.Op
	count uint32
	body  string
}

func (r request) String() string {
	return fmt.Sprintf("op %d, count %d, body [%.40x]", r.op, r.count, r.body)
}

func ids(count uint32) request { return request{protocol.OpIDs, count, ""} }

func (r request) after(id uint64) request {
	r.body = string(binary.BigEndian.AppendUint64(nil, id))
	return r
}

func readRequest(from io.Reader) (request, error) {
	start := make([]byte, protocol.HeaderSize)
	if _, err := io.ReadFull(from, start); err != nil {
		return request{}, err
	}
	header, err := protocol.ParseRequestHeader(start)
	if err != nil {
		return request{}, err
	}
	body := make([]byte, header.BodySize)
	_, err = io.ReadFull(from, body)
	if header.Op == protocol.OpInfo {
		header.Count = 1 // a client may send any
	}
	return request{header.Op, header.Count, string(body)}, err
}

func reply(status protocol.Status, body string) []byte {
	return append(protocol.AppendReplyHeader(nil, status, len(body)), body...)
}

func run(first uint64, length uint32) []byte {
	return reply(protocol.OK, string(protocol.AppendRuns(nil, []protocol.Run{{First: first, Length: length, Step: 1}})))
}

// serve answers all requests in the background, one at a time. A nil reply hangs up, as does one that lacks just its last byte; an empty one is silence.
func (s *server) serve(handle func(request) []byte) {
	answer := func(r request) []byte {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r)
		return handle(r)
	}
	converse := func(conn *net.UnixConn) {
		if s.divertLane(conn) {
			return
		}
		defer conn.Close()
		s.change(func() { s.connections++ })
		for {
			r, err := readRequest(conn)
			if err != nil {
				return
			}
			frame := answer(r)
			if _, err := conn.Write(frame); err != nil || frame == nil || isCutOff(frame) {
				return
			}
		}
	}
	go func() {
		for {
			conn, err := s.listener.AcceptUnix()
			if err != nil {
				return
			}
			go converse(conn)
		}
	}()
}

func isCutOff(frame []byte) bool {
	header, err := protocol.ParseReplyHeader(frame)
	return err == nil && len(frame) == protocol.HeaderSize+header.BodySize-1
}

// divertLane waits for a connection's first request, and passes the connection to lanes if that is for a lane.
func (s *server) divertLane(conn *net.UnixConn) bool {
	start := make([]byte, 2)
	raw, err := conn.SyscallConn()
	if err == nil {
		_ = raw.Read(func(fd uintptr) bool {
			_, _, err := unix.Recvfrom(int(fd), start, unix.MSG_PEEK)
			return !errors.Is(err, unix.EAGAIN)
		})
	}
	if protocol.Op(start[1]) != protocol.OpLane {
		return false
	}
	s.lanes <- peer{s.t, conn}
	return true
}

// counts returns the count of each request that serve has seen since the last call.
func (s *server) counts() (counts []uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		counts = append(counts, r.count)
	}
	s.requests = nil
	return counts
}

// counter returns a handler that gives each request all that it asks for, counting from 1.
func counter() func(request) []byte {
	next := uint64(1)
	return func(r request) []byte {
		next += uint64(r.count)
		return run(next-uint64(r.count), r.count)
	}
}

// peer is the server's end of one connection.
type peer struct {
	t *testing.T
	*net.UnixConn
}

func (s *server) accept() peer {
	s.t.Helper()
	p, connected := s.acceptWithin(forever)
	if !connected {
		s.t.Fatal("the client made no new connection")
	}
	return p
}

func (s *server) acceptWithin(wait time.Duration) (_ peer, connected bool) {
	check(s.t, s.listener.SetDeadline(time.Now().Add(wait)))
	conn, err := s.listener.AcceptUnix()
	if err != nil {
		return peer{}, false
	}
	s.t.Cleanup(func() { conn.Close() })
	check(s.t, errors.Join(s.listener.SetDeadline(time.Time{}), conn.SetDeadline(time.Now().Add(forever))))
	if s.divertLane(conn) {
		return s.acceptWithin(wait)
	}
	return peer{s.t, conn}, true
}

func (p peer) read() request {
	p.t.Helper()
	got, err := readRequest(p)
	if err != nil {
		p.t.Fatalf("no request came on this connection: %v", err)
	}
	return got
}

func (p peer) expect(want request) peer {
	p.t.Helper()
	if got := p.read(); got != want {
		p.t.Fatalf("the client sent %v, want %v", got, want)
	}
	return p
}

func (p peer) send(bytes []byte) peer {
	p.t.Helper()
	_, err := p.Write(bytes)
	check(p.t, err)
	return p
}

// drain waits until the client has read all that was sent, so that what follows comes in another read.
func (p peer) drain() peer {
	p.t.Helper()
	if !p.drainWithin(forever) {
		p.t.Fatal("the client does not read its reply")
	}
	return p
}

func (p peer) drainWithin(wait time.Duration) (drained bool) {
	p.t.Helper()
	raw, err := p.SyscallConn()
	check(p.t, err)
	unread := 1
	for start := time.Now(); unread > 0 && time.Since(start) < wait; {
		time.Sleep(20 * time.Microsecond)
		check(p.t, raw.Control(func(fd uintptr) { unread, err = unix.IoctlGetInt(int(fd), unix.TIOCOUTQ) }))
		check(p.t, err)
	}
	return unread == 0
}

func (p peer) expectClose() {
	p.t.Helper()
	if got, err := readRequest(p); !errors.Is(err, io.EOF) && !errors.Is(err, unix.ECONNRESET) {
		p.t.Fatalf("want the client to close the connection, got %v and error %v", got, err)
	}
}
