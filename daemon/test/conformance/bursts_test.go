package conformance

import (
	"fmt"
	"time"

	"example.com/idgen/protocol"
)

// longestLookBackMS bounds back_ms, whatever the client's maximum age.
const longestLookBackMS = 10

// burstScripts cover a lane's look back at the ticks that it left unused.
func burstScripts() []script {
	scripts := []script{
		{"keeps to the present tick until it has burst", func(s *scene) {
			s.serveWithPrefetch(obliging())
			lane := fastLane()
			s.grant(lane)
			s.looksBack(lane, 0)
		}},
		{"draws a burst of 100 from its lane alone", func(s *scene) {
			s.serveWithPrefetch(obliging())
			lane := s.burstThenGrant(1)
			for range 3 {
				time.Sleep(25 * time.Millisecond)
				s.counts()
				last := uint64(0)
				for _, id := range s.do("repeat 100 next").rising(100) {
					if want, _ := lane.Next(tickOf(lane, id), last); id != want {
						s.t.Fatalf("after %d came %d, want %d", last, id, want)
					}
					last = id
				}
				s.expectCounts()
			}
		}},
	}
	for _, c := range []struct {
		maxAge time.Duration
		tickMS uint32
		ticks  uint64
	}{{10 * time.Millisecond, 1, 9}, {30 * time.Millisecond, 1, 9}, {4 * time.Millisecond, 1, 3}, {10 * time.Millisecond, 4, 1}, {10 * time.Millisecond, 10, 0}} {
		name := fmt.Sprintf("looks back %d ticks of %d ms with a maximum age of %v", c.ticks, c.tickMS, c.maxAge)
		scripts = append(scripts, script{name, func(s *scene) {
			s.reopen(forever, c.maxAge)
			s.serve(obliging())
			s.looksBack(s.burstThenGrant(c.tickMS), c.ticks)
		}})
	}
	return scripts
}

// burstThenGrant has the client use up a lane, and then replaces that with one of short ticks, which it returns.
func (s *scene) burstThenGrant(tickMS uint32) protocol.Lane {
	s.t.Helper()
	narrow := slowLane()
	narrow.RenewMS = 1
	p, _ := s.grant(narrow)
	s.do("repeat %d next", narrow.Width).rising(int(narrow.Width))
	s.nextRarely()
	p.readAsk()

	lane := fastLane()
	lane.First, lane.StartMS, lane.TickMS, lane.Width = 2*lane.First, lane.StartMS-1000, tickMS, 12
	p.send(laneReply(lane))
	s.drawFrom(lane)
	return lane
}

// tickOf returns the Unix time at which the tick of one of a lane's IDs starts.
func tickOf(lane protocol.Lane, id uint64) uint64 {
	return lane.StartMS + (id-lane.First)/lane.Stride*uint64(lane.TickMS)
}

// looksBack expects rare calls to get the lane's first ID of so many ticks before their own.
func (s *scene) looksBack(lane protocol.Lane, ticks uint64) {
	s.t.Helper()
	tickMS := uint64(lane.TickMS)
	for range 6 {
		time.Sleep(15 * time.Millisecond)
		earliest := nowMS() - (ticks+1)*tickMS + 1
		id := s.do("next").rising(1)[0]
		latest := nowMS() - ticks*tickMS
		if tick := tickOf(lane, id); id != lane.Lowest(tick) || tick < earliest || tick > latest {
			s.t.Fatalf("%d is of the tick at %d; want the first ID of a tick from %d to %d", id, tick, earliest, latest)
		}
	}
}
