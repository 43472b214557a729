package faults

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestCallersWhoWaitForACounterLeaveTurnsForIDs(t *testing.T) {
	t.Parallel()
	forValue := get("/v1/sequences/orders/next")
	for name, request := range map[string]string{
		"alone": forValue, "behind another request": get("/healthz") + forValue, "unfinished": forValue[:len(forValue)-1],
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			consul := harness.SharedConsul(t)
			proxy := harness.StartProxy(t, consul.Addr)
			d := harness.StartDaemon(t, consul.NewFleet().Via(proxy.Addr).Flags("--max-wait", "1m")...).WaitReserved(2 * time.Minute)
			d.Run("sequence", "create", "orders", "--block", "1")
			proxy.Drop()
			defer proxy.Heal()
			harness.Eventually(t, "an ID while all the others wait", func() error {
				const released = `idgen_errors_total{status="STORE"}`
				before := d.Metric(released)
				crowdUntilBusy(t, d, request)
				if err := exchange(d.Dial(), get("/v1/ids"), http.StatusOK); err != nil {
					return err
				}
				if d.Metric(released) > before {
					return errors.New("the ID came only once the others had stopped waiting")
				}
				return nil
			})
		})
	}
}

// crowdUntilBusy sends a request on more connections than one user has turns. It returns when one has been refused,
// which shows that the rest hold all the turns that they may take, or else when all have ended.
func crowdUntilBusy(t *testing.T, d *harness.Daemon, request string) {
	const callers = 600
	refusals := make(chan bool, callers)
	for range callers {
		conn := d.Dial()
		_, err := io.WriteString(conn, request)
		check(t, err)
		go func() {
			reply := make([]byte, 4096)
			n, _ := conn.Read(reply)
			refusals <- bytes.Contains(reply[:n], []byte("BUSY"))
		}()
	}
	for range callers {
		if <-refusals {
			return
		}
	}
}

func TestTheSocketTakesAnyHost(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	var conn net.Conn = d.Dial()
	for i, host := range []string{"Host: ", "Host:", "host:\t", "Host: " + d.Socket, "Host: /run/idgen@a b.sock:80", "Host: %2Frun%2Fidgen.sock"} {
		const body = `{"start":"700"}`
		path := fmt.Sprint("/v1/sequences/orders", i)
		for request, phrase := range map[string]string{
			"GET /v1/ids HTTP/1.1\r\n" + host + "\r\n\r\n":                                                    `"ids"`,
			fmt.Sprintf("PUT %s HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", path, host, len(body), body): `"next":"700"`,
		} {
			if err := exchange(conn, request, http.StatusOK, phrase); err != nil {
				t.Errorf("%q: %v", request, err)
				conn = d.Dial()
			}
		}
	}
}
