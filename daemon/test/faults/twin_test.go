package faults

import (
	"errors"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// A clone of a virtual machine has its original's lease and blocks. A stop during an outage leaves both
// in the resume record, so two daemons that start from the same slots of that record are such a pair.
func TestATwinGivesUpItsNumberAndItsBlocks(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.SharedConsul(t).NewFleet())
	s.timing = nil
	original, twin := s.found(), s.prepare()
	twin.Start().WaitReady().Stop() // Only a clean stop is sure to have saved its fleet in the state folder.
	twin.Start().WaitReady().Kill()
	key := numberKey(t, original.WaitReserved(time.Minute))
	original.link.Refuse()
	harness.Eventually(t, "the outage to be noticed", func() error { return lacks(original.Log(), "cannot renew") })
	original.Stop()
	twin.InheritFrom(original.Daemon)

	original.link.Heal()
	original.Start()
	waitRenewed(t, s.fleet, key)
	unbroken := s.stream(original.Daemon)
	twin.Start().WaitLogged("another process is using this daemon's lease")
	s.drawAll(twin.Daemon, original.Daemon)
	if numberKey(t, twin.Daemon) == key || numberKey(t, original.Daemon) != key {
		t.Errorf("after %s, the original holds %s and the twin %s", key, numberKey(t, original.Daemon), numberKey(t, twin.Daemon))
	}
	unbroken.wantUnbroken("a twin")
	wantNoFence(t, s.fleet, original.Daemon, twin.Daemon)
}

// A machine that is reverted to a saved state sees only its wall clock jump. It has served on from that state once before.
func TestARevertedMachineServesNothingThatItHadInHand(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.SharedConsul(t).NewFleet())
	s.timing = nil
	s.found()
	m := s.prepare()
	m.Clock = harness.NewClock(t, 0)
	conn := m.Start().WaitReady().WaitReserved(time.Minute).Dial()
	runs, err := conn.Sequence("orders", 1)
	check(t, err)
	s.orders.Add("the machine before it was reverted", protocol.Run{First: runs[0].First, Length: 100, Step: 1})

	m.link.Refuse()
	m.Clock.Set(5 * time.Second)
	idErr, counterErr := s.tryIDs(conn), s.tryCounters(conn)[0]
	check(t, s.orders.Check())
	if idErr == nil || counterErr == nil {
		t.Fatalf("without the store, want neither IDs nor values, but the only refusals are: %v", errors.Join(idErr, counterErr))
	}

	m.link.Heal()
	s.drawAll(m.Daemon)
	wantNoFence(t, s.fleet, m.Daemon)
}
