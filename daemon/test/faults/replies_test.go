package faults

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: idgen\r\n\r\n" }

// It does not run in parallel, since the replies must pile up before the first is dropped as a stall.
func TestUnreadRepliesOfOneUserAreBounded(t *testing.T) {
	const allowance = 32 << 20
	for name, path := range map[string]string{"tokens": "/v1/tokens?count=10000&length=128", "UUIDs": "/v1/uuids?count=10000"} {
		t.Run(name, func(t *testing.T) {
			d := startPlain(t)
			size := len(d.HTTP().Get(path).Body)
			var unread []*harness.Conn
			var asked []time.Time // times of the requests that are too recent to have been dropped as stalled
			harness.Eventually(t, "a refusal", func() error {
				conn, start := d.Dial(), make([]byte, len("HTTP/1.1 200"))
				asked = append(asked, time.Now())
				_, writeErr := io.WriteString(conn, get(path))
				_, readErr := io.ReadFull(conn, start)
				if check(t, writeErr, readErr); string(start) != "HTTP/1.1 200" {
					return nil
				}
				unread = append(unread, conn)
				if asked = slices.DeleteFunc(asked, func(at time.Time) bool { return time.Since(at) > 9*time.Second }); len(asked)*size > allowance {
					t.Fatalf("%d replies of %d bytes are unread", len(asked), size)
				}
				return fmt.Errorf("%d were granted", len(unread))
			})
			if len(unread)*size < allowance*3/4 {
				t.Errorf("refused after only %d replies of %d bytes", len(unread), size)
			}
			harness.Eventually(t, "the reason", func() error {
				return exchange(d.Dial(), get(path), http.StatusServiceUnavailable, "BUSY", "unread")
			})

			// Small requests, and other users, are served as ever.
			check(t, exchange(d.Dial(), get("/v1/ids"), http.StatusOK))
			wantOtherUserServed(t, d)
			for _, conn := range unread {
				check(t, conn.Close())
			}
			harness.Eventually(t, "large replies again", func() error { return exchange(d.Dial(), get(path), http.StatusOK) })
		})
	}

	t.Run("binary", func(t *testing.T) {
		d := startPlain(t)
		probe, request := d.Dial(), protocol.AppendRequest(nil, protocol.OpUUID4, 65536, nil)
		stalled := 0
		harness.Eventually(t, "a short reply", func() error {
			for range 32 {
				_, err := d.Dial().Write(bytes.Repeat(request, 8)) // for more than the kernel buffers
				check(t, err)
				stalled++
			}
			body, err := probe.Call(protocol.OpUUID4, 65536, nil)
			if check(t, err); len(body) != 2<<10 {
				return fmt.Errorf("it has %d bytes", len(body))
			}
			return nil
		})
		if stalled < allowance/(128<<10) {
			t.Errorf("replies shrank after only %d were left unread", stalled)
		}
	})
}

func TestHTTPRequestPastTheLayoutsCapacityIsBusy(t *testing.T) {
	t.Parallel()
	// The layout has 25,600 IDs a second, so these callers would otherwise all wait for some six seconds.
	d := harness.StartDaemon(t, "--layout", "js53")
	var callers sync.WaitGroup
	var busy atomic.Int64
	for range 16 {
		conn := d.Dial()
		callers.Go(func() {
			err := exchange(conn, get("/v1/ids?count=10000"), http.StatusServiceUnavailable, "BUSY", "ask for fewer")
			if err == nil {
				busy.Add(1)
			} else if lacks(err.Error(), "200 OK") != nil {
				t.Error(err)
			}
		})
	}
	if callers.Wait(); busy.Load() == 0 {
		t.Error("all were served")
	}
}
