package e2e

import (
	"encoding/json"
	"errors"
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
	clock := harness.NewClock(t, 0)
	start := func(flags ...string) *harness.Daemon {
		d := harness.NewDaemon(t, fleet.Flags(flags...)...)
		d.Clock = clock
		return d.Start().WaitReady()
	}
	long, short := start("--machines", "11-99", "--lease-ttl", "12s", "--reservation", "6h"), start("--machines", "2", "--lease-ttl", "9s")
	start("--machines", "4").Stop()
	clock.Set(fullAge)
	long.WaitReserved(time.Hour)
	short.WaitReserved(5 * time.Second)

	table, release := long.Run("machines"), releaseOf(long)
	wantRow(t, table, fmt.Sprint(*long.Status().Machine), "*", "held", "*", release, "2", "6h", "this daemon")
	wantRow(t, table, "2", "*", "held", "*", release, "2", "9s")
	wantRow(t, table, "4", "*", "*", "*", release, "2", "-")
}

func TestMachinesShowsWhatWasLastSeenWhileTheStoreIsDown(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*harness.Proxy){"refusing": (*harness.Proxy).Refuse, "silent": (*harness.Proxy).Drop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := newFleet(t)
			proxy, viaProxy := fleet.Proxied(t)
			other := harness.StartDaemon(t, fleet.Flags("--machines", "2")...)
			began := time.Now()
			// A pinned daemon needs no listing for its lease, so only its watch on the fleet can have seen the other.
			d := harness.StartDaemon(t, viaProxy.Flags("--machines", "4")...)
			d.WaitReserved(45 * time.Second)
			harness.Eventually(t, "a listing", func() error {
				if !strings.Contains(d.HTTP().Get("/metrics").Body, "\nidgen_numbers_in_use ") {
					return errors.New("no metric counts the numbers yet")
				}
				return nil
			})
			d.HTTP().Get("/v1/status") // The store has answered a moment before it goes.
			fault(proxy)
			var seen protocol.Machines
			if result := d.Try("machines", "--json"); json.Unmarshal([]byte(result.Stdout), &seen) != nil {
				t.Fatalf("no list was printed: %v", result.Err())
			}
			if seen.SeenAt.Before(began) || seen.SeenAt.After(time.Now()) {
				t.Errorf("the list is said to be from %v, and the daemon started at %v", seen.SeenAt, began)
			}

			release := releaseOf(other)
			other.Stop()
			result := d.Try("machines")
			wantFailure(t, result, "last seen at "+seen.SeenAt.Format(time.RFC3339), "the store did not answer")
			wantRow(t, result.Stdout, "2", "*", "held", "*", release, "2", "*")
			wantRow(t, result.Stdout, "4", "*", "held", "*", release, "2", "*", "this daemon")
			if name == "refusing" {
				wantProblem(t, d.HTTP().Get("/v1/machines"), 503, "STORE") // A program that did not ask for an old list gets none.
			}

			proxy.Heal()
			harness.Eventually(t, "a fresh list", func() error { return d.Try("machines").Err() })
			if now := d.Machines(); now.Machines[0].State == "held" || now.StoreError != "" || !now.SeenAt.IsZero() {
				t.Errorf("with the store back, the list is %+v", now)
			}
		})
	}
}

func TestMachinesListsItsOwnNumberAfterARestartWithoutTheStore(t *testing.T) {
	t.Parallel()
	proxy, fleet := newFleet(t).Proxied(t)
	d := harness.StartDaemon(t, fleet.Flags()...).WaitReserved(time.Minute)
	proxy.Refuse()
	d.Kill()
	result := d.Start().WaitReady().Try("machines")
	wantFailure(t, result, "has not seen the fleet", "the store did not answer")
	wantRow(t, result.Stdout, fmt.Sprint(*d.Status().Machine), "*", "held", "*", releaseOf(d), "2", "*", "this daemon")
}
