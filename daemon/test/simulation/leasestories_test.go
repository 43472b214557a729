//go:build !race

package simulation

import (
	"context"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/protocol"
)

// All along, these stories are checked against the same promises as the random worlds.

func TestDaemonServesThrough45SecondsWithoutConsulAndThenFailsClosed(t *testing.T) {
	s := tell(t, "thread", 1024)
	a := s.startPinned(2)
	for _, calm := range []time.Duration{69, 79, 89} { // The outages begin at different times after a renewal.
		s.run(calm * time.Second)
		s.consul.loseQuorum(45 * time.Second)
		s.run(45 * time.Second)
		s.wantIDs(a, protocol.OK)
	}
	s.run(69 * time.Second)

	s.consul.loseQuorum(30 * time.Minute)
	s.run(45 * time.Second)
	s.wantIDs(a, protocol.OK)
	s.run(15 * time.Second)
	s.wantIDs(a, protocol.NoLease)

	s.run(29*time.Minute + aftermath + 15*time.Second) // with the roll call
	s.wantIDs(a, protocol.OK)
}

func TestCleanStopHandsTheNumberOverAtOnce(t *testing.T) {
	s := tell(t, "thread", 1)
	a, b := s.startHost(), s.startHost()
	s.wantIDs(b, protocol.NoLease)

	a.stop(nil)
	s.run(time.Second / 4)
	s.wantIDs(b, protocol.OK)
}

func TestSuccessorWaitsForTheCeilingOfAHolderThatIsCutOff(t *testing.T) {
	s := tell(t, "thread", 1)
	a, b := s.startHost(), s.startHost()
	s.run(5 * time.Second)

	a.cut(time.Hour)
	a.loseHolds()
	s.run(50 * time.Second)
	s.wantIDs(a, protocol.OK)
	s.wantIDs(b, protocol.NoLease)

	s.run(11 * time.Second)
	s.wantIDs(a, protocol.NoLease)
	s.wantIDs(b, protocol.OK)
}

func TestPartitionStepTheClockBackRestart(t *testing.T) {
	s := tell(t, "thread", 1)
	a := s.startHost()
	s.run(5 * time.Second)
	a.cut(20 * time.Second)

	a.stepClock(-5 * time.Second)
	s.wantIDs(a, protocol.OK)
	a.stepClock(-30 * time.Second)
	s.wantIDs(a, protocol.Clock)

	a.crash()
	a.start()
	s.run(34 * time.Second) // The clock is 35 s behind the last ID.
	s.wantIDs(a, protocol.NoLease)
	s.run(90 * time.Second)
	s.wantIDs(a, protocol.OK)
}

func TestCrashLoopTiesUpFewNumbers(t *testing.T) {
	s := tell(t, "thread", 1024)
	a := s.startHost()
	for range 30 {
		a.crash()
		a.runFolder = runFolder{} // It cannot resume.
		a.start()
		s.run(time.Second / 2)
		s.wantIDs(a, protocol.OK)
	}

	tiedUp := 0
	for _, entry := range s.consul.table.List(fleet.MachineFolder) {
		if entry.Holder != "" || decoded[fleet.Machine](entry.Value).Ceiling > s.layout.TickAt(a.wall()) {
			tiedUp++
		}
	}
	if tiedUp > 10 {
		t.Errorf("%d numbers are held or reserved, want at most 10", tiedUp)
	}
}

func TestRollbackFencesIDsAndBlocksCountersUntilRecover(t *testing.T) {
	for name, snapshot := range map[string]bool{"restore": true, "wipe": false} {
		t.Run(name, func(t *testing.T) {
			s := tell(t, "thread", 2)
			a := s.startHost()
			orders := s.createSequence(a)
			old := s.consul.snapshot()
			b := s.startHost()
			s.wantValue(b, orders, protocol.OK)
			s.run(20 * time.Second)
			b.stop(nil)
			s.wantValue(a, orders, protocol.OK)

			if snapshot {
				s.consul.restore(old)
			} else {
				s.consul.wipe()
			}
			s.run(time.Second)
			c := s.startHost()
			s.wantIDs(a, protocol.OK) // what was confirmed stays usable
			s.wantIDs(c, protocol.NoLease)

			s.run(70 * time.Second)
			for _, h := range []*host{a, c} {
				s.wantIDs(h, protocol.OK)
				s.wantValue(h, orders, protocol.Blocked)
			}
			c.process.recover()
			s.run(time.Second)
			s.wantValue(a, orders, protocol.OK)
			s.wantValue(c, orders, protocol.OK)
		})
	}
}

func TestRestoreAfterAWipeIsFencedAgain(t *testing.T) {
	s := tell(t, "instagram", 1)
	a := s.startHost()
	a.stop(nil)
	s.run(moment)
	backup := s.consul.snapshot()
	a.start()
	s.run(moment)
	b := s.startHost()
	s.run(15 * time.Second)

	a.cut(time.Hour)
	s.consul.wipe()
	s.run(time.Second)
	s.consul.restore(backup) // its fleet record has as many writes as the new one, but no fence
	s.run(20 * time.Second)
	s.wantIDs(a, protocol.OK)
	s.wantIDs(b, protocol.NoLease)
}

func TestShardMovedSinceTheSnapshotIsServedAfterARestore(t *testing.T) {
	s := tell(t, "instagram", 1)
	a, b := s.startHost(), s.startHost()
	old := s.consul.snapshot()
	a.setShards(lease.Of())
	s.run(time.Second)
	s.wantIDs(b, protocol.OK)

	s.consul.restore(old) // this brings back the hold of a process that lives on
	s.run(2 * time.Minute)
	s.wantIDs(b, protocol.OK)
}

func TestMachineLostSinceTheSnapshotIsFreeAfterARestore(t *testing.T) {
	s := tell(t, "thread", 2)
	s.long = 0
	a := s.startHost()
	old := s.consul.snapshot()
	a.cut(65 * time.Second)
	a.loseHolds()
	b, c := s.startHost(), s.startHost()
	s.run(78 * time.Second)
	s.wantIDs(a, protocol.NoLease)

	b.crash()
	c.crash()
	s.run(time.Second)
	s.consul.restore(old) // its hold is back
	s.run(time.Second)
	d := s.startHost()
	s.run(3 * time.Minute)
	s.wantIDs(a, protocol.OK)
	s.wantIDs(d, protocol.OK)
}

func TestClaimThatPassesAFenceWithTheOldIndexGrantsNothing(t *testing.T) {
	s := tell(t, "instagram", 2)
	s.startPinned(0)
	slow := s.addHost()
	slow.choices = lease.Of(1)
	slow.trap = &trap{phase: "claim", step: "commit", name: "pause", spring: func(*process) { slow.pause(3 * time.Second) }}
	slow.start()
	s.run(moment)

	s.consul.wipe() // the new fleet record is the first write again
	s.run(time.Minute)
	if s.reached[passedCheck] == 0 {
		t.Error("no write passed the check, so the story shows nothing")
	}
}

func TestWriteThatReplacesAFenceWithTheOldIndexRaisesAnother(t *testing.T) {
	s := tell(t, "instagram", 1)
	witness, slow := s.startHost(), s.startOn(lease.Of())
	p := slow.process
	slow.trap = &trap{phase: "claim", step: "commit", name: "cut", spring: func(*process) {
		slow.cut(time.Second)
		schedule.Sleep(p.commands, p, time.Second)
	}}
	p.command("fleet raise", nil, func(ctx context.Context) error {
		p.running.trapped = true
		_, err := p.node.Guard.RaiseTerms(ctx, fleet.Terms{TTL: time.Hour})
		return err
	})
	s.run(moment)

	s.consul.wipe()
	s.run(moment)
	witness.vanish()
	s.run(time.Minute)
	s.want(s.reached[passedCheck] == 1 && s.consul.fleet.NeedsRecovery, "want a write that passed, and a block: %+v", s.consul.fleet)
}

func TestDaemonThatWaitsForANumberNoticesARestore(t *testing.T) {
	for _, layoutName := range []string{"thread", "instagram"} {
		s := tell(t, layoutName, 1)
		s.startHost().stop(nil)
		s.run(moment)
		old := s.consul.snapshot()
		holder, waiter := s.startHost(), s.startHost()
		s.run(20 * time.Second)

		holder.cut(time.Hour)
		s.consul.restore(old)
		s.run(45 * time.Second)
		s.wantIDs(holder, protocol.OK)
		s.wantIDs(waiter, protocol.NoLease)
		s.run(28 * time.Second)
		s.wantIDs(waiter, protocol.OK)
	}
}

func TestClaimBelowAnUnreleasedCeilingRaisesAFence(t *testing.T) {
	s := tell(t, "instagram", 1)
	s.mayRepeat = true // The newcomer cannot know.
	s.startHost().stop(nil)
	s.run(moment)
	old := s.consul.snapshot()
	holder := s.startHost()
	s.run(2 * time.Second)

	holder.cut(25 * time.Second)
	s.consul.restore(old)
	s.startHost() // Its writes soon make up the count that the holder remembers.
	s.run(35 * time.Second)
	if !s.consul.fleet.NeedsRecovery {
		t.Error("no fence was raised")
	}
}

// No beat lies between the snapshot and the restore, so only the lease's own record shows the loss.
func TestANumberThatWasSeenHeldIsNotTakenAfterARestore(t *testing.T) {
	for _, test := range []struct{ layout, nonce string }{{"instagram", "earlier"}, {"thread", "earlier"}, {"instagram", fleet.ImportNonce}} {
		s := tell(t, test.layout, 1)
		s.startHost().stop(nil)
		s.run(moment)
		old := s.consul.snapshot()
		entry := old.table.Entries[fleet.MachineKey(0)]
		machine := decoded[fleet.Machine](entry.Value)
		machine.Nonce = test.nonce
		entry.Value = record.Encode(&machine)
		old.table.Entries[entry.Key] = entry
		holder := s.startHost()
		s.startHost()

		holder.cut(25 * time.Second)
		s.consul.restore(old)
		s.run(20 * time.Second)
		s.want(s.consul.fleet.NeedsRecovery, "the daemon that waited raised no fence")
	}
}

func TestFleetServesAgainAfterACrashAtAnyStep(t *testing.T) {
	for phase, calls := range map[string][]string{
		"claim": {"list", "read", "commit"}, "renewal": {"read", "commit"}, "release": {"read", "commit", "let go"},
		"beat": {"read", "commit"}, "draw": {"read", "commit"},
	} {
		for _, call := range calls {
			for skip, when := range []string{"before", "during"} {
				step := "crash in a " + phase + ", " + when + " " + call
				t.Run(step, func(t *testing.T) {
					s := tell(t, "thread", 2)
					s.long = 0
					a := s.startHost()
					orders := s.createSequence(a)
					s.run(15 * time.Second)
					a.trap = &trap{phase: phase, step: call, skip: skip, name: "crash", spring: func(*process) {
						a.crash()
						s.after(0, a.start)
					}}
					if a.process.draw(orders, 1); phase == "claim" || phase == "release" {
						a.stop(a.start)
					}
					s.run(30 * time.Second)
					s.want(s.reached[step] == 1, "the daemon never came to that step")
					s.startHost()
					s.settle()
				})
			}
		}
	}
}
