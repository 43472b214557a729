package harness

import (
	"bytes"
	"context"
	"io"
	"net"
	"sync/atomic"
	"testing"
	"time"
)

// StartPostgresProxy starts a proxy in front of a PostgreSQL server that is reached without TLS.
func StartPostgresProxy(t testing.TB, backend string) *Proxy {
	t.Helper()
	p := &Proxy{Addr: FreeAddr(t), t: t, backends: []string{backend}}
	p.serve = p.serveStreams
	p.Heal()
	t.Cleanup(p.Refuse)
	return p
}

func (p *Proxy) serveStreams(listener net.Listener) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(ctx, client)
		}
	}()
	return func() {
		_ = listener.Close()
		cancel()
	}
}

// relay carries one connection, on which the daemon makes one call at a time.
func (p *Proxy) relay(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := p.dial(ctx, "tcp", "")
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()

	var loseReply atomic.Bool
	go func() {
		defer client.Close()
		p.carry(client, server, func([]byte) bool {
			if loseReply.Load() {
				p.lost.Add(1)
			}
			return !loseReply.Load()
		})
	}()
	p.carry(server, client, func(request []byte) bool {
		if !bytes.Contains(request, []byte(".commit_ops(")) {
			return true
		}
		loseReply.Store(p.losesThisReply())
		return !p.current().readOnly
	})
}

// carry copies one direction of a connection until it ends, or until passes refuses a piece of it.
func (p *Proxy) carry(to io.Writer, from io.Reader, passes func(piece []byte) bool) {
	for buffer := make([]byte, 1<<20); ; {
		length, err := from.Read(buffer)
		if err != nil {
			return
		}
		now := p.current()
		if now.drop {
			_, _ = io.Copy(io.Discard, from) // A stream with a gap is of no more use.
			return
		}
		if !passes(buffer[:length]) {
			return
		}
		time.Sleep(now.delay / 2)
		if _, err := to.Write(buffer[:length]); err != nil {
			return
		}
	}
}
