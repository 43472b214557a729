package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestCutOffFromTheStore(t *testing.T) {
	t.Parallel()
	const ttl, nearTheEnd = 6 * time.Second, 250 * time.Millisecond
	for name, cut := range map[string]func(*harness.Proxy){"refused": (*harness.Proxy).Refuse, "dropped": (*harness.Proxy).Drop} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, fleet := newFleet(t).Proxied(t)
			d := harness.StartDaemon(t, fleet.Flags("--lease-ttl", ttl.String())...)
			l := startLoad(t, d, newLedger(t), ids(100))
			l.waitServed(1)

			var leaseEnd time.Time // at the earliest
			harness.Eventually(t, "a fresh lease", func() error {
				asked := time.Now()
				left := time.Duration(d.Status().LeaseLeftMS) * time.Millisecond
				if leaseEnd = asked.Add(left); left < ttl*3/4 {
					return fmt.Errorf("only %v is left", left)
				}
				return nil
			})
			cut(proxy)
			lapsed := time.Now().Add(ttl) // at the latest
			l.waitAnswered(lapsed, 2)
			for _, c := range l.history() {
				if c.ended.Before(leaseEnd.Add(-nearTheEnd)) && c.err != nil {
					t.Fatalf("%v before the lease's end: %v", leaseEnd.Sub(c.ended), c.err)
				}
				if c.began.After(lapsed) {
					wantRefusal(t, c.err, protocol.NoLease)
				}
			}
			waitNotReady(t, d, fleet.Store())
			if _, err := d.Dial().Call(protocol.OpUUID7, 1, nil); err != nil {
				t.Errorf("a UUID needs no lease, yet: %v", err)
			}

			proxy.Heal()
			l.waitServed(10)
			if status := d.Status(); !status.Ready || status.Blocked {
				t.Errorf("after the outage: %+v", status)
			}
		})
	}
}

func TestDestroyedSessionCausesNoError(t *testing.T) {
	t.Parallel()
	const ttl = 9 * time.Second
	consul := harness.SharedConsul(t)
	fleet := consul.NewFleet()
	d := harness.StartDaemon(t, fleet.Flags("--lease-ttl", ttl.String())...)
	key := fmt.Sprint("machines/", *d.Status().Machine)
	l := startLoad(t, d, newLedger(t), ids(100))
	l.waitServed(1)

	firstLeaseEnd := time.Now().Add(ttl)
	for range 3 {
		destroyed := fleet.Record(key).Session
		_, err := consul.API.Session().Destroy(destroyed, nil)
		must(t, err)
		harness.Eventually(t, "a new lock on the same number", func() error {
			if session := fleet.Record(key).Session; session == "" || session == destroyed {
				return fmt.Errorf("the session is %q", session)
			}
			return nil
		})
	}
	l.waitAnswered(firstLeaseEnd, 1)
	wantNoError(t, l.stop())
	if records := fleet.Records("machines/"); len(records) != 1 {
		t.Errorf("the daemon used %d numbers", len(records))
	}
}

func TestStartedWhileConsulIsDown(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	consul.Kill()
	fleet := consul.NewFleet()
	d := harness.NewDaemon(t, fleet.Flags()...).Start()

	if status := waitNotReady(t, d, consul.Addr); status.Store != "consul" {
		t.Errorf("status: %+v", status)
	}
	conn := d.Dial()
	for until := time.Now().Add(3 * time.Second); time.Now().Before(until); time.Sleep(loadPause) {
		_, err := conn.IDs(1)
		wantRefusal(t, err, protocol.NoLease)
	}
	_, err := conn.Sequence("orders", 1)
	wantRefusal(t, err, protocol.Store)

	consul.Start()
	nextID(t, d.WaitReady().Dial())
	if record := fleet.Record(fmt.Sprint("machines/", *d.Status().Machine)); record == nil || record.Session == "" {
		t.Errorf("the daemon serves without a lock in Consul: %+v", record)
	}
	if _, err := os.Stat(filepath.Join(d.StateDir, "store.json")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the embedded store was opened: %v", err)
	}

	d.Stop()
	d.Flags = nil
	wantNoStart(t, d, d.StateDir, "consul")
}
