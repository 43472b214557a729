package harness

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Proxy is a faulty network in front of Consul's plain HTTP API, or of PostgreSQL. Faults add up until Heal.
type Proxy struct {
	Addr string

	t         testing.TB
	backends  []string
	transport *http.Transport // to Consul
	serve     func(net.Listener) (stop func())
	stop      func() // nil while refusing

	mutex  sync.Mutex
	faults faults

	dials, commits, lost atomic.Int64
	redirected           atomic.Pointer[string]
}

// writingVerb tells a transaction that writes from one that only reads.
var writingVerb = regexp.MustCompile(`"Verb":"(set|cas|lock|unlock|delete[a-z-]*)"`)

type faults struct {
	drop      bool
	readOnly  bool
	delay     time.Duration
	loseEvery int64
	waylaid   *Waylaid
}

// StartProxy starts a proxy. Like a load balancer, it deals connections round
// the backends, and passes over those that refuse.
func StartProxy(t testing.TB, backends ...string) *Proxy {
	t.Helper()
	p := &Proxy{Addr: FreeAddr(t), t: t, backends: backends}
	p.transport = &http.Transport{DialContext: p.dial, MaxIdleConnsPerHost: 64, DisableCompression: true}
	p.serve = p.serveHTTP
	p.Heal()
	t.Cleanup(p.Refuse)
	return p
}

// Refuse closes every connection, and refuses new ones.
func (p *Proxy) Refuse() {
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
}

// Drop swallows requests, and replies that are under way. The caller hears nothing until it gives up.
func (p *Proxy) Drop() { p.change(func(f *faults) { f.drop = true }) }

// Delay adds to each round trip, half on the way there. A request that is on
// its way arrives even if its caller gives up, so a long delay makes writes commit late.
func (p *Proxy) Delay(roundTrip time.Duration) { p.change(func(f *faults) { f.delay = roundTrip }) }

// LoseReplies makes the proxy drop the reply to one in every so many committed writes, and close that connection.
func (p *Proxy) LoseReplies(every int) { p.change(func(f *faults) { f.loseEvery = int64(every) }) }

// RefuseWrites closes the connection of each write before that reaches the store. Reads go on.
func (p *Proxy) RefuseWrites() { p.change(func(f *faults) { f.readOnly = true }) }

// Redirect sends all further requests to another Consul, as if that had taken the place of the backends.
func (p *Proxy) Redirect(backend string) { p.redirected.Store(&backend) }

// Heal ends all faults.
func (p *Proxy) Heal() {
	p.t.Helper()
	p.change(func(f *faults) { *f = faults{} })
	if p.stop == nil {
		// A child that another test has just forked holds a closed listener open until its exec.
		var listener net.Listener
		Eventually(p.t, "the proxy's port", func() (err error) {
			listener, err = net.Listen("tcp", p.Addr)
			return err
		})
		p.stop = p.serve(listener)
	}
}

func (p *Proxy) serveHTTP(listener net.Listener) (stop func()) {
	server := &http.Server{Handler: http.HandlerFunc(p.forward)}
	go func() { _ = server.Serve(listener) }()
	return func() {
		_ = server.Close()
		p.transport.CloseIdleConnections()
	}
}

// Lost returns how many replies LoseReplies has cost.
func (p *Proxy) Lost() int { return int(p.lost.Load()) }

func (p *Proxy) change(edit func(*faults)) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	edit(&p.faults)
}

func (p *Proxy) current() faults {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.faults
}

func (p *Proxy) dial(ctx context.Context, network, _ string) (conn net.Conn, err error) {
	first := int(p.dials.Add(1))
	for i := range p.backends {
		if conn, err = new(net.Dialer).DialContext(ctx, network, p.backends[(first+i)%len(p.backends)]); err == nil {
			break
		}
	}
	return conn, err
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	hangUpIf(err != nil)
	p.travel(r)
	writes := r.URL.Path == "/v1/txn" && writingVerb.Match(body)
	waylaid := p.current().waylaid
	held := waylaid.claim(r.RequestURI+string(body), writes)
	if held {
		defer close(waylaid.answeredOrDropped)
		if !waylaid.isReply {
			p.Drop()
			waylaid.hold()
		}
	}

	ctx := r.Context()
	if r.Method != http.MethodGet {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), Patience)
		defer cancel()
	}
	hangUpIf(writes && !held && p.current().readOnly)
	request, err := http.NewRequestWithContext(ctx, r.Method, "http://consul"+r.RequestURI, bytes.NewReader(body))
	hangUpIf(err != nil)
	request.Header = r.Header
	transport := http.RoundTripper(p.transport)
	if backend := p.redirected.Load(); backend != nil {
		transport, request.URL.Host = http.DefaultTransport, *backend
	}
	reply, err := transport.RoundTrip(request)
	hangUpIf(err != nil)
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	hangUpIf(err != nil)

	if writes && reply.StatusCode == http.StatusOK && p.losesThisReply() {
		p.lost.Add(1)
		hangUpIf(true)
	}
	if !held {
		p.travel(r)
	} else if waylaid.isReply {
		waylaid.hold()
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	_, _ = w.Write(body) // the caller may have left
}

// losesThisReply counts a write, and reports whether it is one whose reply is to be lost.
func (p *Proxy) losesThisReply() bool {
	count, every := p.commits.Add(1), p.current().loseEvery
	return every > 0 && count%every == 0
}

// travel waits for the delay of one direction of a round trip.
func (p *Proxy) travel(r *http.Request) {
	now := p.current()
	if now.drop {
		<-r.Context().Done()
	}
	hangUpIf(now.drop)
	time.Sleep(now.delay / 2)
}

// hangUpIf leaves the handler, and closes its connection without a reply.
func hangUpIf(condition bool) {
	if condition {
		panic(http.ErrAbortHandler)
	}
}
