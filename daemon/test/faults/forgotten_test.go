package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// The tests here are about what a daemon must remember, and what it must forget, to get through a rollback.

func TestDaemonThatWaitedForANumberDoesNotTakeItAfterARestore(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		consul := harness.StartConsul(t, harness.ConsulOptions{})
		fleet, link, v := consul.NewFleet(), harness.StartProxy(t, consul.Addr), newValues(t)
		flags := l.flags("7", "--lease-ttl", "6s", "--clock-tolerance", "1s")
		harness.StartDaemon(t, fleet.Flags(flags...)...).Stop()
		snapshot := consul.Snapshot()
		holder := harness.StartDaemon(t, fleet.Via(link.Addr).Flags(flags...)...)
		waiter := harness.NewDaemon(t, fleet.Flags(flags...)...).Start()
		conn := waiter.WaitListening().Dial()
		harness.Eventually(t, "the waiter to see the holder", func() error { return refusal(v.tryIDs(conn), protocol.NoLease, "is held by") })
		v.stream(holder)

		link.Refuse()
		lost := time.UnixMilli(holder.Status().EpochMS + decode(t, fleet.Record("machines/7").Value).Ceiling)
		consul.Restore(snapshot)
		v.stream(waiter).waitServed()
		if time.Now().Before(lost) {
			t.Errorf("the waiter serves before the holder's ceiling, %v", lost)
		}
	})
}

func TestClaimBelowAnUnreleasedCeilingProvesARestore(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		consul := harness.StartConsul(t, harness.ConsulOptions{})
		fleet, link := consul.NewFleet(), harness.StartProxy(t, consul.Addr)
		flags := l.flags("7", "--lease-ttl", "30s")
		harness.StartDaemon(t, fleet.Flags(flags...)...).Stop()
		snapshot := consul.Snapshot()
		holder := harness.StartDaemon(t, fleet.Via(link.Addr).Flags(flags...)...)
		link.Refuse()
		written := decode(t, fleet.Record("machines/7").Value).Writes
		consul.Restore(snapshot)

		// The newcomer makes up the write count, so the record no longer looks older than the holder remembers it.
		harness.StartDaemon(t, fleet.Flags(flags...)...)
		harness.Eventually(t, "the count to be made up", func() error {
			if writes := decode(t, fleet.Record("machines/7").Value).Writes; writes <= written {
				return fmt.Errorf("it is %d", writes)
			}
			return nil
		})
		link.Heal()
		waitFenced(t, fleet)
		holder.WaitLogged("below the ceiling that this daemon holds")
	})
}

func TestMemberRefusesToFoundItsFleetAgainInAnotherCluster(t *testing.T) {
	t.Parallel()
	home, other := harness.SharedConsul(t), harness.StartConsul(t, harness.ConsulOptions{})
	fleet, v := home.NewFleet(), newValues(t)
	d := harness.StartDaemon(t, fleet.Flags()...)
	createCounters(d)
	v.drawAll(d)
	d.Stop()

	d.Flags = fleet.Via(other.Addr).Flags()
	wantRefusedStart(t, d, home.Addr, other.Addr, "set the address back", "empty state folder")
	if keys, _, err := other.API.KV().Keys(fleet.Prefix, "", nil); err != nil || len(keys) > 0 {
		t.Errorf("the other cluster holds %q, %v", keys, err)
	}

	// The same fleet works at its old address, and at a new one.
	for _, address := range []string{home.Addr, harness.StartProxy(t, home.Addr).Addr} {
		d.Flags = fleet.Via(address).Flags()
		v.drawAll(d.Start())
		wantNoFence(t, fleet, d)
		d.Stop()
	}
}

// wantRefusedStart starts a daemon that must exit with 2 and say the phrases.
func wantRefusedStart(t *testing.T, d *harness.Daemon, phrases ...string) {
	t.Helper()
	result := d.StartAndWait()
	if result.Code != 2 {
		t.Errorf("the daemon exited with %d, want 2", result.Code)
	}
	check(t, lacks(result.Stderr, phrases...))
}

func TestWipedFleetIsNotFoundedAgainWithAnotherLayout(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	fleet := consul.NewFleet()
	d := harness.StartDaemon(t, fleet.Flags()...)
	d.Stop()
	consul.Wipe()
	for flag, value := range map[string]string{"--layout": "snowflake", "--epoch": "2026-02-01", "--tick": "2ms"} {
		d.Flags = fleet.Flags(flag, value)
		wantRefusedStart(t, d, "this daemon has the "+strings.TrimPrefix(flag, "--"), "but its fleet has")
	}
	if pair := fleet.Record("fleet"); pair != nil {
		t.Errorf("a fleet was founded: %s", pair.Value)
	}
}
