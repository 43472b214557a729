package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestStatusSaysFirstThatCountersFail(t *testing.T) {
	t.Parallel()
	proxy, fleet := newFleet(t).Proxied(t)
	d := harness.StartDaemon(t, fleet.Flags("--max-wait", "50ms")...).WaitReserved(time.Minute)
	d.Run("sequence", "create", "invoices", "--block", "1")
	d.Run("sequence", "create", "orders")
	d.Run("sequence", "next", "orders")
	wantMentions(t, d.Run("status"), "ready: serving IDs", fleet.Prefix, "In hand", "sequence orders: 999 values")
	if left := d.Metric(`idgen_values_seconds_left{kind="sequence",name="orders"}`); left <= 0 {
		t.Errorf("the values in hand are said to last %v s", left)
	}

	proxy.Refuse()
	if _, err := d.Dial().Sequence("invoices", 1); err == nil {
		t.Fatal("a strict sequence was served without the store")
	}
	result := d.Try("status")
	if first, _, _ := strings.Cut(result.Stdout, "\n"); result.Code != 1 || !strings.Contains(first, "FAILING") || !strings.Contains(result.Stdout, "sequence invoices") {
		t.Errorf("status exited with %d, and said:\n%s", result.Code, result.Stdout)
	}
	d.Run("status", "--ids-only")
	if reply := d.HTTP().Get("/readyz"); reply.Status != http.StatusOK || d.Metric("idgen_counters_failing") != 1 {
		t.Errorf("readiness must follow IDs alone, and a metric the counters; got %+v", reply)
	}

	proxy.Heal()
	d.Run("sequence", "next", "invoices")
	d.Run("status")
}

func TestTCPWithoutATokenGivesNothingAway(t *testing.T) {
	t.Parallel()
	const tenant, value = "acme-corp", "424242"
	tokenFile := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(tokenFile, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, flags := range map[string][]string{"no token": nil, "issuing": {"--http-ids"}, "a token that is not shown": {"--http-token-file", tokenFile}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			addr := harness.FreeAddr(t)
			d := harness.StartDaemon(t, append(flags, "--http", addr)...)
			d.Run("sequence", "create", "invoices", "--scoped")
			d.Run("sequence", "next", "invoices", "--scope", tenant)
			d.Run("sequence", "create", "orders", "--max", "1000000", "--block", "1")
			d.Run("sequence", "advance", "orders", value, "--yes")
			d.Run("sequence", "next", "orders")
			remote := harness.NewHTTP(t, "tcp", addr)
			for _, path := range []string{"/v1/status", "/v1/machines", "/v1/callers", "/v1/sequences", "/v1/keys", "/v1/sequences/orders", "/v1/sequences/invoices/scopes"} {
				if reply := remote.Get(path); reply.Status != http.StatusForbidden && reply.Status != http.StatusUnauthorized || !strings.Contains(reply.Body, "token") {
					t.Errorf("%s gave %+v", path, reply)
				}
			}
			wantMentions(t, d.HTTP().Get("/metrics").Body, `idgen_sequence_free{name="orders"} 575757`)
			metrics := remote.Get("/metrics").Body
			wantMentions(t, metrics+remote.Get("/healthz").Body+remote.Get("/readyz").Body, "idgen_ready 1", `idgen_sequence_used_ratio{name="orders"} 0.4`+"\n", "ok\nready\n")
			for _, secret := range []string{tenant, "idgen_sequence_free", "idgen_caller_drawn_total"} {
				if strings.Contains(metrics, secret) {
					t.Errorf("the metrics hold %q", secret)
				}
			}
		})
	}
}

func TestOneUserCannotUseUpA32BitSequence(t *testing.T) {
	t.Parallel()
	const most = 1<<31 - 1
	for setting, wantRefusal := range map[string]bool{"24h": true, "0": false} {
		d := harness.StartDaemon(t, "--drain-time", setting)
		d.Run("sequence", "create", "orders", "--max", fmt.Sprint(most))
		conn := d.Dial()
		var drawn uint64
		var err error
		for drawn < most/20 && err == nil {
			var runs []protocol.Run
			if runs, err = conn.Sequence("orders", protocol.MaxCount); err == nil {
				drawn += uint64(runs[0].Length)
			}
		}
		if refused := err != nil && strings.Contains(err.Error(), "--drain-time"); refused != wantRefusal || drawn < most/100 {
			t.Errorf("with a drain-time of %s it drew %d values, and then got %v", setting, drawn, err)
		}
	}
}

func TestAStopDuringAnOutageIsClean(t *testing.T) {
	t.Parallel()
	proxy, fleet := newFleet(t).Proxied(t)
	d := harness.StartDaemon(t, fleet.Flags()...).WaitReserved(time.Minute)
	proxy.Refuse()
	d.Stop()
	if log := d.Start().WaitReady().Log(); strings.Contains(log, "did not stop cleanly") {
		t.Errorf("the log says:\n%s", log)
	}
}

func TestAdministrativeCommandsWaitForTheSocket(t *testing.T) {
	t.Parallel()
	d := harness.NewDaemon(t)
	d.Wrapper = []string{"sh", "-c", `sleep 0.3; exec "$@"`, "sh"}
	d.Start().Run("machines")
}

func TestAListOfConsulAddressesIsRefused(t *testing.T) {
	t.Parallel()
	if result := harness.NewDaemon(t).Try("serve", "--check", "--consul", "a,b"); result.Code == 0 || !strings.Contains(result.Stderr, "not one address") {
		t.Errorf("got %+v", result)
	}
}
