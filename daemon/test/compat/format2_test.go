package compat

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// foundOnDefaults starts three daemons of the release on default settings, and puts them under load.
func foundOnDefaults(t *testing.T, consul *harness.Consul) *mixedFleet {
	f := &mixedFleet{Fleet: consul.NewFleet(), t: t}
	for number := range 3 {
		f.hosts = append(f.hosts, &host{Daemon: released.newDaemon(t, f.Flags()...).Start().WaitReady(), number: number})
	}
	f.createCounters()
	t.Cleanup(func() { check(t, f.ids.Check(), f.sequence.Check(), f.keys.Check()) })
	t.Cleanup(f.startLoad())
	f.waitServing()
	return f
}

// restart is replace without the wait for renewals, which are 10 s apart on default settings.
func (f *mixedFleet) restart(h *host, next version) {
	f.t.Helper()
	h.Stop()
	h.Binary = next.binary(f.t)
	h.Start().WaitReady()
	f.waitServing()
}

// wantLongReservation waits until a host could serve for hours without Consul.
func (f *mixedFleet) wantLongReservation(h *host) {
	f.t.Helper()
	harness.Eventually(f.t, "a long reservation", func() error {
		if status := h.Status(); status.FleetFormat != 2 || status.LeaseLeftMS < (5*time.Hour).Milliseconds() {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
}

// wantRefusesFormat2 starts the release on a daemon's folders. It must exit and say why.
func wantRefusesFormat2(t *testing.T, d *harness.Daemon) {
	t.Helper()
	d.Binary = released.binary(t)
	result := d.StartAndWait()
	if result.Code == 0 || matches(result.Stderr, "upgrade idgen") != nil {
		t.Errorf("the release gave %+v", result)
	}
	d.Binary = today.binary(t)
}

func TestUpgradeToFormat2UnderLoad(t *testing.T) {
	t.Parallel()
	f := foundOnDefaults(t, harness.SharedConsul(t))
	first, last := f.hosts[0], f.hosts[2]
	for _, h := range f.hosts[:2] {
		f.restart(h, today)
		for _, args := range [][]string{{"fleet", "upgrade"}, {"fleet", "upgrade", "--dry-run"}} {
			if result := first.Try(args...); result.Code != 1 || matches(result.Stdout, "stays in format 1: daemons that know only format 1") != nil {
				t.Fatalf("while the release holds a number, %q gave %+v", args, result)
			}
		}
		if reply := first.HTTP().Do("POST", "/v1/fleet/upgrade", ""); reply.Problem().Code != "BUSY" {
			t.Fatalf("while the release holds a number, the route gave %+v", reply)
		}
		if status := h.Status(); status.FleetFormat != 1 || status.LeaseLeftMS > time.Minute.Milliseconds()+1 {
			t.Fatalf("in a mixed fleet the status is %+v", status)
		}
		harness.Eventually(t, "the status to name the obstacle", func() error { return matches(first.Run("status"), "stays in format 1") })
	}
	f.restart(last, today)
	harness.Eventually(t, "the upgrade to be due", func() error { return matches(first.Run("status"), "upgrade is due: run `idgen fleet upgrade`") })
	check(t, matches(first.Run("fleet", "upgrade", "--dry-run"), "is due"))
	check(t, matches(first.Run("fleet", "upgrade"), "now in format 2"))
	check(t, matches(last.Run("fleet", "upgrade"), "format 2 already"))
	f.settle()

	wantRefusesFormat2(t, harness.NewDaemon(t, f.Flags()...))
	last.Stop()
	wantRefusesFormat2(t, last.Daemon)
	last.Start().WaitReady()
	f.wantLongReservation(last)
	f.waitServing()
}

func TestRestoreToBeforeTheUpgrade(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	f := foundOnDefaults(t, consul)
	snapshot := consul.Snapshot()
	for _, h := range f.hosts {
		f.restart(h, today)
	}
	f.hosts[0].Run("fleet", "upgrade")
	long := f.hosts[1]
	f.restart(long, today) // It may have had an even number.
	f.wantLongReservation(long)
	lost := time.Now().Add(time.Duration(long.Status().LeaseLeftMS) * time.Millisecond)

	f.expectBlocked.Store(true)
	consul.Restore(snapshot)
	// A daemon that has not read the fleet record since the upgrade may raise the first fence, in format 1.
	harness.Eventually(t, "a fence in format 2 above the lost reservation", func() error {
		var record struct {
			Format    int
			Blocked   bool
			LongFence int64 `json:"long_fence"`
		}
		value := f.Record("fleet").Value
		check(t, json.Unmarshal(value, &record))
		if record.Format != 2 || !record.Blocked || time.UnixMilli(long.Status().EpochMS+record.LongFence).Before(lost.Add(-time.Second)) {
			return fmt.Errorf("the fleet record is %s", value)
		}
		return nil
	})
	wantRefusesFormat2(t, harness.NewDaemon(t, f.Flags()...))
	long.Run("recover", "--margin", "5000000")
	goal := long.rounds.Load() + 20
	harness.Eventually(t, "values of every kind", func() error {
		if long.rounds.Load() < goal {
			return fmt.Errorf("the status is %+v", long.Status())
		}
		return nil
	})
}

func TestEmbeddedStoreUpgradesByItself(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Daemon){"stopped": (*harness.Daemon).Stop, "killed": (*harness.Daemon).Kill} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, h := &mixedFleet{t: t}, &host{Daemon: released.startWithCounters(t)}
			draw := func() {
				t.Helper()
				harness.Eventually(t, "values of every kind", func() error { return f.drawRound(h) })
			}
			draw()
			end(h.Daemon)
			h.Binary = today.binary(t)
			h.Start().WaitReady()
			draw()
			if status := h.Status(); status.FleetFormat != 2 || status.Blocked {
				t.Errorf("the status is %+v", status)
			}

			h.Stop()
			wantRefusesFormat2(t, h.Daemon)
			h.Start().WaitReady()
			f.wantLongReservation(h)
			draw()
			check(t, f.ids.Check(), f.sequence.Check(), f.keys.Check())
		})
	}
}
