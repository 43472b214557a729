package faults

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// firewall relays TCP connections, and can forget those that are open, as a real one does when it restarts.
type firewall struct {
	addr  string
	era   atomic.Int64 // only connections that were opened in this era carry bytes
	delay atomic.Int64 // of each piece of data
}

func startFirewall(t *testing.T, backend string) *firewall {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	f := &firewall{addr: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go f.relay(client, backend)
		}
	}()
	return f
}

func (f *firewall) relay(client net.Conn, backend string) {
	defer client.Close()
	server, err := net.Dial("tcp", backend)
	if err != nil {
		return
	}
	defer server.Close()
	era := f.era.Load()
	go f.carry(client, server, era)
	f.carry(server, client, era)
}

func (f *firewall) carry(to io.Writer, from io.Reader, era int64) {
	buffer := make([]byte, 32<<10)
	for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
		time.Sleep(time.Duration(f.delay.Load()))
		if f.era.Load() == era {
			_, _ = to.Write(buffer[:n]) // the reading side notices the end
		}
	}
}

func TestSilentConnectionsCostOneTimeout(t *testing.T) {
	t.Parallel()
	each(t, map[string]bool{"https": true, "http": false}, func(t *testing.T, secure bool) {
		consul := harness.StartConsul(t, harness.ConsulOptions{TLS: secure})
		wall, fleet := startFirewall(t, consul.Addr), consul.NewFleet()
		d := harness.NewDaemon(t, fleet.Via(wall.addr).Flags("--lease-ttl", "18s")...) // a timeout is then 3 s
		d.Env = consul.Env
		key := numberKey(t, d.Start())

		// Requests that overlap leave several idle connections, all of which will be silent.
		wall.delay.Store(int64(50 * time.Millisecond))
		var callers sync.WaitGroup
		for i := range 8 {
			conn := d.Dial()
			callers.Go(func() { _, _ = conn.Sequence(fmt.Sprint("absent", i), 1) })
		}
		callers.Wait()
		wall.delay.Store(0)

		wall.era.Add(1)
		first, second := d.HTTP().Get("/v1/sequences"), d.HTTP().Get("/v1/sequences")
		if second.Status != http.StatusOK {
			t.Fatalf("want an answer after at most one timeout, got %s and then %s", first.Body, second.Body)
		}
		waitRenewed(t, fleet, key)
	})
}
