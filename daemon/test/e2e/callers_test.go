package e2e

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestMetricsSayWhoDrewWhat(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t)
	d, tcp := newOnTCP(t, newFleet(t).Flags(append(quickRollCall, "--http-ids")...)...)
	d.Clock = harness.NewClock(t, 0)
	createCounters(t, d.Start().WaitReady())
	d.Clock.Set(fullAge) // A young claim's lanes end within moments.
	d.WaitReserved(time.Hour)
	d.Run("sequence", "create", "invoices", "--scoped")

	must(t, d.Exec(harness.Command{Args: []string{"sequence", "next", "orders", "--count", "700"}, User: harness.Nobody}).Err())
	tcp.JSON(http.MethodGet, "/v1/keys/links/next?count=30", "", nil)
	tcp.JSON(http.MethodGet, "/v1/ids?count=40", "", nil)
	for _, path := range []string{"sequences/orders/next?count=5", "sequences/invoices/next?scope=a", "sequences/invoices/next?scope=b", "tokens?count=9"} {
		d.HTTP().JSON(http.MethodGet, "/v1/"+path, "", nil)
	}
	conn := d.Dial()
	nextID(t, conn)
	harness.Eventually(t, "a lane", func() error {
		_, err := conn.Lane(time.Now().Add(fullAge), time.Hour)
		return err
	})

	for series, want := range map[string]float64{
		`caller_drawn_total{kind="sequence",name="orders",uid="65534"}`: 700,
		`caller_drawn_total{kind="sequence",name="orders",uid="0"}`:     5,
		`caller_drawn_total{kind="sequence",name="invoices",uid="0"}`:   2,
		`caller_drawn_total{kind="key",name="links",uid="tcp"}`:         30,
		`caller_issued_total{kind="id",uid="tcp"}`:                      40,
		`caller_issued_total{kind="id",uid="0"}`:                        1,
		`caller_issued_total{kind="token",uid="0"}`:                     9,
		`caller_lanes{uid="0"}`:                                         1,
		`caller_lanes{uid="65534"}`:                                     0,
		`issued_total{kind="sequence"}`:                                 707,
		`issued_total{kind="id"}`:                                       41,
		`id_capacity`:                                                   8_192_000,
	} {
		if got := d.Metric("idgen_" + series); got != want {
			t.Errorf("%s is %v, want %v", series, got, want)
		}
	}
	harness.Eventually(t, "the closed connections to be counted out", func() error {
		root, nobody := d.Metric(`idgen_caller_connections{uid="0"}`), d.Metric(`idgen_caller_connections{uid="65534"}`)
		if root != 2 || nobody != 0 {
			return fmt.Errorf("root has %v, want the open one and the scrape; nobody has %v", root, nobody)
		}
		return nil
	})

	var local, remote protocol.Callers
	d.HTTP().JSON(http.MethodGet, "/v1/callers", "", &local)
	tcp.JSON(http.MethodGet, "/v1/callers", "", &remote)
	if !slices.ContainsFunc(local.Processes, func(p protocol.CallerProcess) bool { return p.PID == os.Getpid() && p.Lanes == 1 }) {
		t.Errorf("this process and its lane are not among %+v", local.Processes)
	}
	if len(remote.Processes) > 0 || len(remote.Users) != 3 {
		t.Errorf("over TCP, the report is %+v", remote)
	}
}
