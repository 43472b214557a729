package faults

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func dialTCP(t *testing.T, addr string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// exchange sends bytes, and returns an error unless the HTTP reply has the status and the phrases.
func exchange(conn net.Conn, request string, status int, phrases ...string) error {
	_ = conn.SetDeadline(time.Now().Add(harness.Patience))
	_, _ = io.WriteString(conn, request) // the daemon may answer and close before it has read it all
	reply, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	text, err := httputil.DumpResponse(reply, true)
	if reply.StatusCode != status {
		return fmt.Errorf("want the status %d, got: %.500s", status, text)
	}
	return errors.Join(err, lacks(string(text), phrases...))
}

func TestBinaryRequestLimits(t *testing.T) {
	t.Parallel()
	conn := harness.StartDaemon(t).Dial()
	body, err := conn.Call(protocol.OpUUID4, 65536, nil)
	if check(t, err); len(body) != 128<<10 {
		t.Errorf("the highest count got a reply of %d bytes", len(body))
	}
	_, err = conn.Call(protocol.OpUUID4, 65537, nil)
	check(t, refusal(err, protocol.BadRequest, "1 to 65536"))

	// The longest body is read whole, and refused only as a name.
	_, err = conn.Sequence(strings.Repeat("n", 1024), 1)
	check(t, refusal(err, protocol.BadRequest, "name"))
	_, err = conn.Call(protocol.OpUUID4, 1, nil)
	check(t, err)

	// One byte more is refused on its header alone.
	_, err = conn.Write(protocol.AppendRequest(nil, protocol.OpSequence, 1, make([]byte, 1025))[:protocol.HeaderSize])
	check(t, err)
	_, err = conn.Reply()
	check(t, refusal(err, protocol.BadRequest, "at most 1024 bytes"), closed(conn))
}

func TestHTTPRequestLimits(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	d := harness.StartDaemon(t, "--http", addr, "--http-ids")
	d.Run("sequence", "create", "orders")
	withHeaderOf := func(size int) string {
		const start, end = "GET /healthz HTTP/1.1\r\nHost: idgen\r\nPadding: ", "\r\n\r\n"
		return start + strings.Repeat("x", size-len(start)-len(end)) + end
	}
	post := func(size int) string {
		return fmt.Sprintf("POST /v1/sequences/orders/next HTTP/1.1\r\nHost: idgen\r\nContent-Length: %d\r\n\r\n", size)
	}
	const chunked = "POST /v1/sequences/orders/next HTTP/1.1\r\nHost: idgen\r\nTransfer-Encoding: chunked\r\n\r\n"
	tcp, unix := func() net.Conn { return dialTCP(t, addr) }, func() net.Conn { return d.Dial() }
	for name, c := range map[string]struct {
		dial    func() net.Conn
		request string
		status  int
		phrase  string
	}{
		"highest count":      {tcp, get("/v1/uuids?count=10000"), 200, "ids"},
		"count past it":      {tcp, get("/v1/uuids?count=10001"), 400, "1 to 10000"},
		"longest header":     {unix, withHeaderOf(8192), 200, "ok"},
		"header past it":     {unix, withHeaderOf(8193), 431, "8192 bytes"},
		"the same on TCP":    {tcp, withHeaderOf(8193), 431, "8192 bytes"},
		"longest body":       {tcp, post(4096) + strings.Repeat(" ", 4096), 200, "ids"},
		"body past it":       {tcp, post(4097), 413, "4096 bytes"},
		"chunks past it":     {tcp, chunked + "1000\r\n" + strings.Repeat(" ", 4096) + "\r\n1\r\n", 413, "4096 bytes"},
		"an operator's body": {unix, post(1<<20) + strings.Repeat(" ", 1<<20), 200, "ids"},
		"past that":          {unix, post(4<<20+1) + strings.Repeat(" ", 4096), 413, "4194304"},
		"in chunks":          {unix, chunked + "400001\r\n" + strings.Repeat(" ", 4<<20+1), 413, "4194304"},
	} {
		if err := exchange(c.dial(), c.request, c.status, c.phrase); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnAdministratorsRequestThatIsCutShortIsNotCarriedOut(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	conn := d.Dial().Conn.(*net.UnixConn)
	_, err := io.WriteString(conn, "PUT /v1/sequences/orders HTTP/1.1\r\nHost: idgen\r\nContent-Length: 20000\r\n\r\n"+strings.Repeat(" ", 9000))
	check(t, err, conn.CloseWrite())
	check(t, exchange(conn, "", http.StatusBadRequest))
	check(t, exchange(d.Dial(), get("/v1/sequences/orders"), http.StatusNotFound))
}

func TestStalledCallersAreDroppedAfterTenSeconds(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	d := harness.StartDaemon(t, "--http", addr)
	frame := protocol.AppendRequest(nil, protocol.OpSequence, 1, []byte(strings.Repeat("n", 1000)))
	const halfHeader, timedOut = "GET /healthz HTTP/1.1\r\nHo", http.StatusRequestTimeout

	unfinished := func(conn *harness.Conn, sent int, drip bool) func() error {
		return func() error {
			_, _ = conn.Write(frame[:sent]) // a failure shows in the reply
			for ; drip && sent < len(frame); sent++ {
				time.Sleep(200 * time.Millisecond)
				_, err := conn.Write(frame[sent : sent+1])
				drip = err == nil
			}
			_, err := conn.Reply()
			return errors.Join(refusal(err, protocol.BadRequest, "did not arrive within 10s"), closed(conn))
		}
	}
	neverReads := func(conn net.Conn, request []byte) func() error {
		return func() (err error) {
			for err = conn.SetDeadline(time.Now().Add(harness.Patience)); err == nil; {
				_, err = conn.Write(request)
			}
			if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
				return nil
			}
			return err
		}
	}
	overHTTP := func(conn net.Conn, request string) func() error {
		return func() error { return exchange(conn, request, timedOut, "did not arrive within 10s") }
	}

	began := time.Now()
	silent, silentTCP, rested := d.Dial(), dialTCP(t, addr), dialServed(t, d, 1)[0]
	var stalls sync.WaitGroup
	for name, stall := range map[string]func() error{
		"half a header":         unfinished(d.Dial(), 3, false),
		"half a body":           unfinished(d.Dial(), 500, false),
		"a byte at a time":      unfinished(d.Dial(), 1, true),
		"never reads":           neverReads(d.Dial(), protocol.AppendRequest(nil, protocol.OpUUID4, 65536, nil)),
		"HTTP, half a header":   overHTTP(d.Dial(), halfHeader),
		"HTTP, the same on TCP": overHTTP(dialTCP(t, addr), halfHeader),
		"HTTP, half a body":     overHTTP(d.Dial(), "POST /v1/import HTTP/1.1\r\nHost: idgen\r\nContent-Length: 9\r\n\r\n{"),
		"HTTP, never reads":     neverReads(d.Dial(), []byte(get("/v1/uuids?count=10000"))),
		"silent on TCP": func() error {
			_ = silentTCP.SetDeadline(time.Now().Add(harness.Patience))
			_, err := io.ReadAll(silentTCP)
			return err
		},
	} {
		stalls.Go(func() {
			err := stall()
			// The upper bound leaves room for a starved machine.
			if took := time.Since(began); err != nil || took < 9*time.Second || took > 30*time.Second {
				t.Errorf("%s: ended after %v: %v", name, took, err)
			}
		})
	}
	defer stalls.Wait()
	newValues(t).stream(d).waitServed()
	stalls.Wait()

	// A connection that idles between requests must not be treated as stalled.
	for _, conn := range []*harness.Conn{silent, rested} {
		_, err := conn.Call(protocol.OpUUID4, 1, nil)
		check(t, err)
	}
}

// Any user can make the daemon call the store, so those calls have bounds too.
func TestCallsToAStuckStoreAreBounded(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	link := harness.StartProxy(t, fleet.Addr)
	d := harness.StartDaemon(t, fleet.Via(link.Addr).Flags("--lease-ttl", "10m", "--max-wait", "100ms")...)
	v := newValues(t)
	createCounters(d)
	v.drawAll(d)
	s := v.stream(d.WaitReserved(2 * time.Minute))
	link.Drop()

	asked := 0
	harness.Eventually(t, "one new name too many", func() error {
		conns := make([]*harness.Conn, 300)
		for i := range conns {
			asked++
			conns[i] = d.Dial()
			defer conns[i].Close()
			_, err := conns[i].Write(protocol.AppendRequest(nil, protocol.OpSequence, 1, fmt.Append(nil, "absent-", asked)))
			check(t, err)
		}
		for _, conn := range conns {
			if _, err := conn.Reply(); refusal(err, protocol.Store) != nil {
				return refusal(err, protocol.Busy, "256 new names")
			}
		}
		return errors.New("all were let through")
	})

	var inquiries sync.WaitGroup
	var refused atomic.Int64
	for range 30 {
		conn := d.Dial()
		inquiries.Go(func() {
			inquiry := get("/v1/machines")
			if exchange(conn, inquiry, http.StatusServiceUnavailable, "BUSY", "8 other requests") == nil {
				refused.Add(1)
			}
		})
	}
	if inquiries.Wait(); refused.Load() == 0 {
		t.Error("30 inquiries were let through at once")
	}

	s.wantUnbroken("a stuck store")
	link.Heal()
	conn := d.Dial()
	harness.Eventually(t, "new names to be looked up again", func() error {
		_, err := conn.Sequence("absent", 1)
		return refusal(err, protocol.NotFound)
	})
}
