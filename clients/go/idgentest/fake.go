// Package idgentest lets tests use an idgen client without a daemon.
//
//	orders := NewOrders(idgentest.New(t).Client())
package idgentest

import (
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"testing"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/protocol"
)

// Fake stands in for the daemon, inside the test's process. It serves every call: IDs rise and carry the present time,
// every sequence and pool exists, and each sequence or scope counts from 1.
// Its values are unique only within one Fake, so keep them out of any shared database.
type Fake struct {
	socket string
	client *idgen.Client

	mu      sync.Mutex
	values  values
	refusal *idgen.Error
}

// New starts a fake with the default layout. It stops when the test ends.
func New(t testing.TB) *Fake {
	t.Helper()
	layout, err := idgen.ParseLayout("thread")
	if err != nil {
		t.Fatal(err)
	}
	return NewWithLayout(t, layout)
}

// NewWithLayout starts a fake whose IDs have the given layout. It stops when the test ends.
func NewWithLayout(t testing.TB, layout idgen.Layout) *Fake {
	t.Helper()
	if err := layout.Validate(); err != nil {
		t.Fatalf("idgentest: %v", err)
	}
	// The name of t.TempDir can be too long for a socket.
	folder, err := os.MkdirTemp("", "idgen")
	if err != nil {
		t.Fatalf("idgentest: %v", err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	socket := filepath.Join(folder, "fake.sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatalf("idgentest: %v", err)
	}
	f := &Fake{
		socket: socket,
		client: &idgen.Client{Socket: socket, MaxAge: idgen.NoPrefetch},
		values: values{layout: layout, counters: map[string]uint64{}},
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		f.serve(listener)
	}()
	t.Cleanup(func() {
		listener.Close()
		<-stopped
		f.client.Close()
	})
	return f
}

// Client returns a client of the fake. It does not prefetch, so Fail affects its very next call.
func (f *Fake) Client() *idgen.Client { return f.client }

// Socket returns the fake's path, for code that makes its own client: t.Setenv("IDGEN_SOCKET", fake.Socket()).
func (f *Fake) Socket() string { return f.socket }

// Fail makes the fake refuse all IDs, sequences and keys with a status, such as idgen.ErrExhausted, until Fail(nil).
// As with a daemon, a client retries some statuses until its deadline. Fail panics if err has no status.
func (f *Fake) Fail(err error) {
	var refusal *idgen.Error
	if err != nil && !errors.As(err, &refusal) {
		panic("idgentest: Fail needs a refusal such as idgen.ErrExhausted, or nil, but got: " + err.Error())
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refusal = refusal
}

// serve returns once the listener is closed and all its conversations have ended.
func (f *Fake) serve(listener net.Listener) {
	var conversations sync.WaitGroup
	defer conversations.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		conversations.Add(1)
		go func() {
			defer conversations.Done()
			defer conn.Close()
			for f.exchange(conn) == nil {
				continue
			}
		}()
	}
}

// exchange reads one request and writes its reply.
func (f *Fake) exchange(conn net.Conn) error {
	header := make([]byte, protocol.HeaderSize)
	if _, err := io.ReadFull(conn, header); err != nil {
		return err
	}
	request, err := protocol.ParseRequestHeader(header)
	if err != nil {
		return err
	}
	body := make([]byte, request.BodySize)
	if _, err := io.ReadFull(conn, body); err != nil {
		return err
	}
	status := protocol.OK
	reply, err := f.answer(request, body)
	var refusal *idgen.Error
	if errors.As(err, &refusal) {
		status, reply = refusal.Status, []byte(refusal.Message)
	}
	_, err = conn.Write(append(protocol.AppendReplyHeader(nil, status, len(reply)), reply...))
	return err
}

func (f *Fake) answer(request protocol.RequestHeader, body []byte) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case request.Op == protocol.OpInfo:
		return f.values.info(f.refusal), nil
	case f.refusal != nil:
		return nil, f.refusal
	}
	return f.values.issue(request.Op, int(min(request.Count, protocol.MaxCount)), body)
}
