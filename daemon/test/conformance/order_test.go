package conformance

import (
	"encoding/binary"
	"math/rand/v2"
	"time"

	"example.com/idgen/protocol"
)

var clockBehind = reply(protocol.Clock, "the clock is behind")

// orderScripts cover what keeps one client's IDs rising.
var orderScripts = []script{
	{"sends its last ID on a redial, until that succeeds", func(s *scene) {
		const last = uint64(1<<63 + 1)
		s.send("take 4")
		s.accept().expect(ids(4)).send(run(last-3, 4)).Close()
		s.answer().rising(4)

		s.send("next")
		s.accept().expect(ids(1).after(last)).Close()
		p := s.accept().expect(ids(1).after(last)).send(reply(protocol.NoLease, "starting"))
		p.expect(ids(1).after(last)).send(run(last+5, 1))
		s.answer().is(last + 5)

		s.send("next")
		p.expect(ids(1)).send(run(last+6, 1))
		s.answer().is(last + 6)
	}},
	{"sends its last ID when another op made the redial", func(s *scene) {
		s.hangUpAfter(0)
		s.send("shard 7 1")
		p := s.accept().expect(request{protocol.OpShardIDs, 1, "\x00\x00\x00\x07"}).send(run(900, 1))
		s.answer().is(900)
		s.send("next")
		p.expect(ids(1).after(0)).send(run(1, 1))
		s.answer().is(1)
	}},
	{"keeps a call's IDs rising across a redial", func(s *scene) {
		s.send("take 3")
		s.accept().expect(ids(3)).send(run(10, 2)).expect(ids(1)).Close()
		s.accept().expect(ids(1).after(11)).send(run(20, 1))
		s.answer().is(10, 11, 20)
	}},
	{"goes on without its last ID after CLOCK", func(s *scene) {
		s.hangUpAfter(500)
		s.send("next")
		s.accept().expect(ids(1).after(500)).send(clockBehind).expect(ids(1)).send(run(40, 1)).Close()
		s.answer().is(40)
		s.send("next")
		s.accept().expect(ids(1).after(40)).send(run(41, 1))
		s.answer().is(41)
	}},
	{"never drops the caller's after", func(s *scene) {
		s.hangUpAfter(500)
		s.send("after 300")
		s.accept().expect(ids(1).after(500)).send(clockBehind).
			expect(ids(1).after(300)).send(clockBehind).
			expect(ids(1).after(300)).send(run(301, 1)).Close()
		s.answer().is(301)

		const high = uint64(1<<63 + 1)
		s.send("after %d", high)
		s.accept().expect(ids(1).after(high)).send(clockBehind).expect(ids(1).after(high)).send(run(high+1, 1))
		s.answer().is(high + 1)
	}},
	{"keeps its last ID when the caller's after is refused", func(s *scene) {
		s.hangUpAfter(500)
		s.send("after 900")
		p := s.accept().expect(ids(1).after(900)).send(clockBehind).expect(ids(1).after(900)).send(reply(protocol.Blocked, "stop"))
		s.answer().fails("BLOCKED", "stop")
		s.send("next")
		p.expect(ids(1).after(500)).send(run(501, 1))
		s.answer().is(501)
	}},
	{"refuses an ID that is not above after", func(s *scene) {
		s.send("after 300")
		s.accept().expect(ids(1).after(300)).send(run(300, 1))
		s.answer().fails("PROTOCOL", "")
	}},
	{"refuses an ID that it has had", func(s *scene) {
		s.send("repeat 2 take 2")
		s.accept().expect(ids(2)).send(run(10, 2)).expect(ids(2)).send(run(11, 2))
		s.answer().fails("PROTOCOL", "")
	}},
	{"keeps next, take and after rising together", func(s *scene) {
		s.reopen(forever, forever)
		s.serve(counter())
		last := uint64(0)
		for _, call := range []string{"take 1", "take 3", "after 1", "take 1000"} {
			for _, command := range []string{"repeat 20 next", call} {
				a := s.do("%s", command)
				numbers := a.rising(len(a.values()))
				if numbers[0] <= last {
					a.fail("IDs above %d", last)
				}
				last = numbers[len(numbers)-1]
			}
		}
		if a := s.do("next"); a.rising(1)[0] <= last {
			a.fail("an ID above %d", last)
		}
	}},
	{"is shared through a stream of faults", func(s *scene) {
		s.reopen(forever, 10*time.Millisecond)
		random, next := rand.New(rand.NewPCG(1, 2)), counter()
		s.serve(func(r request) []byte {
			switch random.IntN(100) {
			case 0:
				return nil
			case 1, 2:
				return reply(protocol.Busy, "wait")
			}
			return next(ids(1 + random.Uint32N(r.count)))
		})
		seen, workers := ledger{}, s.lang.workers
		for _, c := range []struct {
			call       string
			times, ids int
		}{{"next", 8000 / workers, 1}, {"take 3", 1000 / workers, 3}} {
			a := s.do("parallel %d repeat %d %s", workers, c.times, c.call)
			a.rising(workers * c.times * c.ids)
			seen.add(a, workers*c.times*c.ids)
		}
	}},
	{"gives concurrent calls their own replies", func(s *scene) {
		// Each reply tells which request it answers.
		s.serve(func(r request) []byte { return run(uint64(binary.BigEndian.Uint32([]byte(r.body))), 1) })
		s.background("repeat 300 shard 1 1")
		for _, value := range s.do("parallel 4 repeat 100 shard 2 1").values() {
			if value != "2" && value != "/" {
				s.t.Fatalf("a call for shard 2 got the reply %s", value)
			}
		}
	}},
}

// hangUpAfter gives the client one ID and ends the connection.
func (s *scene) hangUpAfter(id uint64) {
	s.t.Helper()
	s.send("next")
	s.accept().expect(ids(1)).send(run(id, 1)).Close()
	s.answer().is(id)
}
