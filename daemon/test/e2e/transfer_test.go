package e2e

import (
	"net/http"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// everyKind draws IDs, sequence values and keys from one daemon after another, and checks that none repeats.
type everyKind struct {
	t                 *testing.T
	ids, values, keys *harness.Ledger
}

func newEveryKind(t *testing.T) everyKind {
	return everyKind{t, newLedger(t), newLedger(t), newLedger(t)}
}

// drawFrom returns the calls for IDs.
func (e everyKind) drawFrom(d *harness.Daemon) []call {
	e.t.Helper()
	loads := []*load{
		startLoad(e.t, d, e.ids, ids(5000)),
		startLoad(e.t, d, e.values, sequenceValues("orders", 500)),
		startLoad(e.t, d, e.keys, poolKeys("links", 200)),
	}
	waitAllServed(loads, 10)
	for _, l := range loads {
		l.stop()
	}
	return loads[0].history()
}

func TestMoveFromTheEmbeddedStoreToConsul(t *testing.T) {
	t.Parallel()
	kinds := newEveryKind(t)
	old := startWithClock(t, "--machines", "5")
	createCounters(t, old)
	fleet := newFleet(t)
	importer := harness.StartDaemon(t, fleet.Flags("--machines", "6")...)

	retire := []string{"export", "--retire", "--state-dir", old.StateDir}
	wantFailure(t, old.Try(retire...), old.StateDir)
	// The old daemon's clock is ahead, so only the imported ceiling stops the new daemon from reusing its ticks.
	old.Clock.Set(8 * time.Second)
	calls := kinds.drawFrom(old)
	old.Stop()
	export := old.Run(retire...)
	wantNoStart(t, old, "retire")

	importFinal := func(file string) {
		if err := importer.Exec(harness.Command{Args: []string{"import", "--final"}, Stdin: file}).Err(); err != nil {
			t.Fatal(err)
		}
	}
	importFinal(export)
	heir := harness.StartDaemon(t, fleet.Flags("--machines", "5")...)
	wantOrdered(t, append(calls, kinds.drawFrom(heir)...))

	// A second import only raises, so it takes no counter back.
	importFinal(old.Run(retire...))
	kinds.drawFrom(importer)
}

func TestImportedBackupIsBlockedUntilRecovered(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		kinds := newEveryKind(t)
		lost := harness.StartDaemon(t, newFleet(t).Flags("--machines", "1", "--lease-ttl", "6s")...)
		createCounters(t, lost)
		kinds.drawFrom(lost)
		backup := lost.Run("export")
		kinds.drawFrom(lost)
		lost.Kill()

		d := harness.StartDaemon(t, append(store, "--machines", "2", "--lease-ttl", "6s")...)
		d.Import(backup)
		for range 2 {
			conn := d.Dial()
			_, err := conn.Sequence("orders", 1)
			wantRefusal(t, err, protocol.Blocked, "idgen recover")
			_, _, err = conn.Keys("links", 1)
			wantRefusal(t, err, protocol.Blocked, "idgen recover")
			wantProblem(t, d.HTTP().Get("/v1/sequences/orders/next"), 409, "BLOCKED")
			nextID(t, conn)
			if !d.Status().Blocked {
				t.Error("the status does not show the block")
			}
			d.Stop()
			d.Start().WaitReady()
		}

		d.Run("recover", "--margin", "100000000")
		if kinds.drawFrom(d); d.Status().Blocked {
			t.Error("the status still shows the block")
		}
	})
}

func TestImportRefusesANameThatDiffers(t *testing.T) {
	t.Parallel()
	source := harness.StartDaemon(t)
	createCounters(t, source)
	source.Stop()
	export := source.Run("export", "--retire", "--state-dir", source.StateDir)

	for _, tc := range []struct{ name, path, settings, absent string }{
		{"orders", "/v1/sequences/orders", `{"stride":"2"}`, "/v1/keys/links"},
		{"links", "/v1/keys/links", `{}`, "/v1/sequences/orders"}, // the same settings, but another secret
	} {
		d := harness.StartDaemon(t, newFleet(t).Flags()...)
		d.HTTP().JSON(http.MethodPut, tc.path, tc.settings, nil)
		wantFailure(t, d.Exec(harness.Command{Args: []string{"import"}, Stdin: export}), tc.name)
		wantProblem(t, d.HTTP().Get(tc.absent), 404, "NOT_FOUND")
		getValues(t, d.HTTP(), tc.path+"/next")
	}
}
