package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// releaseOf returns a daemon's version without the commit.
func releaseOf(d *harness.Daemon) string { return strings.Fields(d.Status().Version)[0] }

// wantRow looks for a line of a table that has these cells. A cell * stands for any.
func wantRow(t *testing.T, table string, cells ...string) {
	t.Helper()
	for line := range strings.Lines(table) {
		got := strings.Fields(line)
		for i := range min(len(got), len(cells)) {
			if cells[i] == "*" {
				got[i] = "*"
			}
		}
		if strings.Join(got, " ") == strings.Join(cells, " ") {
			return
		}
	}
	t.Errorf("no row %q in:\n%s", cells, table)
}

func TestMachinesDescribesEachHolder(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	long := harness.StartDaemon(t, fleet.Flags("--machines", "11-99")...)
	harness.StartDaemon(t, fleet.Flags("--machines", "2", "--lease-ttl", "45s")...)
	harness.StartDaemon(t, fleet.Flags("--machines", "4")...).Stop()

	table, release := long.Run("machines"), releaseOf(long)
	wantRow(t, table, fmt.Sprint(*long.Status().Machine), "*", "held", "*", release, "2", "6h", "this daemon")
	wantRow(t, table, "2", "*", "held", "*", release, "2", "45s")
	wantRow(t, table, "4", "*", "*", "*", release, "2", "-")
}

func TestMachinesShowsWhatWasLastSeenWhileConsulIsDown(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*harness.Proxy){"refusing": (*harness.Proxy).Refuse, "silent": (*harness.Proxy).Drop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := newFleet(t)
			proxy, viaProxy := proxied(t, fleet)
			other := harness.StartDaemon(t, fleet.Flags("--machines", "2")...)
			began := time.Now()
			// A pinned daemon needs no listing for its lease, so only its watch on the fleet can have seen the other.
			d := harness.StartDaemon(t, viaProxy.Flags("--machines", "4", "--log-level", "debug")...)
			d.WaitLogged("looked at the fleet's numbers")
			fault(proxy)
			var seen protocol.Machines
			must(t, json.Unmarshal([]byte(d.Try("machines", "--json").Stdout), &seen))
			if seen.SeenAt.Before(began) || seen.SeenAt.After(time.Now()) {
				t.Errorf("the list is said to be from %v, and the daemon started at %v", seen.SeenAt, began)
			}

			release := releaseOf(other)
			other.Stop()
			result := d.Try("machines")
			wantFailure(t, result, "last seen at "+seen.SeenAt.Format(time.RFC3339), "the store did not answer")
			wantRow(t, result.Stdout, "2", "*", "held", "*", release, "2", "1m")
			wantRow(t, result.Stdout, "4", "*", "held", "*", release, "2", "1m", "this daemon")
			if name == "refusing" {
				wantProblem(t, d.HTTP().Get("/v1/machines"), 503, "STORE") // A program that did not ask for an old list gets none.
			}

			proxy.Heal()
			harness.Eventually(t, "a fresh list", func() error { return d.Try("machines").Err() })
			if now := d.Machines(); now.Machines[0].State == "held" || now.StoreError != "" || !now.SeenAt.IsZero() {
				t.Errorf("with Consul back, the list is %+v", now)
			}
		})
	}
}

func TestMachinesListsItsOwnNumberAfterARestartWithoutConsul(t *testing.T) {
	t.Parallel()
	proxy, fleet := proxied(t, newFleet(t))
	d := harness.StartDaemon(t, fleet.Flags()...)
	proxy.Refuse()
	d.Kill()
	result := d.Start().WaitReady().Try("machines")
	wantFailure(t, result, "has not seen the fleet", "the store did not answer")
	wantRow(t, result.Stdout, fmt.Sprint(*d.Status().Machine), "*", "held", "*", releaseOf(d), "2", "*", "this daemon")
}
