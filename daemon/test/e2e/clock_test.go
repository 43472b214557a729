package e2e

import (
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

func startWithClock(t *testing.T, flags ...string) *harness.Daemon {
	t.Helper()
	d := harness.NewDaemon(t, flags...)
	d.Clock = harness.NewClock(t, 0)
	return d.Start().WaitReady()
}

func TestKilledAndRestartedWithItsClockSetBack(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := startWithClock(t, append(store, "--machines", "5", "--lease-ttl", "3s")...)
		l := startLoad(t, d, newLedger(t), ids(protocol.MaxCount))
		l.waitServed(50)

		d.Kill()
		d.Clock.Set(-3 * time.Second)
		d.Start()
		l.waitServed(50)

		d.Kill()
		d.Clock.Set(-time.Hour)
		killed := time.Now()
		waitNotReady(t, d.Start(), "clock")
		l.waitAnswered(time.Now(), 2)
		for _, c := range served(l.history()) {
			if c.began.After(killed) {
				t.Fatalf("an hour below its only number's ceiling, it issued %d", c.lowest)
			}
		}

		d.Clock.Set(0)
		l.waitServed(50)
		wantOrdered(t, l.stop())
	})
}

func TestKilledAndRestartedAnHourBackTakesAnotherNumber(t *testing.T) {
	t.Parallel()
	d := startWithClock(t, newFleet(t).Flags("--lease-ttl", "6s")...) // On PostgreSQL it waits for its own hold to end.
	before := nextID(t, d.Dial())
	d.Kill()
	d.Clock.Set(-time.Hour)
	after := nextID(t, d.Start().WaitReady().Dial())
	if thread := mustLayout(t, "thread"); thread.Value(before, layout.Machine) == thread.Value(after, layout.Machine) {
		t.Errorf("%d and %d have the same machine number", before, after)
	}
}

func TestServesThroughASmallStepBack(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := startWithClock(t, store...)
		l := startLoad(t, d, newLedger(t), ids(1000))
		l.waitServed(10)

		d.Clock.Set(-3 * time.Second)
		harness.Eventually(t, "the step to be seen and absorbed", func() error {
			steps := d.Metric(`idgen_clock_steps_total{direction="back"}`)
			if behind := d.Status().ClockBehindMS; steps == 0 || behind > 0 {
				return fmt.Errorf("%v steps, %d ms behind", steps, behind)
			}
			return nil
		})
		c := l.waitServed(10)
		wantNoError(t, l.stop())
		if at, now := timeOf(mustLayout(t, "thread"), c.highest), c.ended.Add(d.Clock.Offset()); at.After(now) {
			t.Errorf("with the step absorbed, an ID is still %v ahead", at.Sub(now))
		}
	})
}

func TestAnswersClockAtOnceAfterALargeStepBack(t *testing.T) {
	t.Parallel()
	// A long max-wait tells a prompt answer from one that waited, on however slow a machine.
	const maxWait = 20 * time.Second
	onEachStore(t, func(t *testing.T, store []string) {
		d := startWithClock(t, append(store, "--max-wait", maxWait.String())...)
		l := startLoad(t, d, newLedger(t), ids(1000))
		l.waitServed(10)

		d.Clock.Set(-time.Hour)
		c := l.waitAnswered(time.Now(), 1)
		wantRefusal(t, c.err, protocol.Clock, "clock", "restart")
		if took := c.ended.Sub(c.began); took > maxWait/2 {
			t.Errorf("CLOCK came after %v", took)
		}
		if status := d.Status(); status.Ready || status.Code != "CLOCK" || d.Metric("idgen_clock_behind_seconds") < 3500 {
			t.Errorf("status: %+v", status)
		}
		d.WaitLogged(`"level":"error"`)

		d.Clock.Set(0)
		l.waitServed(10)
	})
}

func TestWithNoToleranceRefusesUntilTheClockHasPassed(t *testing.T) {
	t.Parallel()
	d := startWithClock(t, "--clock-tolerance", "0s")
	l := startLoad(t, d, newLedger(t), ids(10))
	l.waitServed(1)
	d.Clock.Set(-8 * time.Second)
	l.waitRefused(protocol.Clock)
	c := l.waitServed(1)
	if at, now := timeOf(mustLayout(t, "thread"), c.highest), c.ended.Add(d.Clock.Offset()); at.After(now) {
		t.Errorf("an ID is %v ahead of the clock", at.Sub(now))
	}
}

func TestAJumpForwardStopsIDsUntilARenewal(t *testing.T) {
	t.Parallel()
	proxy, fleet := newFleet(t).Proxied(t)
	d := startWithClock(t, fleet.Flags()...)
	l := startLoad(t, d.WaitReserved(3*time.Minute), newLedger(t), ids(10))
	proxy.Refuse()
	l.waitServed(5)

	// The reservation covers the new time, but a machine that was reverted to a snapshot would see the same jump.
	d.Clock.Set(5 * time.Second)
	jumped := time.Now()
	l.waitAnswered(jumped, 2)
	for _, c := range served(l.history()) {
		if c.began.After(jumped) {
			t.Fatalf("it issued %d after the jump, without its store", c.lowest)
		}
	}
	proxy.Heal()
	l.waitServed(5)
}

func TestANewcomerWhoseClockIsAYearAheadClaimsNothing(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	// The tolerance is also how long the newcomer would wait for a witness.
	flags := fleet.Flags("--lease-ttl", "6s", "--clock-tolerance", "5m")
	member := harness.StartDaemon(t, flags...)
	d := harness.NewDaemon(t, flags...)
	d.Clock, d.Unattended = harness.NewClock(t, 365*24*time.Hour), true

	if status := waitNotReady(t, d.Start(), "clock"); status.Code != "CLOCK" || status.Machine != nil {
		t.Errorf("status: %+v", status)
	}
	_, err := d.Dial().IDs(1)
	wantRefusal(t, err, protocol.Clock, "clock")
	waitForBeats(t, fleet, 4*time.Second)
	if records, last := fleet.Records("machines/"), lastBeat(t, fleet); len(records) != 1 || last.After(time.Now()) {
		t.Errorf("%d numbers were claimed, and the pulse is of %v", len(records), last)
	}
	wantUnfenced(t, member.WaitReady())

	d.Clock.Set(0)
	d.Kill() // Its own time does not go back a year.
	nextID(t, d.Start().WaitReady().Dial())
}

func TestFollowsAStepForward(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := startWithClock(t, append(store, quickRollCall...)...)
		l := startLoad(t, d, newLedger(t), ids(10))
		l.waitServed(1)
		d.Clock.Set(time.Hour)
		c := l.waitServed(1)
		at := timeOf(mustLayout(t, "thread"), c.lowest)
		wantFresh(t, at, c.began.Add(time.Hour), c.ended.Add(time.Hour), time.Millisecond)
		if ceiling := d.Machines().Machines[0].Ceiling; !ceiling.After(at) {
			t.Errorf("it issued an ID of %v under a ceiling of %v", at, ceiling)
		}
	})
}
