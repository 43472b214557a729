package conformance

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

var fullLength = flag.Bool("full", false, "run clients for a minute, and then for 45 s without their daemon, holding every call to 50 ms")

// laneScene is a client and a real daemon of its own, with a record of every ID that either has given out.
type laneScene struct {
	live
	issued harness.Ledger
	last   uint64 // of the client
}

// TestLanes runs each client against a daemon on Consul.
func TestLanes(t *testing.T) {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	scenario := func(name string, prepare func(*testing.T, *harness.Daemon), play func(*laneScene)) {
		t.Run(name, func(t *testing.T) {
			allLanguagesAtOnce(t, func(t *testing.T, lang language) {
				l, err := layout.Parse("thread")
				check(t, err)
				daemon := harness.NewDaemon(t, consul.NewFleet().Flags()...)
				daemon.Binary = harness.PlainBinary(t)
				prepare(t, daemon)
				s := &laneScene{live: live{startDriver(t, lang, daemon.Socket), daemon.Start().WaitReady(), l}}
				play(s)
				check(t, s.issued.Check())
				s.finish()
			})
		})
	}
	asItIs := func(*testing.T, *harness.Daemon) {}
	scenario("outlives a killed daemon", asItIs, func(s *laneScene) {
		s.outlives(s.daemon.Kill, func() { s.daemon.Start() }, "CONNECTION")
	})
	scenario("outlives a frozen daemon", asItIs, func(s *laneScene) {
		s.outlives(s.freeze, func() { s.daemon.Signal(syscall.SIGCONT) }, "TIMEOUT")
	})
	scenario("meets no other ID through forks and restarts", asItIs, (*laneScene).forksAndRestarts)
	scenario("meets no other ID through clock steps", func(t *testing.T, d *harness.Daemon) { d.Clock = harness.NewClock(t, 0) }, (*laneScene).clockSteps)
	scenario("spreads evenly", asItIs, (*laneScene).spreadsEvenly)
	scenario("does without when all are taken", asItIs, (*laneScene).doesWithout)
}

// draw runs a command for n IDs, which must lie above the client's earlier ones. It returns them, and how long that took.
func (s *laneScene) draw(n int, command string) ([]uint64, time.Duration) {
	s.t.Helper()
	a, took := s.timed(command)
	return s.recordRising(a, n), took
}

func (s *laneScene) recordRising(a answer, n int) []uint64 {
	s.t.Helper()
	drawn := s.record(a, n)
	if drawn[0] <= s.last {
		a.fail("IDs above %d", s.last)
	}
	s.last = drawn[n-1]
	return drawn
}

func (s *laneScene) record(a answer, n int) []uint64 {
	s.t.Helper()
	drawn := a.rising(n)
	for _, id := range drawn {
		s.issued.Add(a.command, protocol.Run{First: id, Length: 1})
	}
	return drawn
}

// drawFresh calls next n times in a row, and expects IDs of the time of those calls. It returns how long they took.
func (s *laneScene) drawFresh(n int) time.Duration {
	s.t.Helper()
	oldest := time.Now().Add(-21 * time.Millisecond) // the daemon's max-age, the client's, and a tick
	drawn, took := s.draw(n, fmt.Sprintf("repeat %d next", n))
	// A single call comes after a pause. A longer row may start with IDs that the call before it was slow to receive.
	if n == 1 && s.timeOf(drawn[0]).Before(oldest) || s.timeOf(drawn[n-1]).After(time.Now()) {
		s.t.Fatalf("IDs from %v to %v came after %v", s.timeOf(drawn[0]), s.timeOf(drawn[n-1]), oldest.UTC())
	}
	return took
}

// timeEach sends n calls of next at once, so that they follow each other closely, and returns the time between their answers.
func (s *laneScene) timeEach(n int) (times []time.Duration) {
	s.t.Helper()
	start := time.Now()
	s.send("%snext", strings.Repeat("next\n", n-1))
	for range n {
		s.recordRising(s.answer(), 1)
		times = append(times, time.Since(start))
		start = time.Now()
	}
	return times
}

// awaitLane draws IDs until they come from a lane, which shows in their keeping one place in the moving region.
func (s *laneScene) awaitLane() {
	s.t.Helper()
	var place uint64
	for start, same := time.Now(), 0; same < 5; same++ {
		time.Sleep(15 * time.Millisecond)
		drawn, _ := s.draw(1, "next")
		const positions = 1 << 13
		latest := drawn[0]%positions - protocol.LanePlace(uint64(s.timeOf(drawn[0]).UnixMilli()), 1023)
		if latest != place {
			place, same = latest, 0
		}
		if time.Since(start) > forever {
			s.t.Fatal("the client draws from no lane")
		}
	}
}

// outlives runs the client for a while, takes the daemon away for most of the lane's reach and then past its end, and brings it back.
func (s *laneScene) outlives(takeAway, bringBack func(), failure string) {
	running, outage := 1500*time.Millisecond, time.Second // a lane reaches twice as far as its client is old
	if *fullLength {
		running, outage = time.Minute, 45*time.Second
	}
	s.daemon.WaitReserved(90 * time.Second) // and at most a thirtieth of the reservation
	s.do("open 500 10").is()
	s.last = s.recovers("next").rising(1)[0]
	start := time.Now()
	s.awaitLane()
	for time.Since(start) < running {
		time.Sleep(25 * time.Millisecond)
		s.drawFresh(1)
	}

	takeAway()
	var times []time.Duration
	for start := time.Now(); time.Since(start) < outage; time.Sleep(25 * time.Millisecond) {
		times = append(times, s.drawFresh(1))
		times = append(times, s.timeEach(40)...) // more than a tick of the lane holds
	}
	slices.Sort(times)
	median, longest := times[len(times)/2], times[len(times)-1]
	s.t.Logf("%d calls without the daemon: median %v, longest %v", len(times), median, longest)
	// A busy machine can stall any one call, so only the full form holds them all to the limit.
	if median > promptly || *fullLength && longest > promptly {
		s.t.Errorf("want at most %v", promptly)
	}

	for start := time.Now(); s.do("next").kind == "ok"; time.Sleep(25 * time.Millisecond) {
		if time.Since(start) > forever {
			s.t.Fatal("the lane never ends")
		}
	}
	s.failsFast(failure, "")
	bringBack()
	s.recovers("next")
	s.awaitLane()
}

// drain takes every ID that the daemon will give, through restarts, until the returned function is called.
func (s *laneScene) drain() (stop func()) {
	done := make(chan struct{})
	var draining sync.WaitGroup
	socket := s.daemon.Socket
	draining.Go(func() {
		var conn *harness.Conn
		for {
			select {
			case <-done:
				return
			case <-time.After(4 * time.Millisecond): // within max-age, so no tick is missed
			}
			if conn == nil {
				conn, _ = harness.Dial(socket)
				continue
			}
			runs, err := conn.IDs(protocol.MaxCount)
			s.issued.Add("the caller that drains the host", runs...)
			if err != nil {
				conn.Close()
				conn = nil
			}
		}
	})
	return func() {
		close(done)
		draining.Wait()
	}
}

// drawInEveryWay mixes IDs of the lane with prefetched ones and those of take and after, and ends on a lane.
func (s *laneScene) drawInEveryWay() {
	s.t.Helper()
	for range 8 {
		for _, call := range []struct {
			n       int
			command string
		}{{5, "repeat 5 next"}, {3, "take 3"}, {100, "repeat 100 next"}, {1, "after 1"}} {
			time.Sleep(12 * time.Millisecond)
			s.draw(1, "next")
			s.draw(call.n, call.command)
		}
	}
	s.awaitLane()
}

func (s *laneScene) forksAndRestarts() {
	defer s.drain()()
	s.do("open %d 10", forever.Milliseconds()).is()
	s.drawInEveryWay()
	if s.lang.forks {
		// Had a child returned its parent's lane, the daemon would give those IDs to the caller that drains it.
		for range 5 {
			s.record(s.do("fork repeat 50 next"), 50)
			s.awaitLane()
		}
	}

	number := *s.daemon.Status().Machine
	s.daemon.Kill()
	s.daemon.Start().WaitReady()
	if resumed := *s.daemon.Status().Machine; resumed != number {
		s.t.Fatalf("after a crash the daemon has the number %d, not %d", resumed, number)
	}
	s.drawInEveryWay()

	s.awaitOwnLane()
	s.daemon.Stop()
	s.daemon.Start().WaitReady()
	s.drawInEveryWay()
	s.awaitOwnLane()
	s.drawInEveryWay()
}

// awaitOwnLane draws IDs until the daemon's present process has granted a lane.
func (s *laneScene) awaitOwnLane() {
	s.t.Helper()
	harness.Eventually(s.t, "a lane to be granted", func() error {
		s.awaitLane()
		if s.daemon.Metric("idgen_lanes") == 0 {
			return fmt.Errorf("the daemon has refused %v", s.daemon.Metric("idgen_lanes_refused_total"))
		}
		return nil
	})
}

func (s *laneScene) clockSteps() {
	defer s.drain()()
	s.do("open %d 10", forever.Milliseconds()).is()
	s.drawInEveryWay()
	var offset time.Duration
	// The last step is too small for the client to give up its lane.
	for _, step := range []time.Duration{-200 * time.Millisecond, 5 * time.Second, -5 * time.Millisecond} {
		offset += step
		s.daemon.Clock.Set(offset)
		s.do("clock %d", offset.Milliseconds()).is()
		s.drawInEveryWay()
	}
}

func (s *laneScene) spreadsEvenly() {
	const draws = 1024
	s.awaitLane()
	interval := time.NewTicker(2 * time.Millisecond)
	defer interval.Stop()
	var all []uint64
	for range draws {
		<-interval.C
		drawn, _ := s.draw(1, "next")
		all = append(all, drawn...)
	}
	for _, n := range []uint64{2, 16, 256, 1024} {
		if unevenness := chiSquared(all, n); unevenness > 1.4*float64(n)+40 {
			s.t.Errorf("modulo %d, chi-squared is %.0f", n, unevenness)
		}
	}
}

// chiSquared measures how unevenly values fall modulo n. For random ones it is about n, give or take the root of 2n.
func chiSquared(values []uint64, n uint64) float64 {
	counts := make([]float64, n)
	for _, value := range values {
		counts[value%n]++
	}
	var squares float64
	for _, count := range counts {
		squares += count * count
	}
	return squares*float64(n)/float64(len(values)) - float64(len(values))
}

// takeAllLanes takes as many lanes as the test's user may have.
func (s *laneScene) takeAllLanes() {
	harness.Eventually(s.t, "all lanes to be taken", func() error {
		for {
			_, err := s.daemon.Dial().Lane(time.Now(), time.Hour)
			if errors.Is(err, &protocol.Error{Status: protocol.Busy}) {
				return nil
			}
			if err != nil {
				return err
			}
		}
	})
}

// doesWithout draws IDs until a metric shows that the client was refused a lane, and for a while after.
// The lanes that were taken may end before a slow client asks, so each try starts afresh.
func (s *laneScene) doesWithout() {
	const refusals = "idgen_lanes_refused_total"
	harness.Eventually(s.t, "the client to ask for a lane", func() error {
		s.do("open %d 10", forever.Milliseconds()).is()
		s.last = 0
		s.takeAllLanes()
		before := s.daemon.Metric(refusals)
		for range 5 {
			s.drawFresh(5)
			time.Sleep(firstAskDelay / 2)
		}
		if s.daemon.Metric(refusals) == before {
			return errors.New("it has not been refused")
		}
		return nil
	})
	for range 10 {
		time.Sleep(25 * time.Millisecond)
		s.drawFresh(1)
		s.drawFresh(100)
	}
}
