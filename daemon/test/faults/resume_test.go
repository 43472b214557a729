package faults

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestRestartsWhileConsulIsDead(t *testing.T) {
	t.Parallel()
	const restarts = 50 // of each kind
	consul := harness.StartConsul(t, harness.ConsulOptions{Durable: true})
	fleet, v := consul.NewFleet(), newValues(t)
	d := startPlain(t, fleet.Flags()...)
	createCounters(d)
	v.drawAll(d)
	key, load := numberKey(t, d.WaitReserved(2*time.Minute)), v.streamAcrossRestarts(d)
	load.waitServed()

	consul.Kill()
	reservedUntil := time.Now().Add(time.Duration(d.Status().LeaseLeftMS) * time.Millisecond)
	for i := range restarts {
		for _, end := range []func(){d.Kill, d.Stop} {
			before := v.firstID(d)
			end()
			if after := v.firstID(d.Start()); after <= before {
				t.Fatalf("restart %d went from the ID %d to %d", i+1, before, after)
			}
			if status := d.Status(); !status.Resumed || status.LeaseLeftMS < (time.Until(reservedUntil)-5*time.Second).Milliseconds() {
				t.Fatalf("after restart %d the status is %+v", i+1, status)
			}
		}
	}
	load.waitServed()
	check(t, refusal(v.tryCounters(d.Dial())[0], protocol.Store)) // Blocks of sequences do not outlast a crash.

	unbroken := v.stream(d)
	consul.Restart()
	waitRenewed(t, fleet, key)
	v.drawAll(d)
	unbroken.wantUnbroken("the return of Consul")
	wantNoFence(t, fleet, d)
	if records := fleet.Records("machines/"); len(records) != 1 || numberKey(t, d) != key {
		t.Errorf("the daemon went from %s to %s, and used %d numbers", key, numberKey(t, d), len(records))
	}
}

func TestASettingThatIsChangedBackKeepsTheResume(t *testing.T) {
	t.Parallel()
	each(t, map[string][]string{
		"numbers":     {"--machines", "0,2"},
		"workers":     {"--workers", "7"},
		"reservation": {"--reservation", "1h"},
		"lease-ttl":   {"--lease-ttl", "20s"},
		"prefix":      {"--consul-prefix", "mistyped"},
		"layout":      {"--layout", "js53"},
	}, func(t *testing.T, change []string) {
		r := startResumable(t, nil)
		right := r.Flags
		r.link.Refuse()
		for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
			r.Kill()
			r.Flags = slices.Concat(right, change)
			r.Start()
			harness.Eventually(t, "the daemon to answer or to exit", func() error {
				if !r.Running() {
					return nil
				}
				err := onNewConnection(r.Daemon, func(conn *harness.Conn) error { _, err := conn.Info(); return err })
				if err == nil {
					r.Signal(signal)
				}
				return err
			})
			r.Wait()

			r.Flags = right
			if !r.Start().WaitListening().Status().Resumed {
				t.Fatalf("after the signal %q the status is %+v", signal, r.Status())
			}
		}
		r.stream(r.Daemon).waitServed()
	})
}

func TestPinnedNumbersServeAtOnceAfterACrash(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		fleet, v := harness.SharedConsul(t).NewFleet(), newValues(t)
		d := harness.StartDaemon(t, fleet.Flags(l.flags("7")...)...)
		v.streamAcrossRestarts(d).waitServed()
		for range 3 {
			session := fleet.Record("machines/7").Session
			d.Kill()
			v.firstID(d.Start())
			harness.Eventually(t, "the new process to lock the number", func() error {
				if now := fleet.Record("machines/7").Session; now == "" || now == session {
					return fmt.Errorf("the session is %q", now)
				}
				return nil
			})
		}
		wantNoFence(t, fleet, d)
	})
}

// Another host can take a number when both its session and its ceiling have ended. On default settings that takes
// minutes, so this test compares the two with the release's, and the next one lets a failover happen.
func TestPinnedNumbersAreTiedUpNoLongerThanInTheRelease(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		consul := harness.SharedConsul(t)
		measure := func(binary string) (sessionTTL string, reserved time.Duration) {
			fleet := consul.NewFleet()
			d := harness.NewDaemon(t, fleet.Flags(l.flags("7")...)...)
			d.Binary = binary
			d.Start().WaitReady().WaitReserved(50 * time.Second)
			pair := fleet.Record("machines/7")
			session, _, err := consul.API.Session().Info(pair.Session, nil)
			check(t, err)
			record := decode(t, pair.Value)
			return session.TTL, timeOf(d, record.Ceiling).Sub(time.UnixMilli(record.TimeMS))
		}
		oldTTL, oldReserved := measure(harness.ReleasedBinary(t))
		if ttl, reserved := measure(harness.Binary(t)); ttl != oldTTL || reserved.Round(time.Second) > oldReserved.Round(time.Second) {
			t.Errorf("the session's TTL went from %s to %s, and the reservation from %v to %v", oldTTL, ttl, oldReserved, reserved)
		}
	})
}

func TestPinnedNumbersFailOverDespiteALongReservation(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		fleet, v := harness.SharedConsul(t).NewFleet(), newValues(t)
		flags := fleet.Flags(l.flags("7", "--lease-ttl", "3s", "--reservation", "6h")...)
		first := harness.StartDaemon(t, flags...)
		harness.StartDaemon(t, fleet.Flags(l.flags("8", "--lease-ttl", "3s")...)...) // It keeps the store from falling silent.
		first.Kill()
		v.streamAcrossRestarts(first.Start()).waitServed()
		standby := v.stream(harness.NewDaemon(t, flags...).Start())

		first.Kill()
		standby.waitServed()

		// The first host's resume record is still there, but its ceiling has passed.
		conn := first.Start().WaitListening().Dial()
		harness.Eventually(t, "the first host to see its successor", func() error {
			err := v.tryIDs(conn)
			if err == nil {
				t.Fatal("the first host serves beside its successor")
			}
			return refusal(err, protocol.NoLease, "is held by")
		})
		standby.waitServed()
		wantNoFence(t, fleet, first)
	})
}
