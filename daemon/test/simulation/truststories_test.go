//go:build !race

package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// These stories are about what the rule of trust costs a fleet that has lost nothing. Those that need no loop are in testdata.

func TestPlainOutageOfAnyLengthEndsWithoutABlockOrAFence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, length := range []time.Duration{1, 10, 20, 24, 27, 30, 33, 45, 60, 70, 75, 90, 150, 600, 3600} {
		for _, newcomer := range []string{"none", "waiting", "first"} {
			t.Run(fmt.Sprint(length*time.Second, ", newcomer ", newcomer), func(t *testing.T) {
				s := tell(t, "thread", 16)
				odd, even := s.startHost(), s.startPinned(2)
				orders := s.createSequence(even)
				s.run(time.Minute + time.Duration(random.Int64N(int64(10*time.Second))))

				outage, late := length*time.Second, time.Duration(0)
				if newcomer == "first" {
					late = 2 * time.Minute // long enough for it to record a doubt
				}
				s.consul.loseQuorum(outage)
				even.cut(outage + late)
				odd.cut(outage + late)
				if arrival, ok := map[string]time.Duration{"waiting": outage / 2, "first": max(outage, 35*time.Second)}[newcomer]; ok {
					s.after(arrival, s.addHost().start)
				}
				s.run(outage + late + 30*time.Second)

				s.want(!s.anyBlocked() && s.consul.fence() == fleet.Fence{}, "the fleet is blocked or fenced: %+v", s.consul.fence())
				s.want((s.reached["doubt"] == 1) == (newcomer == "first"), "%d doubts were recorded", s.reached["doubt"])
				for _, h := range s.hosts {
					s.wantIDs(h, protocol.OK)
					s.wantValue(h, orders, protocol.OK)
				}
			})
		}
	}
}

func TestKilledJobsDoNotUseUpTheOddNumbers(t *testing.T) {
	skipIfShort(t)
	s := tell(t, "thread", 1024)
	s.startHost()
	job := s.addHost()
	for range 511 {
		job.start()
		s.run(time.Second / 2)
		s.wantIDs(job, protocol.OK)
		job.vanish()
	}
	s.run(2 * time.Minute) // Their holds last for two TTLs at most.
	for _, entry := range s.consul.table.List(fleet.MachineFolder) {
		stored := fleet.DecodeMachine(entry)
		free := !stored.Held() && stored.Passed(s.layout.TickAt(job.wall()))
		s.want(free || stored.Host == s.hosts[0].process.name, "%s is still tied up by %s", entry.Key, stored.Host)
	}
}

func TestFormat1IsMigratedOnceNoDaemonOfTheFirstReleaseHoldsANumber(t *testing.T) {
	s := tell(t, "thread", 16)
	c, l := s.consul, s.layout
	ceiling := origin.Add(3 * time.Minute)
	record := fmt.Appendf(nil, `{"format":1,"identity":"first","layout":%q,"tick_ms":%d,"epoch_ms":%d,"longest_ttl_ms":60000,"fence":0,"blocked":false,"writes":1}`,
		l.String(), l.Tick.Milliseconds(), l.Epoch.UnixMilli())
	lease := fmt.Appendf(nil, `{"format":1,"ceiling":%d,"nonce":"n","writes":1,"host":"old","time_ms":%d}`, l.TickAt(ceiling), origin.Add(2*time.Minute).UnixMilli())
	oldDaemon := c.open(time.Hour)
	must(c.table.Commit(oldDaemon, store.Entry{Key: fleet.Key}.Put(record), store.Op{Verb: store.Hold, Over: store.Entry{Key: fleet.MachineKey(2)}, Value: lease}))
	c.fleet = decoded[fleet.Record](record)

	a, successor := s.startHost(), s.startPinned(2)
	s.run(2 * time.Minute)
	s.wantIDs(a, protocol.NoLease)
	s.want(c.fleet.Format == 1, "the fleet is in format %d", c.fleet.Format)

	c.end(oldDaemon)
	s.run(5 * time.Second)
	s.want(c.fleet.Format == fleet.Format && c.fleet.Identity == "first" && !s.anyBlocked(), "the fleet record is %+v", c.fleet)
	s.wantIDs(a, protocol.OK)
	s.wantIDs(successor, protocol.NoLease)
	s.run(time.Minute)
	s.wantIDs(successor, protocol.OK)
}

func TestGrantFailsIfTheStoreGoesBackAfterItsRead(t *testing.T) {
	s := tell(t, "thread", 16)
	gone, a := s.startHost(), s.startHost()
	orders := s.createSequence(a)
	s.wantValue(gone, orders, protocol.OK)
	old := s.consul.snapshot()
	s.run(time.Minute)

	// The sequence is as it was in the snapshot, so only the check of the pulse can stop the write.
	a.trap = &trap{phase: "draw", step: "commit", name: "restore", spring: func(*process) { s.consul.restore(old) }}
	s.wantValue(a, orders, protocol.Blocked)
}

func TestDaemonThatWasHeldUpDoesNotBeatOnWhatItReadLongAgo(t *testing.T) {
	s := tell(t, "thread", 16)
	s.startHost().stop(nil)
	s.run(40 * time.Second)
	slow := s.startHost()
	s.run(67 * time.Second)

	// It is about to record a doubt, which it dates from when it first saw the silence.
	slow.trap = &trap{phase: "beat", step: "list", name: "pause", spring: func(p *process) {
		slow.cut(5 * time.Minute)
		schedule.Sleep(p.commands, p, 5*time.Minute)
	}}
	s.run(5 * time.Second)
	old, forgotten := s.consul.snapshot(), s.startPinned(2)
	_ = s.await(forgotten.process.vouch())
	s.run(4*time.Minute + 50*time.Second)
	forgotten.cut(time.Hour)
	s.consul.restore(old)

	s.run(30 * time.Second)
	s.wantIDs(slow, protocol.NoLease)
}

func TestRecoveryThatMeetsASecondRestoreUnblocksNothing(t *testing.T) {
	s := tell(t, "thread", 16)
	a := s.startHost()
	orders := s.createSequence(a)
	old := s.consul.snapshot()
	s.wantValue(a, orders, protocol.OK)
	s.run(time.Minute)

	guard := a.process.node.Guard
	err := s.await(a.process.command("recover", &word{}, func(ctx context.Context) error {
		fenceID := must(guard.DeclareLoss(ctx))
		s.consul.restore(old)
		schedule.Sleep(ctx, a.process, 20*time.Second) // The daemon raises a second fence meanwhile.
		return guard.Unblock(ctx, fenceID)
	}))
	s.want(err != nil, "the recovery succeeds")
	s.wantValue(a, orders, protocol.Blocked)
}

func TestCounterThatIsCreatedDuringARecoveryStaysBlocked(t *testing.T) {
	s := tell(t, "thread", 16)
	a := s.startHost()
	var orders *tracked
	guard := a.process.node.Guard
	err := s.await(a.process.command("recover", &word{}, func(ctx context.Context) error {
		fenceID := must(guard.DeclareLoss(ctx))
		// The recovery has listed the counters, so it skips no other.
		orders = s.addSequence("orders", 1, protocol.SequenceSettings{})
		a.process.create(orders)
		schedule.Sleep(ctx, a.process, time.Second)
		return guard.Unblock(ctx, fenceID)
	}))
	s.want(err == nil, "the recovery fails: %v", err)
	s.operator.mayHaveBlocked = true
	s.wantValue(a, orders, protocol.Blocked)
}
