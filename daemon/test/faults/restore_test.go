package faults

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// A rollback is prepared early in a test, and returns what takes the store back.
type rollback func(*harness.Consul) (apply func())

var rollbacks = map[string]rollback{
	"restore": func(c *harness.Consul) func() {
		snapshot := c.Snapshot()
		return func() { c.Restore(snapshot) }
	},
	"wipe": func(c *harness.Consul) func() { return c.Wipe },
}

// This is the worst case. The store forgets a holder that is cut off from it and goes on serving, and a new daemon
// wants that holder's number.
func TestStoreGoesBackUnderRunningDaemons(t *testing.T) {
	t.Parallel()
	each(t, rollbacks, func(t *testing.T, prepare rollback) {
		each(t, leasings, func(t *testing.T, l leasing) {
			consul := harness.StartConsul(t, harness.ConsulOptions{})
			fleet, link := consul.NewFleet(), harness.StartProxy(t, consul.Addr)
			flags := func(f harness.Fleet, number string) []string {
				return f.Flags(l.flags(number, "--lease-ttl", "10s", "--clock-tolerance", "1s")...)
			}
			v := newValues(t)
			witness := harness.StartDaemon(t, flags(fleet, "0")...)
			createCounters(witness)
			v.drawAll(witness)
			goBack := prepare(consul)
			forgotten := harness.StartDaemon(t, flags(fleet.Via(link.Addr), "1")...)
			v.drawAll(witness, forgotten)
			streams := []*stream{v.stream(witness), v.stream(forgotten)}

			waitRenewed(t, fleet, "machines/0", "machines/1")
			link.Refuse()
			lostCeiling := decode(t, fleet.Record("machines/1").Value).Ceiling
			goBack()
			fence := waitFenced(t, fleet)
			if fence < lostCeiling {
				t.Errorf("the fence %d is below the forgotten ceiling %d", fence, lostCeiling)
			}

			newcomer := harness.NewDaemon(t, flags(fleet, "1")...).Start()
			newcomers := v.stream(newcomer)
			v.wantBlocked(witness, newcomer)
			newcomers.waitServed()
			if fenceTime := time.UnixMilli(newcomer.Status().EpochMS + fence); time.Now().Before(fenceTime) {
				t.Errorf("the newcomer serves before the fence, %v", fenceTime)
			}
			link.Heal()
			v.wantBlocked(witness, newcomer, forgotten)

			// IDs come back with no one's help, on connections that stayed open.
			newcomers.stop()
			newcomer.Stop()
			for _, s := range streams {
				s.waitServed()
			}
			newcomer.Flags = flags(fleet, "2")
			v.wantBlocked(witness, forgotten, newcomer.Start())

			witness.Run("sequence", "create", "later")
			check(t, failure(witness.Try("sequence", "next", "later"), "idgen recover"))

			// The newcomer remembers least, so it must rely on what the others have put back.
			check(t, lacks(newcomer.Run("recover", "--margin", "1000000"), "Recovered", "orders", "strict", "links"))
			v.drawAll(newcomer, witness, forgotten)
			witness.Run("sequence", "next", "later")
		})
	})
}

func TestStoreGoesBackWhileTheOnlyDaemonIsDown(t *testing.T) {
	t.Parallel()
	each(t, rollbacks, func(t *testing.T, prepare rollback) {
		consul := harness.StartConsul(t, harness.ConsulOptions{})
		fleet, v := consul.NewFleet(), newValues(t)
		d := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")...)
		createCounters(d)
		goBack := prepare(consul)
		v.drawAll(d)
		d.Kill()
		goBack()

		v.wantBlocked(d.Start())
		d.Run("recover", "--margin", "1000000")
		v.drawAll(d)
	})
}

// The lease is not renewed between the snapshot and the crash, so only the counters can show the rollback.
func TestCrashJustAfterTheSnapshotIsNoticed(t *testing.T) {
	t.Parallel()
	consul, v := harness.StartConsul(t, harness.ConsulOptions{}), newValues(t)
	d := harness.StartDaemon(t, consul.NewFleet().Flags("--lease-ttl", "10m")...)
	createCounters(d)
	snapshot := consul.Snapshot()
	v.drawAll(d)
	d.Kill()
	consul.Restore(snapshot)
	v.wantBlocked(d.Start())
}

func waitFenced(t *testing.T, fleet harness.Fleet) (fence int64) {
	t.Helper()
	harness.Eventually(t, "a fence", func() error {
		if pair := fleet.Record("fleet"); pair != nil {
			fence = decode(t, pair.Value).Fence
		}
		if fence == 0 {
			return errors.New("there is none")
		}
		return nil
	})
	return fence
}

// wantBlocked waits until each daemon knows of the fence. From then on it may serve no counter.
func (v *values) wantBlocked(daemons ...*harness.Daemon) {
	v.t.Helper()
	for _, d := range daemons {
		conn := d.WaitListening().Dial()
		harness.Eventually(v.t, d.Socket+" to be blocked", func() error {
			blocked := d.Status().Blocked
			var wrong []error
			for _, err := range v.tryCounters(conn) {
				if blocked && err == nil {
					v.t.Fatalf("%s served a counter while blocked", d.Socket)
				}
				wrong = append(wrong, refusal(err, protocol.Blocked, "idgen recover"))
			}
			return errors.Join(wrong...)
		})
	}
}

func wantNoFence(t *testing.T, fleet harness.Fleet, running ...*harness.Daemon) {
	t.Helper()
	if record := fleet.Record("fleet").Value; decode(t, record).Fence != 0 {
		t.Errorf("a fence was raised: %s", record)
	}
	if pulse := fleet.Record("pulse"); pulse != nil && decode(t, pulse.Value).Doubt != nil {
		t.Errorf("the store is in doubt: %s", pulse.Value)
	}
	for _, d := range running {
		if d.Status().Blocked {
			t.Errorf("%s is blocked", d.Socket)
		}
	}
}

func TestOrdinaryEventsRaiseNoFence(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		consul := harness.SharedConsul(t)
		fleet, v := consul.NewFleet(), newValues(t)
		flags := fleet.Flags(l.flags("7", "--lease-ttl", "2s")...)
		first, second := harness.StartDaemon(t, flags...), harness.NewDaemon(t, flags...)
		createCounters(first)
		v.drawAll(first)
		harness.StartDaemon(t, fleet.Flags(l.flags("8", "--lease-ttl", "2s")...)...) // It keeps the store from falling silent.
		for _, end := range []func(*harness.Daemon){(*harness.Daemon).Stop, (*harness.Daemon).Kill} {
			// A restart, a change of holder, and the return of one whose memory is out of date.
			for _, pair := range [][2]*harness.Daemon{{first, first}, {first, second}, {second, first}} {
				end(pair[0])
				v.drawAll(pair[1].Start())
				wantNoFence(t, fleet, pair[1])
			}
		}

		// A holder that is frozen until another has taken its number, and then gets it back.
		first.Signal(syscall.SIGSTOP)
		v.drawAll(second.Start())
		first.Signal(syscall.SIGCONT)
		second.Stop()
		v.drawAll(first)
		wantNoFence(t, fleet, first)
	})
}
