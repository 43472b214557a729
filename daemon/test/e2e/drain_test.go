package e2e

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// keepAlive is one HTTP connection, which is never opened again.
type keepAlive struct {
	t      *testing.T
	conn   net.Conn
	reader *bufio.Reader
}

func dialKeepAlive(t *testing.T, network, addr string) keepAlive {
	t.Helper()
	conn, err := net.Dial(network, addr)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(harness.Patience)))
	return keepAlive{t, conn, bufio.NewReader(conn)}
}

// want sends a request, and checks the status and the Connection header of the reply.
func (k keepAlive) want(request string, status int, closes bool) {
	k.t.Helper()
	k.send(request)
	k.receive(status, closes)
}

// send sends a request without a Content-Length, as `curl -X POST` does.
func (k keepAlive) send(request string) {
	k.t.Helper()
	_, err := fmt.Fprintf(k.conn, "%s HTTP/1.1\r\nHost: idgen\r\n\r\n", request)
	must(k.t, err)
}

func (k keepAlive) receive(status int, closes bool) (body []byte) {
	k.t.Helper()
	reply, err := http.ReadResponse(k.reader, nil)
	must(k.t, err)
	defer reply.Body.Close()
	body, err = io.ReadAll(reply.Body)
	if must(k.t, err); reply.StatusCode != status || reply.Close != closes {
		k.t.Fatalf("got %d with close=%t, want %d with close=%t: %s", reply.StatusCode, reply.Close, status, closes, body)
	}
	return body
}

const stillOpen = "closing the HTTP connections"

func TestAStopTellsKeepAliveCallersToReconnect(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	d := harness.StartDaemon(t, "--http", addr, "--http-ids")
	callers := []keepAlive{dialKeepAlive(t, "tcp", addr), dialKeepAlive(t, "unix", d.Socket)}
	for _, caller := range callers {
		caller.want("POST /v1/ids", 200, false)
	}
	// Neither a scraper nor a client of the binary protocol holds a stop up.
	dialKeepAlive(t, "tcp", addr).want("GET /metrics", 200, false)
	binary := d.Dial()

	d.Signal(syscall.SIGTERM)
	harness.Eventually(t, "the drain to begin", func() error {
		if d.HTTP().Get("/readyz").Status != http.StatusServiceUnavailable {
			return errors.New("the daemon is ready")
		}
		return nil
	})
	nextID(t, binary)
	dialKeepAlive(t, "tcp", addr).want("GET /healthz", 200, true)
	dialKeepAlive(t, "tcp", addr).want("POST /v1/ids", 200, true)
	for _, caller := range callers {
		caller.want("POST /v1/ids", 200, true)
	}
	if code := d.Wait(); code != 0 || strings.Contains(d.Log(), stillOpen) {
		t.Errorf("the daemon exited with %d, or waited out its limit", code)
	}
}

func TestAStopDoesNotWaitForEverForAnIdleCaller(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	idle := dialKeepAlive(t, "unix", d.Socket)
	idle.want("POST /v1/ids", 200, false)
	d.Stop()
	wantMentions(t, d.Log(), stillOpen)
	if _, err := idle.reader.ReadByte(); !errors.Is(err, io.EOF) {
		t.Errorf("want a plain close, got %v", err)
	}
}

func TestADaemonWithoutALeaseSendsCallersOfIDsElsewhere(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	harness.NewDaemon(t, "--consul", harness.FreeAddr(t), "--http", addr, "--http-ids", "--max-wait", "10ms").Start().WaitListening()
	caller := dialKeepAlive(t, "tcp", addr)
	for _, request := range []string{"GET /healthz", "POST /v1/uuids", "POST /v1/tokens", "POST /v1/objectids", "GET /metrics"} {
		caller.want(request, 200, false)
	}
	caller.want("POST /v1/ids", 503, true)
}
