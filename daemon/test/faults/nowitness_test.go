package faults

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

var defaultTiming = flag.Bool("default-timing", false, "run the tests named Unattended on the default lease-ttl and clock-tolerance, which takes minutes")

// A scene is a fleet whose store is about to lose writes, with no operator at hand.
type scene struct {
	*values
	fleet   harness.Fleet
	timing  []string      // flags for every daemon
	silence time.Duration // after which a store with that timing is no longer trusted
	env     []string      // for the daemons that are prepared from now on
}

func newScene(t *testing.T, fleet harness.Fleet) *scene {
	if *defaultTiming {
		return &scene{values: newValues(t), fleet: fleet, silence: 30 * time.Second}
	}
	return &scene{
		values: newValues(t), fleet: fleet, silence: 3 * time.Second,
		timing: []string{"--lease-ttl", "6s", "--clock-tolerance", "1s", "--reservation", "6h"},
	}
}

// A member is a daemon with a link to the store that a test can cut.
type member struct {
	*harness.Daemon
	link *harness.Proxy
}

// prepare returns a daemon that has not been started. Without spread, two holders of a number in one tick would issue the very same IDs.
func (s *scene) prepare(flags ...string) member {
	link, fleet := s.fleet.Proxied(s.t)
	d := harness.NewDaemon(s.t, append(fleet.Flags(s.timing...), append(flags, "--spread=false")...)...)
	d.Unattended, d.Env = true, s.env
	return member{d, link}
}

// found starts the first daemon, and creates the fleet and its counters.
func (s *scene) found(flags ...string) member {
	m := s.prepare(flags...)
	m.Unattended = false
	createCounters(m.Start().WaitReady())
	m.Unattended = true
	s.drawAll(m.Daemon)
	return m
}

// outlast lets a silence pass. A snapshot that is younger than that looks like a store in use.
func (s *scene) outlast() { time.Sleep(s.silence + time.Second) }

// vanish ends a daemon as the deletion of its pod does.
func (s *scene) vanish(m member) {
	m.Reboot()
	check(s.t, os.RemoveAll(m.StateDir))
}

// press asks a daemon for every kind of value until done returns nil, and ends the test at the first repeat.
func (s *scene) press(m member, what string, done func(protocol.DaemonStatus) error) {
	s.t.Helper()
	conn := m.WaitListening().Dial()
	harness.Eventually(s.t, what, func() error {
		outcome := done(m.Status())
		_, _ = s.tryCounters(conn), s.tryIDs(conn) // Most of these are refused.
		check(s.t, s.ids.Check(), s.orders.Check(), s.strict.Check(), s.keys.Check())
		return outcome
	})
}

// wantOnlyIDs checks that a daemon on a store that has lost writes comes to serve IDs by itself, but no counters.
func (s *scene) wantOnlyIDs(m member) {
	s.t.Helper()
	s.press(m, "IDs", func(status protocol.DaemonStatus) error {
		if !status.Ready || status.Trust == "silent" || status.Trust == "unread" || status.StoreError != "" {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	s.wantBlocked(m.Daemon)
}

// recover is the operator, who comes when all the harm could have been done.
func (s *scene) recover(members ...member) {
	s.t.Helper()
	members[0].Run("recover", "--margin", "1000000")
	for _, m := range members {
		s.drawAll(m.Daemon)
	}
}

func TestUnattendedRestoreAfterAllDaemonsHaveGone(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	s := newScene(t, consul.NewFleet())
	old := s.found()
	snapshot := consul.Snapshot()
	s.drawAll(old.Daemon)
	s.outlast()
	s.vanish(old)
	consul.Restore(snapshot)

	newcomer := s.prepare()
	newcomer.Start()
	s.wantOnlyIDs(newcomer)
	s.recover(newcomer)
}

// An arrival is a daemon that knows nothing of what follows a snapshot. It is prepared just before
// that is taken. The function that it returns brings it to the store after the restore.
type arrival func(s *scene, m member) (arrive func())

var arrivals = map[string]arrival{
	"a new pod": func(_ *scene, m member) func() { return func() { m.Start() } },
	"a pod that was waiting for Consul": func(_ *scene, m member) func() {
		m.link.Refuse()
		m.Start().WaitListening()
		return m.link.Heal
	},
	"a host that was stopped": func(s *scene, m member) func() {
		s.drawAll(m.Start())
		m.Stop()
		return func() { m.Start() }
	},
	"a host that had crashed": func(s *scene, m member) func() {
		s.drawAll(m.Start())
		m.Kill()
		return func() { m.Start() }
	},
	"a host that was cut off long before the snapshot": func(s *scene, m member) func() {
		s.drawAll(m.Start())
		m.link.Refuse()
		s.outlast()
		time.Sleep(s.silence / 3) // The last beat in the snapshot may be so much older than the snapshot.
		return m.link.Heal
	},
}

func TestUnattendedRestoreThatAStrangerReachesFirst(t *testing.T) {
	t.Parallel()
	each(t, arrivals, func(t *testing.T, prepare arrival) {
		consul := harness.StartConsul(t, harness.ConsulOptions{})
		s := newScene(t, consul.NewFleet())
		old, stranger := s.found(), s.prepare()
		arrive := prepare(s, stranger)
		snapshot := consul.Snapshot()
		s.drawAll(old.Daemon)
		s.outlast()
		unbroken := s.stream(old.WaitReserved(3 * time.Minute))
		old.link.Refuse()
		consul.Restore(snapshot)

		arrive()
		s.wantOnlyIDs(stranger)

		// The stranger's beats must not hide the loss from the daemon that knows of it.
		old.link.Heal()
		waitFenced(t, s.fleet)
		check(t, failure(stranger.Try("recover", "--nothing-lost"), "lost writes"))
		s.recover(stranger, old)
		unbroken.wantUnbroken("a restore")
	})
}

func TestUnattendedRestoreThatForgetsALongReservation(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	s := newScene(t, consul.NewFleet())
	founder := s.found("--machines", "10,11")
	snapshot := consul.Snapshot()
	forgotten := s.prepare("--machines", "0-2")
	forgotten.Start().WaitReady()
	s.outlast()
	unbroken := s.stream(forgotten.WaitReserved(3 * time.Minute))
	forgotten.link.Refuse()
	s.vanish(founder)
	consul.Restore(snapshot)

	newcomer := s.prepare("--machines", "0-2")
	s.stream(newcomer.Start()).waitServed()
	check(t, s.ids.Check())
	if got := []string{numberKey(t, forgotten.Daemon), numberKey(t, newcomer.Daemon)}; got[0] != "machines/1" || got[1] == got[0] {
		t.Errorf("the forgotten daemon holds %s, and the newcomer %s", got[0], got[1])
	}
	unbroken.wantUnbroken("a restore")
}

func TestUnattendedRestoreThatTakesBackTheToken(t *testing.T) {
	t.Parallel()
	const rules = `key_prefix "" { policy = "write" } session_prefix "" { policy = "write" }`
	consul := harness.StartConsul(t, harness.ConsulOptions{ACL: true})
	s := newScene(t, consul.NewFleet())
	newToken := func() []string { return []string{"CONSUL_HTTP_TOKEN=" + consul.NewToken(rules).SecretID} }
	s.env = newToken()
	old := s.found()
	snapshot := consul.Snapshot()
	old.Env = newToken()
	old.Kill()
	s.drawAll(old.Start())
	s.outlast()
	consul.Restore(snapshot)
	harness.Eventually(t, "the token to be refused", func() error { return lacks(old.Status().StoreError, "permission denied") })

	newcomer := s.prepare()
	newcomer.Start()
	s.wantOnlyIDs(newcomer)
	s.recover(newcomer)
}

// wantNoSecondFleet checks that a daemon which finds no fleet serves nothing, even to a deployment that creates its counters.
func (s *scene) wantNoSecondFleet(m member) {
	s.t.Helper()
	s.press(m, "the daemon to read its store", func(status protocol.DaemonStatus) error {
		if !status.Ready && status.Trust != "no-fleet" {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	created := m.Try("sequence", "create", "orders", "--block", "100")
	conn := m.Dial()
	harness.Eventually(s.t, "refusals that name the remedy", func() error {
		counterErr, idErr := s.tryCounters(conn)[0], s.tryIDs(conn)
		check(s.t, s.orders.Check(), failure(created, "idgen init"))
		return errors.Join(refusal(counterErr, protocol.Store, "idgen init"), refusal(idErr, protocol.NoLease, "idgen init"))
	})
}

func TestUnattendedWipeThatANewPodReachesFirst(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	s := newScene(t, consul.NewFleet())
	old, newcomer := s.found(), s.prepare()
	identity, unbroken := old.Status().Fleet, s.stream(old.WaitReserved(time.Minute))
	old.link.Refuse()
	consul.Wipe()
	newcomer.Start()
	s.wantNoSecondFleet(newcomer)

	old.link.Heal()
	s.wantOnlyIDs(newcomer)
	if joined := newcomer.Status().Fleet; joined != identity {
		t.Errorf("the newcomer is in the fleet %s, and not in %s", joined, identity)
	}
	s.recover(newcomer, old)
	unbroken.wantUnbroken("a wipe")
}

func TestUnattendedDaemonWithAMistypedPrefix(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.SharedConsul(t).NewFleet())
	s.found()
	astray := s.prepare()
	corrected := astray.Flags
	astray.Flags = append(astray.Flags, "--consul-prefix", s.fleet.Prefix+"x")
	astray.Start()
	s.wantNoSecondFleet(astray)

	astray.Stop()
	astray.Flags = corrected
	s.drawAll(astray.Start())
}

func TestUnattendedOutageEndsWithoutABlockOrAFence(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{Durable: true})
	s := newScene(t, consul.NewFleet())
	first, second, newcomer := s.found(), s.prepare(), s.prepare()
	s.drawAll(second.Start())
	streams := []*stream{s.stream(first.WaitReserved(3 * time.Minute)), s.stream(second.WaitReserved(3 * time.Minute))}

	consul.Kill()
	newcomer.Start()
	s.outlast()
	s.outlast()
	consul.Restart()
	s.drawAll(first.Daemon, second.Daemon, newcomer.Daemon)
	wantNoFence(t, s.fleet, first.Daemon, second.Daemon, newcomer.Daemon)
	for _, unbroken := range streams {
		unbroken.wantUnbroken("an outage")
	}
	if lacks(first.Log()+second.Log()+newcomer.Log(), "no daemon has vouched for the store, so") == nil {
		t.Error("a daemon blocked the fleet for a while")
	}
}

func TestUnattendedDoubtIsLiftedByALateWitness(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.SharedConsul(t).NewFleet())
	witness, newcomer := s.found(), s.prepare()
	witness.link.Refuse()
	s.outlast()
	newcomer.Start()
	s.wantOnlyIDs(newcomer)

	witness.link.Heal()
	s.drawAll(newcomer.Daemon, witness.Daemon)
	wantNoFence(t, s.fleet, newcomer.Daemon, witness.Daemon)
}

func TestADaemonThatIsRestartedDuringItsRollCallIsStillAWitness(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.SharedConsul(t).NewFleet())
	s.timing, s.silence = []string{"--lease-ttl", "18s", "--reservation", "6h"}, 9*time.Second
	lone := s.found()
	lone.WaitReserved(time.Minute)
	lone.link.Refuse()
	s.outlast()
	lone.link.Heal()
	harness.Eventually(t, "a roll call", func() error { return lacks(lone.Status().Trust, "roll-call") })
	lone.Stop()
	lone.Start().WaitListening()
	harness.Eventually(t, "the next process to read the store", func() error {
		if trust := lone.Status().Trust; trust == "silent" {
			t.Fatal("the next process is no witness")
		} else if trust != "trusted" {
			return fmt.Errorf("the store is %s", trust)
		}
		return nil
	})
	s.drawAll(lone.Daemon)
	wantNoFence(t, s.fleet, lone.Daemon)
}
