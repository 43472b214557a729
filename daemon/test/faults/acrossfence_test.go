package faults

import (
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// restoredFleet is a fleet on default settings whose Consul has been restored while two holders were cut off.
type restoredFleet struct {
	*values
	fleet     harness.Fleet
	link      *harness.Proxy
	connected []*stream // of a holder with a long reservation, and of one with a short one
	cutOff    *stream   // of a holder with a long reservation that Consul has forgotten
	fence     int64

	newcomer *harness.Daemon // may take only the two numbers that Consul has forgotten
	served   chan uint64     // gets the newcomer's first ID
}

// This test waits out a real fence of 70 s. It raises its fences before it calls Parallel, and its file is
// the first of the package, so that the other tests run during the wait.
func TestConnectedHoldersServeAcrossTheFence(t *testing.T) {
	fleets := map[string]*restoredFleet{"one restore": restoreFleet(t, 1), "two restores": restoreFleet(t, 2)}
	t.Parallel()
	thread, err := layout.Parse("thread")
	check(t, err)
	for name, f := range fleets {
		var first uint64
		select {
		case first = <-f.served:
		case <-time.After(harness.Patience):
			t.Fatalf("%s: the newcomer has not served: %+v", name, f.newcomer.Status())
		}
		if tick := int64(thread.Value(first, layout.Time)); tick < f.fence || thread.Value(first, layout.Machine) != 2 {
			t.Errorf("%s: the newcomer's first ID is of tick %d and machine %d; the fence is at %d", name, tick, thread.Value(first, layout.Machine), f.fence)
		}
		f.stream(f.newcomer).waitServed()

		late := harness.StartDaemon(t, f.fleet.Flags()...)
		f.firstID(late)
		if status := late.Status(); *status.Machine%2 != 0 || status.ShortReservation != "even" {
			t.Errorf("%s: the odd numbers are still fenced, yet a newcomer has the status %+v", name, status)
		}
		f.link.Heal()
		for _, s := range append(f.connected, f.cutOff) {
			s.wantUnbroken(name)
		}
	}
}

func restoreFleet(t *testing.T, restores int) *restoredFleet {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	f := &restoredFleet{values: newValues(t), fleet: consul.NewFleet(), link: harness.StartProxy(t, consul.Addr), served: make(chan uint64, 1)}
	// Without spread, two holders of a number in one tick would issue the very same IDs.
	start := func(fleet harness.Fleet, flags ...string) *harness.Daemon {
		return startPlain(t, fleet.Flags(append(flags, "--spread=false")...)...)
	}
	long, short := start(f.fleet), start(f.fleet, "--machines", "0")
	f.connected = []*stream{f.stream(long.WaitReserved(time.Minute)), f.stream(short.WaitReserved(50 * time.Second))}
	snapshot := consul.Snapshot()
	createCounters(long) // A daemon notices a restore by what it remembers having written since the snapshot.

	lostLong, lostShort := start(f.fleet.Via(f.link.Addr)), start(f.fleet.Via(f.link.Addr), "--machines", "2")
	lostNumber := *lostLong.Status().Machine
	f.cutOff = f.stream(lostLong.WaitReserved(3 * time.Minute))
	f.stream(lostShort).waitServed()
	f.link.Refuse()
	// The other tests may outlast its reservation. By then the newcomer has long been served.
	heal := time.AfterFunc(2*time.Minute, f.link.Heal)
	t.Cleanup(func() { heal.Stop() })
	lostCeiling := decode(t, f.fleet.Record(numberKey(t, lostLong)).Value).Ceiling

	for range restores {
		consul.Restore(snapshot)
		f.fence = waitFenced(t, f.fleet)
		f.wantBlocked(long)
	}
	record := decode(t, f.fleet.Record("fleet").Value)
	if left := time.Until(timeOf(long, f.fence)); left > 71*time.Second || record.LongFence < lostCeiling {
		t.Errorf("the short fence is %v ahead, and the long one at %d, for a forgotten ceiling of %d", left, record.LongFence, lostCeiling)
	}
	check(t, lacks(long.Run("status", "--ids-only"), "a fence is up until", "this daemon serves on"))

	f.newcomer = harness.NewDaemon(t, f.fleet.Flags("--spread=false", "--machines", fmt.Sprint("2,", lostNumber))...)
	conn := f.newcomer.Start().WaitListening().Dial()
	harness.Eventually(t, "the fence to hold the newcomer", func() error { return refusal(f.tryIDs(conn), protocol.NoLease, "fence") })
	f.repeat(func() error {
		runs, err := conn.IDs(500)
		if err == nil {
			f.ids.Add("the newcomer", runs...)
			select {
			case f.served <- runs[0].First:
			default:
			}
		}
		return err
	})
	return f
}

func TestConnectedHolderOfShardsServesAcrossTheFence(t *testing.T) {
	t.Parallel()
	consul, v := harness.StartConsul(t, harness.ConsulOptions{}), newValues(t)
	fleet := consul.NewFleet()
	d := harness.StartDaemon(t, fleet.Flags(leasings["shards"].flags("6-7", "--lease-ttl", "12s", "--clock-tolerance", "2s")...)...)
	unbroken, snapshot := v.stream(d.WaitReserved(10*time.Second)), consul.Snapshot()
	createCounters(d)
	consul.Restore(snapshot)
	time.Sleep(time.Until(timeOf(d, waitFenced(t, fleet))))
	unbroken.wantUnbroken("a fence")
}
