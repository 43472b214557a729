//go:build !race

package simulation

import (
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// These stories are about long reservations, resuming, and fences.

func (h *host) number() uint64 { return h.process.node.Leases.Held()[0] }

func (s *story) wantWhyShort(h *host, want lease.ShortReason) {
	s.t.Helper()
	if got := h.process.node.Leases.LastReservation().WhyShort; got != want {
		s.t.Fatalf("at %v, the reservation of %s is short for the reason %q, want %q", s.now, h.name, got, want)
	}
}

func TestAfterTenMinutesADaemonServesThroughSixHoursWithoutConsulRestartsIncluded(t *testing.T) {
	skipIfShort(t)
	s := tell(t, "thread", 1024)
	a := s.startHost()
	s.run(10 * time.Minute)
	s.consul.loseQuorum(7 * time.Hour)
	for range 5 {
		s.run(time.Hour)
		a.crash()
		a.start()
		s.run(time.Millisecond)
		s.wantIDs(a, protocol.OK)
		a.stop(a.start)
		s.run(4 * time.Second)
		s.wantIDs(a, protocol.OK)
	}
	s.run(59 * time.Minute)
	s.wantIDs(a, protocol.OK)
	s.run(time.Minute)
	s.wantIDs(a, protocol.NoLease)
	s.run(time.Hour + aftermath + 15*time.Second) // with the roll call
	s.wantIDs(a, protocol.OK)
}

func TestPinnedNumberResumesAtOnceAndStillFailsOver(t *testing.T) {
	for _, layoutName := range []string{"thread", "instagram"} {
		s := tell(t, layoutName, 8)
		a, b := s.startPinned(5), s.startPinned(5)
		a.crash()
		a.start()
		s.run(time.Millisecond)
		s.wantIDs(a, protocol.OK)
		s.run(time.Minute)
		s.wantIDs(b, protocol.NoLease)

		a.crash()
		s.run(2*time.Minute + time.Second) // Its hold lasts for two TTLs at most.
		s.wantIDs(b, protocol.OK)
	}
}

func TestFleetOf400ThatLosesEveryHostIsServedAgainAtOnce(t *testing.T) {
	skipIfShort(t)
	s := tell(t, "thread", 1024)
	s.startHost()
	for range 399 {
		s.after(s.between(0, 4*time.Second), s.addHost().start)
	}
	s.run(6 * time.Second)
	for _, h := range s.hosts {
		s.wantWhyShort(h, "")
		h.crash()
	}
	for range 400 {
		s.after(s.between(0, 4*time.Second), s.addHost().start)
	}
	s.run(5 * time.Second)
	for _, h := range s.hosts[400:] {
		s.wantIDs(h, protocol.OK)
	}
}

func TestConnectedHoldersServeThroughTwoRestores(t *testing.T) {
	s := tell(t, "thread", 16)
	s.startHost().stop(nil) // It founds a fleet with long reservations.
	before := s.startPinned(2)
	old := s.consul.snapshot()
	before.stop(nil)
	s.run(moment)
	holders := []*host{s.startPinned(2), s.startPinned(3), s.startHost()}
	cutOff := s.startHost()
	holders = append(holders, cutOff)
	s.run(time.Minute)
	cutOff.cut(time.Hour)

	for range 2 {
		s.run(11 * time.Second)
		s.consul.restore(old)
		s.run(time.Second)
		newcomer := s.startHost()
		for range 68 {
			s.wantIDs(newcomer, protocol.NoLease)
			for _, h := range holders {
				s.wantIDs(h, protocol.OK)
			}
			s.run(time.Second)
		}
		s.run(2 * time.Second)
		s.wantIDs(newcomer, protocol.OK)
		s.wantWhyShort(newcomer, lease.ShortEven)
	}
}

func TestAFleetRaisesOneFenceForOneRestore(t *testing.T) {
	s := tell(t, "thread", 1024)
	for range 40 {
		s.startHost()
	}
	old := s.consul.snapshot()
	s.run(11 * time.Second)
	s.consul.restore(old)
	s.run(time.Minute)
	if fences := s.reached["fence"]; fences != 1 {
		t.Errorf("%d fences were raised", fences)
	}
}

func TestRestartWhileConsulReadsButDoesNotWrite(t *testing.T) {
	s := tell(t, "thread", 1024)
	a := s.startHost()
	s.run(time.Minute)
	a.readOnlyUntil = s.now + time.Hour
	a.trouble(time.Hour)
	s.run(time.Minute)
	a.stop(a.start)
	s.run(5 * time.Second)
	s.wantIDs(a, protocol.OK)
}

func TestOddNumberStaysFencedForTheLongestReservation(t *testing.T) {
	skipIfShort(t)
	s := tell(t, "thread", 16)
	s.startHost()
	forgotten := s.startHost()
	s.run(10 * time.Minute)
	forgotten.cut(7 * time.Hour)
	s.consul.wipe()
	s.run(time.Second)

	rival := s.startPinned(forgotten.number())
	s.run(5 * time.Hour)
	s.wantIDs(rival, protocol.NoLease)
	s.run(time.Hour + time.Minute)
	s.wantIDs(rival, protocol.OK)
}

func TestHolderWhoseCeilingHadPassedDoesNotCrossTheFence(t *testing.T) {
	s := tell(t, "thread", 4)
	s.startPinned(0)
	first := s.startPinned(2)
	old := s.consul.snapshot()
	first.cut(3 * time.Minute)
	successor := s.startPinned(2)
	s.run(170 * time.Second)
	s.wantIDs(successor, protocol.OK)

	successor.cut(time.Hour)
	s.consul.restore(old) // The record is the first holder's again, which comes back in 10 s.
	s.run(40 * time.Second)
	s.wantIDs(first, protocol.NoLease)
	s.run(32 * time.Second)
	s.wantIDs(first, protocol.OK)
}

// A claim or a renewal before the fence would give a daemon a ceiling that lets it cross
// a second fence, while the holder that the first restore forgot is still serving.
func TestNothingIsGrantedBetweenTwoRestoresInARow(t *testing.T) {
	for name, returning := range map[string]bool{"to a newcomer": false, "to an earlier holder": true} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, "thread", 4)
			s.startPinned(0)
			earlier := s.startPinned(2)
			if !returning {
				earlier.stop(nil)
				s.run(moment)
			}
			old := s.consul.snapshot()
			earlier.cut(3 * time.Minute)
			forgotten := s.startPinned(2)
			s.run(178 * time.Second)

			forgotten.cut(time.Hour)
			s.consul.restore(old)
			s.run(3 * time.Second)
			earlier.start()
			s.run(12 * time.Second)
			s.consul.restore(old)
			s.run(30 * time.Second)
			s.wantIDs(forgotten, protocol.OK)
			s.wantIDs(earlier, protocol.NoLease)
			if writer := decoded[fleet.Machine](s.consul.table.Entries[fleet.MachineKey(2)].Value); writer.TimeMS > origin.Add(time.Minute).UnixMilli() {
				t.Errorf("the number was written before its fence had passed: %+v", writer)
			}
		})
	}
}

func TestPinnedDaemonRestartsBehindAFence(t *testing.T) {
	s := tell(t, "thread", 16)
	s.startHost()
	pinned := s.startPinned(0)
	s.run(5 * time.Second)
	s.consul.wipe()
	s.run(time.Second)

	pinned.stop(pinned.start)
	s.run(moment)
	for range 80 {
		s.wantIDs(pinned, protocol.OK)
		s.run(time.Second)
	}
}

func TestLeaseOfAnotherFleetIsNotResumed(t *testing.T) {
	s := tell(t, "thread", 16)
	a := s.startHost()
	a.crash()
	a.disk.memory.Identity = "another"
	a.cut(time.Minute)
	a.start()
	s.run(moment)
	s.wantIDs(a, protocol.NoLease)
}

func TestLostNumberIsNotResumed(t *testing.T) {
	s := tell(t, "thread", 4)
	a := s.startPinned(2)
	s.run(time.Minute)
	imported := fmt.Appendf(nil, `{"format":2,"ceiling":%d,"nonce":"import","writes":100}`, s.layout.TickAt(a.wall().Add(time.Hour)))
	must(s.consul.table.Commit("", store.Op{Verb: store.Free, Over: s.consul.table.Entries[fleet.MachineKey(2)], Value: imported}))
	s.consul.notify(false)
	a.trouble(time.Hour)
	clear(a.process.covered)
	s.run(time.Second)
	s.wantIDs(a, protocol.NoLease)

	a.cut(time.Minute)
	a.crash()
	a.start()
	s.run(moment)
	s.wantIDs(a, protocol.NoLease)
}

func TestClockBehindTheMarkWaitsWithoutConsulAndClaimsAnewWithIt(t *testing.T) {
	s := tell(t, "thread", 16)
	a := s.startHost()
	s.run(7 * time.Second)
	s.wantIDs(a, protocol.OK)
	number := a.number()

	a.cut(20 * time.Second)
	a.crash()
	a.stepClock(-time.Hour)
	a.start()
	s.run(10 * time.Second)
	s.wantIDs(a, protocol.NoLease)
	s.run(90 * time.Second) // The pulse lies in its future, and so vouches for nothing.
	s.wantIDs(a, protocol.OK)
	if a.number() == number {
		t.Errorf("the daemon still has the number %d", number)
	}
}

func TestOneOfTwoTwinsGivesUpTheNumber(t *testing.T) {
	for name, prepare := range map[string]func(*story, *host){
		"both resume": func(_ *story, h *host) { h.crash() },
		// The clone's write has the very count that the original has sent in vain, so only the nonce tells them apart.
		"one has a write in doubt": func(s *story, h *host) {
			h.crash()
			h.start()
			s.run(moment)
			h.trap = &trap{phase: "renewal", step: "commit", name: "cut", spring: func(*process) { h.cut(20 * time.Second) }}
			s.run(11 * time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, "thread", 16)
			s.mayRepeat = true // until they notice
			original := s.startHost()
			s.run(time.Minute)
			prepare(s, original)
			number, clone := *original.disk.memory.Number, s.addHost()
			clone.become(original.image())
			clone.start()
			s.run(moment)
			clone.cut(time.Hour)
			original.start()
			s.run(40 * time.Second)
			if clone.number() != number || original.number() == number {
				t.Errorf("the clone has the number %d, and the original %d; want %d and another", clone.number(), original.number(), number)
			}
		})
	}
}

func TestHungDiskStopsNeitherIDsNorAStop(t *testing.T) {
	s := tell(t, "thread", 1)
	a := s.startHost()
	orders := s.createSequence(a)
	a.diskHungUntil = s.now + time.Hour
	s.run(5 * time.Minute)
	s.wantIDs(a, protocol.OK)
	s.wantValue(a, orders, protocol.OK)
	if a.process.node.Memory.SaveError() == nil {
		t.Error("the daemon does not report the disk")
	}
	a.stop(nil)
	s.run(time.Second)
	s.wantIDs(s.startHost(), protocol.OK)
}

func TestDiskThatHangsWhileDaemonsTakeTurnsFailsNoDraw(t *testing.T) {
	s := tell(t, "thread", 16)
	a, b := s.startHost(), s.startHost()
	strict := s.addSequence("strict", 1, protocol.SequenceSettings{Block: new(uint64(1))})
	a.process.create(strict)
	s.run(time.Minute)
	var draws []*draw
	for i := range 40 {
		if i == 20 {
			a.diskHungUntil = s.now + time.Hour
		}
		draws = append(draws, a.process.draw(strict, 1), b.process.draw(strict, 1))
		s.run(moment)
	}
	s.run(maxWait)
	for i, d := range draws {
		if !d.done || d.status != protocol.OK {
			t.Fatalf("draw %d ended with %v", i, d.status)
		}
	}
}
