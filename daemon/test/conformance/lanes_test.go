package conformance

import (
	"slices"
	"testing"
	"time"

	"example.com/idgen/protocol"
)

// laneScripts cover all that docs/protocol.md says of lanes.
func laneScripts(t *testing.T) []script {
	v := loadVectors(t)
	scripts := slices.Concat(laneKeepingScripts, laneUsingScripts, burstScripts())
	for _, vector := range v.Lanes {
		lane, err := protocol.ParseLane(vector.Reply[protocol.HeaderSize:])
		check(t, err)
		scripts = append(scripts, script{"works out a lane of " + vector.Name, func(s *scene) { s.worksOut(lane) }})
	}
	for _, bad := range v.BadLanes {
		scripts = append(scripts, script{"takes no lane with " + bad.Name, func(s *scene) {
			s.serveWithPrefetch(counter())
			s.do("clock %d", int64(v.laneStartMS(t))-time.Now().UnixMilli()).is()
			defer s.do("clock 0")
			p, _, _ := s.awaitAsk()
			p.send(bad.Reply)
			s.drawsUntilClosed(p, func(id uint64) bool { return id < 1<<32 })
		}})
	}
	return scripts
}

// laneStartMS returns when the lanes of the vectors start, the bad ones included.
func (v vectors) laneStartMS(t *testing.T) uint64 {
	lane, err := protocol.ParseLane(v.Lanes[0].Reply[protocol.HeaderSize:])
	check(t, err)
	return lane.StartMS
}

// worksOut moves the client's clock to the start of a lane, and holds each ID to the arithmetic.
func (s *scene) worksOut(lane protocol.Lane) {
	lane.EndMS, lane.RenewMS = lane.StartMS+600_000, 600_000
	offset := lane.StartMS - nowMS()
	s.reopen(forever, 10*time.Millisecond)
	s.do("clock %d", int64(offset)).is()
	defer s.do("clock 0")
	replyWith := s.switchable()
	_, last := s.grant(lane)
	replyWith(reply(protocol.Busy, "only the lane serves"))

	earliest := nowMS() + offset - max(uint64(lane.TickMS), longestLookBackMS)
	drawn := s.do("repeat 100 next").rising(100)
	latest := nowMS() + offset
	for _, id := range drawn {
		tickMS := tickOf(lane, id)
		want, ok := lane.Next(tickMS, last)
		if !ok || id != want || tickMS < earliest || tickMS > latest {
			s.t.Fatalf("after %d came %d, of the time %d; want %d, and a time from %d to %d", last, id, tickMS, want, earliest, latest)
		}
		last = id
	}
}

// drawsUntilClosed draws IDs, each of which must be as expected, until the client has closed p.
func (s *scene) drawsUntilClosed(p peer, expected func(id uint64) bool) {
	s.t.Helper()
	closed := make(chan error, 1)
	go func() {
		_, err := readRequest(p)
		closed <- err
	}()
	for done := false; !done; {
		done = len(closed) > 0
		id := s.nextRarely()
		if !expected(id) {
			s.t.Fatalf("the client drew %d", id)
		}
	}
	p.expectClose()
	if <-closed == nil {
		s.t.Fatal("the client sent another request before it closed the lane's connection")
	}
}

var laneKeepingScripts = []script{
	{"asks for a lane with its clock and age, and not at once", func(s *scene) {
		s.serveWithPrefetch(counter())
		start := nowMS()
		_, wallMS, ageMS := s.awaitAsk()
		if wallMS < start || wallMS > nowMS() || ageMS < uint64(firstAskDelay.Milliseconds())-1 || ageMS > nowMS()-start+1 {
			s.t.Fatalf("a client that ran from %d to %d sent the time %d and the age %d", start, nowMS(), wallMS, ageMS)
		}
	}},
	{"asks for no lane when prefetch is off", func(s *scene) {
		s.serve(counter())
		if _, connected := s.laneConnectionWithin(3 * firstAskDelay); connected {
			s.t.Fatal("the client asked for a lane")
		}
	}},
	{"extends its lane, and does not wait for the reply", func(s *scene) {
		s.serveWithPrefetch(obliging())
		p, _ := s.awaitExtension()
		s.counts()
		s.nextRarely()
		s.expectCounts()

		longer := slowLane()
		longer.First *= 2
		p.send(laneReply(longer))
		last := s.drawFrom(longer)
		s.do("next").is(last + 1)
		s.reopen(forever, 0)
		p.expectReturn(last + 1)
	}},
	{"keeps its lane when an extension is refused, and asks again a second later", func(s *scene) {
		s.serveWithPrefetch(obliging())
		p, lane := s.awaitExtension()
		s.counts()
		refused := time.Now()
		p.send(reply(protocol.Busy, "no lane is free"))
		s.drawsUntilClosed(p, func(id uint64) bool { return id >= lane.First })
		s.awaitAsk()
		if pause := time.Since(refused); pause < 900*time.Millisecond {
			s.t.Fatalf("the client asked again after %v", pause)
		}
		s.expectCounts()
	}},
	{"leaves a server without lanes in peace", func(s *scene) {
		s.serveWithPrefetch(counter())
		p, _, _ := s.awaitAsk()
		p.send(reply(protocol.Unsupported, "op 10 is unknown; this idgen has the ops 1 to 9, so check the request or upgrade it"))
		s.drawsUntilClosed(p, func(id uint64) bool { return id < 1<<32 })
		if _, connected := s.laneConnectionWithin(1200 * time.Millisecond); connected {
			s.t.Fatal("the client asked again")
		}
	}},
	{"gives up its lane when the clock steps either way", func(s *scene) {
		defer s.do("clock 0")
		for _, stepMS := range []int64{-50, 50} {
			s.do("clock 0").is()
			s.serveWithPrefetch(obliging())
			p, last := s.grant(slowLane())
			s.counts()
			s.do("clock %d", stepMS).is()
			s.nextRarely()
			p.expectReturn(last)
			if len(s.counts()) == 0 {
				s.t.Fatalf("the client used its lane after a step of %d ms", stepMS)
			}
			s.awaitAsk()
		}
	}},
	{"gives up its lane when it forgets its last ID", func(s *scene) {
		next := counter()
		s.serveWithPrefetch(func(r request) []byte {
			if r.body != "" {
				return clockBehind
			}
			return next(r)
		})
		lane := slowLane()
		p, last := s.grant(lane)
		if s.do("take 1").rising(1)[0] >= lane.First || s.nextRarely() >= lane.First {
			s.t.Fatal("the lane's IDs came again")
		}
		p.expectReturn(last)
	}},
}

var laneUsingScripts = []script{
	{"draws a tick's IDs from its lane, and then asks for higher ones", func(s *scene) {
		s.serveWithPrefetch(obliging())
		lane := slowLane()
		s.grant(lane)
		s.counts()
		s.do("repeat 7 next").rising(7)
		s.expectCounts()
		a := s.do("next")
		if a.rising(1)[0] <= lane.First+7 || len(s.counts()) == 0 {
			a.fail("an ID from the server, above the lane's")
		}
	}},
	{"keeps its lane, take and after rising together", func(s *scene) {
		s.serveWithPrefetch(obliging())
		lane := slowLane()
		lane.Step = 1 << 16
		_, last := s.grant(lane)
		for _, call := range []string{"take 1", "after 1"} {
			s.do("%s", call).is(last + 1) // which lies between two IDs of the lane
			last += 1 << 16
			s.do("next").is(last)
		}
	}},
	{"keeps nothing of a reply that its lane has overtaken", func(s *scene) {
		s.reopen(forever, forever)
		s.send("next")
		main := s.accept().expect(ids(1)).send(run(1, 1))
		s.answer().is(1)
		time.Sleep(2 * firstAskDelay)
		s.background("next")
		main.expect(ids(2))
		s.serve(counter())
		lane := slowLane()
		p := <-s.lanes
		p.readAsk()
		p.send(laneReply(lane))
		p.drainWithin(time.Second) // an event loop reads it now, and other clients in their next call
		s.do("next").is(lane.First)

		main.send(run(2, 2))
		s.send("shard 1 1") // which waits until the reply has been dealt with
		main.read()
		main.send(run(9, 1))
		s.answer().is(9)
		s.do("next").is(lane.First + 1)
	}},
	{"passes over its lane while it is busy", func(s *scene) {
		s.patiently("a busy client drew from its lane", func(maxAge time.Duration) bool {
			s.reopen(forever, maxAge)
			replyWith := s.switchable()
			s.do("repeat 31 next").rising(31)
			time.Sleep(firstAskDelay + 10*time.Millisecond)
			s.do("repeat 32 next").rising(32)
			p := <-s.lanes
			p.readAsk()
			lane := slowLane()
			p.send(laneReply(lane))
			if s.do("repeat 192 next").rising(192)[191] != 255 {
				return false
			}
			replyWith([]byte{})
			s.do("next").is(lane.First)
			return true
		})
	}},
	{"draws on its lane while the server is silent", func(s *scene) { s.fallsBackOnLane([]byte{}) }},
	{"draws on its lane while the server hangs up", func(s *scene) { s.fallsBackOnLane(nil) }},
	{"draws on its lane while the server has no lease", func(s *scene) { s.fallsBackOnLane(reply(protocol.NoLease, "Consul is away")) }},
	{"draws on its lane while it fails fast, and stops at the lane's end", func(s *scene) {
		s.reopen(300*time.Millisecond, 10*time.Millisecond)
		replyWith := s.switchable()
		p, lane := s.awaitExtension()
		replyWith([]byte{})
		s.do("take 1").fails("TIMEOUT", "")
		s.do("repeat 100 next").rising(100)

		lane.EndMS = nowMS()
		p.send(laneReply(lane))
		for s.do("next").kind == "ok" {
			if nowMS() > lane.EndMS+10_000 {
				s.t.Fatal("the client draws past the end of its lane")
			}
		}
		s.failsFast("TIMEOUT", "")
	}},
}

// fallsBackOnLane expects the lane to serve many callers while the server meets every request with frame.
func (s *scene) fallsBackOnLane(frame []byte) {
	s.reopen(2*forever, 10*time.Millisecond)
	replyWith := s.switchable()
	s.grant(fastLane())
	replyWith(frame)
	s.do("repeat 100 next").rising(100)
	s.background("take 1") // which competes for the main connection
	a := s.do("parallel %d repeat %d next", s.lang.workers, 1000/s.lang.workers)
	a.rising(1000)
	new(ledger).add(a, 1000)
}
