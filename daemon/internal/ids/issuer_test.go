package ids

import (
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// oneMachine is a lease on machine 1 that never runs out.
type oneMachine struct {
	Leases
	grant *lease.Grant
}

func (l oneMachine) Machine() *lease.Grant { return l.grant }

// inBubble runs test on a leased issuer, in virtual time that starts an hour after the layout's epoch.
func inBubble(t *testing.T, fields string, test func(*testing.T, *Issuer)) {
	synctest.Test(t, func(t *testing.T) {
		l, err := layout.Parse(fields)
		if err != nil {
			t.Fatal(err)
		}
		l.Epoch = time.Now().Add(-time.Hour)
		leases := oneMachine{grant: lease.NewGrant()}
		leases.grant.Publish(&lease.Span{Number: 1, Ceiling: math.MaxInt64, Deadline: schedule.Forever})
		config := Config{Workers: int(l.Size(layout.Thread)), MaxAge: 10 * time.Millisecond, MaxWait: time.Second, Spread: true}
		test(t, New(leases, l, clock.New(clock.System(), 0), schedule.System{}, config))
	})
}

// drain draws count at a time for a while, with a pause after each, and returns how many it got and its longest wait.
func drain(t *testing.T, issuer *Issuer, count uint32, pause, while time.Duration) (total int, longest time.Duration) {
	cursor := issuer.NewCursor()
	for start := time.Now(); time.Since(start) < while; time.Sleep(pause) {
		runs, waited, refusal := issuer.Take(nil, &cursor, Request{Count: count})
		if refusal != nil {
			t.Error(refusal.Err())
			break
		}
		for _, run := range runs {
			total += int(run.Length)
		}
		longest = max(longest, waited)
	}
	return total, longest
}

func TestGreedyCallersShareEvenlyAndAModestOneNeverWaits(t *testing.T) {
	inBubble(t, "thread", func(t *testing.T, issuer *Issuer) {
		totals := make([]int, 64)
		var callers sync.WaitGroup
		for i := range totals {
			callers.Go(func() { totals[i], _ = drain(t, issuer, protocol.MaxCount, 0, time.Second) })
		}
		time.Sleep(20500 * time.Microsecond)
		if _, longest := drain(t, issuer, 1, 5*time.Millisecond, 900*time.Millisecond); longest > 0 {
			t.Errorf("the modest caller waited %v", longest)
		}
		callers.Wait()
		for i, total := range totals {
			if fair := 8192 * 1000 / len(totals); total < fair*3/4 {
				t.Errorf("caller %d got %d IDs; a fair share is %d", i, total, fair)
			}
		}
	})
}

func TestMoreSmallRequestsThanCapacityAreAllServed(t *testing.T) {
	inBubble(t, "compact56", func(t *testing.T, issuer *Issuer) {
		var callers sync.WaitGroup
		for range 300 {
			callers.Go(func() { drain(t, issuer, 16, 0, 2*time.Second) })
		}
		callers.Wait()
	})
}

func TestAfterWaitsOnlyIfThatWillDo(t *testing.T) {
	inBubble(t, "thread", func(t *testing.T, issuer *Issuer) {
		highestIn := func(d time.Duration) uint64 {
			_, highest, _ := issuer.layout.Bounds(time.Now().Add(d), time.Now().Add(d))
			return highest
		}
		cursor, after := issuer.NewCursor(), highestIn(500*time.Millisecond)
		runs, waited, refusal := issuer.Take(nil, &cursor, Request{Count: 1, After: after})
		if refusal != nil || runs[0].First <= after || waited != 501*time.Millisecond {
			t.Errorf("after %d: got %v, %v after %v", after, runs, refusal, waited)
		}
		for _, after := range []uint64{highestIn(1100 * time.Millisecond), math.MaxUint64} {
			if _, waited, refusal := issuer.Take(nil, &cursor, Request{Count: 1, After: after}); refusal == nil || refusal.Status != protocol.Clock || waited > 0 {
				t.Errorf("after %d: got %v after %v, want CLOCK at once", after, refusal, waited)
			}
		}
	})
}

func TestANewConnectionStartsAboveAllThatWasIssued(t *testing.T) {
	inBubble(t, "thread", func(t *testing.T, issuer *Issuer) {
		var last uint64
		for i := range 100 {
			cursor := issuer.NewCursor()
			runs, _, refusal := issuer.Take(nil, &cursor, Request{Count: uint32(1 + i%3*100)})
			if refusal != nil || runs[0].First <= last {
				t.Fatalf("connection %d got %v, %v after %d", i, runs, refusal, last)
			}
			last = runs[len(runs)-1].Last()
		}
	})
}

func TestARequestThatIsHeldUpWhileTheNumberChangesGetsTheNewOne(t *testing.T) {
	inBubble(t, "thread", func(t *testing.T, issuer *Issuer) {
		cursor, system := issuer.NewCursor(), clock.System()
		next := &lease.Span{Number: 2, Ceiling: math.MaxInt64, Deadline: schedule.Forever}
		// A request reads the clock after it has looked at its span.
		issuer.clock = clock.New(func() (time.Time, time.Duration) {
			issuer.leases.Machine().Publish(next)
			return system()
		}, 0)
		issuer.only.lanes = lanes.New(issuer.layout, issuer.shape.Region, issuer.clock, issuer.leases.Machine())
		if runs, _, refusal := issuer.Take(nil, &cursor, Request{Count: 1}); refusal != nil || issuer.layout.Value(runs[0].First, layout.Machine) != 2 {
			t.Errorf("got %v, %v", runs, refusal)
		}
	})
}

func TestTheLastTickIsServedAndTheNextIsExhausted(t *testing.T) {
	inBubble(t, "time:23,machine:39,counter:2", func(t *testing.T, issuer *Issuer) {
		time.Sleep(time.Until(issuer.layout.End()) - time.Millisecond)
		cursor := issuer.NewCursor()
		runs, _, refusal := issuer.Take(nil, &cursor, Request{Count: 1})
		if refusal != nil || runs[0].First>>41 != 1<<22-1 {
			t.Errorf("the last tick gave %v, %v", runs, refusal)
		}
		time.Sleep(time.Millisecond)
		if runs, _, refusal := issuer.Take(nil, &cursor, Request{Count: 100}); refusal == nil || refusal.Status != protocol.Exhausted {
			t.Errorf("the next gave %v, %v", runs, refusal)
		}
	})
}

func TestAnyHostServesAnyShardOfALayoutWithBothFields(t *testing.T) {
	inBubble(t, "time:41,shard:14,machine:4,counter:4", func(t *testing.T, issuer *Issuer) {
		cursor, last := issuer.NewCursor(), map[uint64]uint64{}
		for i := range 300 {
			shard := []uint64{3, 3 + maxSources, 77}[i%3] // the first two share their rings
			runs, _, refusal := issuer.Take(nil, &cursor, Request{Count: 1, Shard: shard, HasShard: true})
			if refusal != nil || runs[0].First <= last[shard] || issuer.layout.Value(runs[0].First, layout.Shard) != shard {
				t.Fatalf("shard %d gave %v, %v after %d", shard, runs, refusal, last[shard])
			}
			last[shard] = runs[0].First
		}
	})
}
