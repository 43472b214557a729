package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// pair is two daemons of a fleet on a Consul of their own. One of them will be away during a restore.
type pair struct {
	consul     *harness.Consul
	fleet      harness.Fleet
	away, home *harness.Daemon
}

func startPair(t *testing.T) pair {
	p := pair{consul: harness.StartConsul(t, harness.ConsulOptions{})}
	p.fleet = p.consul.NewFleet()
	start := func(number string) *harness.Daemon {
		return harness.StartDaemon(t, p.fleet.Flags("--machines", number, "--lease-ttl", "3s", "--clock-tolerance", "1s")...)
	}
	p.away, p.home = start("0"), start("1")
	createCounters(p.home)
	return p
}

// snapshot returns a state of the store that both daemons remember having gone beyond.
func (p pair) snapshot(t *testing.T) []byte {
	snapshot := p.consul.Snapshot()
	for range 2 { // a daemon has noted a write by the time that it sends the next
		waitRenewed(t, p.fleet, "machines/0", "machines/1")
	}
	return snapshot
}

func TestBlockHeldThroughARecoveryIsDropped(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"the store has passed it": "5000000", "the store is still behind it": ""}, func(t *testing.T, block string) {
		p, v := startPair(t), newValues(t)
		create := []string{"sequence", "create", "large"}
		if block != "" {
			create = append(create, "--block", block)
		}
		p.home.Run(create...)
		draw := func(d *harness.Daemon, count uint32) {
			conn := d.Dial()
			harness.Eventually(t, "values", func() error {
				runs, err := conn.Sequence("large", count)
				v.orders.Add(d.Socket, runs...)
				return err
			})
		}
		snapshot := p.snapshot(t)

		// One daemon takes far more than it serves, unseen by the other.
		p.home.Signal(syscall.SIGSTOP)
		draw(p.away, 20_000)
		harness.Eventually(t, "a block in hand", func() error {
			var record struct {
				Next uint64 `json:",string"`
			}
			if err := json.Unmarshal(p.fleet.Record("sequences/large").Value, &record); err != nil || record.Next < 21_000 {
				return errors.Join(fmt.Errorf("%d values are taken", record.Next), err)
			}
			return nil
		})
		p.away.Signal(syscall.SIGSTOP)
		p.consul.Restore(snapshot)
		p.home.Signal(syscall.SIGCONT)
		waitFenced(t, p.fleet)
		p.home.Run("recover", "--margin", "20100")
		draw(p.home, 100)

		p.away.Signal(syscall.SIGCONT)
		waitRenewed(t, p.fleet, "machines/0")
		draw(p.away, 1000)
		draw(p.home, 30_000)
	})
}

// The daemon that knows most is cut off, or has gone. Nothing may go on before the operator says how far it can have come.
func TestRecoverHasNoDefaultMargin(t *testing.T) {
	t.Parallel()
	p, v := startPair(t), newValues(t)
	v.drawAll(p.home)
	snapshot := p.snapshot(t)
	p.home.Signal(syscall.SIGSTOP)
	v.drawAll(p.away)
	p.away.Kill()
	p.consul.Restore(snapshot)
	p.home.Signal(syscall.SIGCONT)
	p.home.Run("sequence", "create", "probe")
	check(t, failure(p.home.Try("recover", "--margin", "probe=0", "--all"), "orders", "strict", "links", "--margin NAME=N"))

	plain := p.home.Try("recover")
	check(t, lacks(plain.Stdout, "orders", "links", "an hour"), lacks(plain.Stderr, "--margin N", "--seen FILE", "--nothing-lost"))
	if plain.Code != 2 {
		t.Errorf("without a margin, the exit code is %d", plain.Code)
	}
	check(t, failure(p.home.Try("recover", "--nothing-lost"), "orders"))
	v.wantBlocked(p.home)
	p.home.Run("recover", "--margin", "*=2100", "--yes")
	v.drawAll(p.home)
}

// A daemon that is cut off goes on serving its blocks, long after the operator has counted what was issued.
func TestTheAllowanceCoversBlocksThatACutOffDaemonGoesOnServing(t *testing.T) {
	t.Parallel()
	each(t, map[string]string{"a margin": "--margin", "the values seen": "--seen"}, func(t *testing.T, flag string) {
		consul, v := harness.StartConsul(t, harness.ConsulOptions{}), newValues(t)
		fleet := consul.NewFleet()
		link, viaLink := fleet.Proxied(t)
		lost, cutOff := harness.StartDaemon(t, fleet.Flags(shortLease...)...), harness.StartDaemon(t, viaLink.Flags(shortLease...)...)
		lost.Run("sequence", "create", "orders")
		draw := func(d *harness.Daemon, count uint32) {
			runs, err := d.Dial().Sequence("orders", count)
			check(t, err)
			v.orders.Add(d.Socket, runs...)
		}
		snapshot := consul.Snapshot()
		draw(cutOff, 10)
		link.Refuse()
		lost.Kill()
		consul.Restore(snapshot)

		d, value := harness.NewDaemon(t, fleet.Flags(shortLease...)...).Start().WaitListening(), "10"
		if flag == "--seen" {
			value = writeBeside(t, d, "seen.csv", "name,max\norders,10\n")
		}
		check(t, lacks(d.Run("recover", flag, value), "ALLOWANCE"))
		draw(d, 400)
		draw(cutOff, 400)
	})
}

func TestDaemonThatMissedARestoreRaisesNoSecondFence(t *testing.T) {
	t.Parallel()
	p, v := startPair(t), newValues(t)
	snapshot := p.snapshot(t)
	v.drawAll(p.away, p.home)
	p.away.Stop()
	p.consul.Restore(snapshot)
	waitFenced(t, p.fleet)
	p.home.Run("recover", "--margin", "1000000")
	fence := waitFenced(t, p.fleet) // as the recovery left it

	v.drawAll(p.home, p.away.Start())
	if now := waitFenced(t, p.fleet); now != fence {
		t.Errorf("the fence moved from %d to %d", fence, now)
	}
}

func TestRecoveryPassesADamagedCounter(t *testing.T) {
	t.Parallel()
	p, v := startPair(t), newValues(t)
	p.home.Run("sequence", "create", "broken")
	wantUntouched := inFleet(t, p.consul, p.fleet).spoil(t, recordDamages["damaged"], "sequences/broken")
	snapshot := p.snapshot(t)
	v.drawAll(p.away, p.home)
	p.consul.Restore(snapshot)
	waitFenced(t, p.fleet)
	v.wantBlocked(p.away, p.home)

	result := p.home.Try("recover", "--margin", "10000")
	check(t, lacks(result.Stdout, "Recovered"), lacks(result.Stderr, "warning", "broken"))
	v.drawAll(p.away, p.home)
	check(t, failure(p.home.Try("sequence", "next", "broken"), useBackup))
	wantUntouched()
}

// Recovery must not lift the block while it cannot read a counter. Newer daemons can read that counter, and would
// serve it without its having been skipped ahead.
func TestRecoveryStopsAtACounterOfANewerFormat(t *testing.T) {
	t.Parallel()
	p, v := startPair(t), newValues(t)
	p.home.Run("sequence", "create", "newer")
	newer := p.fleet.Record("sequences/newer")
	newer.Value = []byte(`{"format":3}`)
	_, err := p.consul.API.KV().Put(newer, nil)
	check(t, err)
	snapshot := p.snapshot(t)
	v.drawAll(p.away, p.home)
	p.consul.Restore(snapshot)
	v.wantBlocked(p.away, p.home)

	check(t, failure(p.home.Try("recover", "--margin", "10000"), "upgrade idgen"))
	v.wantBlocked(p.away, p.home)
}

func TestOldCopyOfTheEmbeddedStoreIsNoticed(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*harness.Daemon){"stopped": (*harness.Daemon).Stop, "killed": (*harness.Daemon).Kill}, func(t *testing.T, end func(*harness.Daemon)) {
		s := newEmbedded(t, "--clock-tolerance", "1s")
		v := s.use(t)
		old := readFile(t, s.path("store.json"))
		v.drawAll(s.Start())
		end(s.Daemon)
		check(t, os.WriteFile(s.path("store.json"), old, 0o600))

		v.wantBlocked(s.Start())
		s.Run("recover", "--margin", "10000")
		v.drawAll(s.Daemon)
	})
}
