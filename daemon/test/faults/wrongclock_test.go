package faults

import (
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// fenceFarAhead has a daemon whose clock is 1,000 hours ahead raise a fence, and returns a newcomer who is held up by it.
func fenceFarAhead(t *testing.T, v *values) (*harness.Consul, harness.Fleet, *harness.Daemon) {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	fleet := consul.NewFleet()
	flags := fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")
	ahead := harness.NewDaemon(t, flags...)
	ahead.Clock = harness.NewClock(t, 1000*time.Hour)
	createCounters(ahead.Start().WaitReady())
	v.drawAll(ahead)
	consul.Wipe()
	waitFenced(t, fleet)
	v.wantBlocked(ahead)
	ahead.Run("recover", "--margin", "1000000")
	ahead.Stop()

	// Beats from the future are no sign of life, so the newcomer first waits for a witness, and then blocks the counters.
	waiting := harness.NewDaemon(t, flags...).Start().WaitListening()
	conn := waiting.Dial()
	harness.Eventually(t, "the fence to hold the newcomer", func() error {
		_, err := conn.IDs(1)
		return refusal(err, protocol.NoLease, "a fence holds IDs")
	})
	return consul, fleet, waiting
}

func TestAFenceFromAClockFarAheadIsLeftBehindUnderANewPrefix(t *testing.T) {
	t.Parallel()
	v := newValues(t)
	consul, _, waiting := fenceFarAhead(t, v)
	export := waiting.Run("export")
	waiting.Stop()

	moved := harness.StartDaemon(t, consul.NewFleet().Flags()...)
	moved.Import(export)
	moved.Run("recover", "--margin", "1000000")
	v.drawAll(moved.WaitReady())
}

func TestAFenceFromAClockFarAheadCanBeLowered(t *testing.T) {
	t.Parallel()
	v := newValues(t)
	consul, fleet, waiting := fenceFarAhead(t, v)
	check(t, lacks(waiting.Status().Reason, "idgen fleet lower-fence"))
	snapshot, before := consul.Snapshot(), fleet.Record("fleet").ModifyIndex

	wantAsksFirst(t, waiting, "fleet", "lower-fence")
	if fleet.Record("fleet").ModifyIndex != before {
		t.Fatal("the fleet record changed without a yes")
	}
	check(t, lacks(waiting.Run("fleet", "lower-fence", "--yes"), "Lowered the fence"))
	v.wantBlocked(waiting)
	waiting.Run("recover", "--margin", "1000000")
	v.drawAll(waiting)
	check(t, lacks(waiting.Run("fleet", "lower-fence", "--yes"), "Nothing to do"))

	// A restore brings the far fence back, but the daemon remembers that it was lowered.
	consul.Restore(snapshot)
	v.wantBlocked(waiting)
	waiting.Stop()
	v.stream(waiting.Start()).waitServed()
}

func TestANumberSpentByAClockFarAheadCanBeReclaimed(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		fleet, v := harness.SharedConsul(t).NewFleet(), newValues(t)
		d := harness.NewDaemon(t, fleet.Flags(l.flags("7")...)...)
		d.Clock = harness.NewClock(t, 365*24*time.Hour)
		check(t, v.tryIDs(d.Start().WaitReady().Dial()))
		bystander := harness.StartDaemon(t, fleet.Flags(l.flags("8")...)...)
		if result := bystander.Try("fleet", "reclaim", "7", "--yes"); result.Code != 2 || lacks(result.Stderr, "is held by") != nil {
			t.Errorf("reclaiming a number that is held gave %+v", result)
		}
		d.Stop()

		d.Clock = nil
		conn := d.Start().WaitListening().Dial()
		harness.Eventually(t, "the number to be spent", func() error { return refusal(v.tryIDs(conn), protocol.NoLease, "idgen fleet reclaim") })
		wantAsksFirst(t, d, "fleet", "reclaim", "7")
		check(t, refusal(v.tryIDs(conn), protocol.NoLease), lacks(d.Run("fleet", "reclaim", "7", "--yes"), "Lowered the ceiling of number 7"))
		v.stream(d).waitServed()
		check(t, lacks(d.Run("fleet", "reclaim", "7", "--yes"), "Nothing to do"), lacks(d.Run("fleet", "reclaim", "9"), "Nothing to do"))
		wantNoFence(t, fleet, d, bystander)
	})
}

// wantAsksFirst requires that a repair shows its risk, both in a dry run and when it refuses to go on without a yes.
func wantAsksFirst(t *testing.T, d *harness.Daemon, args ...string) {
	t.Helper()
	planned, unasked := d.Try(append(args, "--dry-run")...), d.Try(args...)
	if planned.Code != 0 || unasked.Code != 2 {
		t.Errorf("the dry run gave %+v, and the run without a terminal %+v", planned, unasked)
	}
	check(t, lacks(planned.Stdout+planned.Stderr, "Would lower", "can repeat"), lacks(unasked.Stderr, "can repeat", "--yes"))
}
