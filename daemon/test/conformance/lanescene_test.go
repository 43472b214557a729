package conformance

import (
	"encoding/binary"
	"time"

	"example.com/idgen/protocol"
)

// firstAskDelay is how long a client runs before it asks for a lane.
const firstAskDelay = 100 * time.Millisecond

func nowMS() uint64 { return uint64(time.Now().UnixMilli()) }

// slowLane returns a lane whose one tick outlasts a script. Its IDs are First and the next seven, far above a counter's.
func slowLane() protocol.Lane {
	const hour = 3600_000
	start := nowMS() - hour/2
	return protocol.Lane{First: 1 << 60, Stride: 1 << 23, StartMS: start, EndMS: start + hour, Step: 1, TickMS: hour, RenewMS: hour, Width: 8}
}

// fastLane returns a lane with ticks of 1 ms, which lasts for a minute.
func fastLane() protocol.Lane {
	lane := slowLane()
	lane.StartMS, lane.EndMS, lane.TickMS, lane.Mask = nowMS(), nowMS()+60_000, 1, 1023
	return lane
}

func laneReply(lane protocol.Lane) []byte {
	return reply(protocol.OK, string(protocol.AppendLane(nil, lane)))
}

func laneReturn(last uint64) request { return request{protocol.OpLane, 1, ""}.after(last) }

// serveWithPrefetch gives the scene a client with the default maximum age, whose IDS requests go to handle.
func (s *scene) serveWithPrefetch(handle func(request) []byte) {
	s.t.Helper()
	s.reopen(forever, 10*time.Millisecond)
	s.serve(handle)
}

// nextRarely draws an ID so long after the last that nothing prefetched is fresh.
func (s *scene) nextRarely() uint64 {
	s.t.Helper()
	time.Sleep(15 * time.Millisecond)
	return s.do("next").rising(1)[0]
}

// laneConnectionWithin draws IDs until the client has made a connection for a lane.
func (s *scene) laneConnectionWithin(wait time.Duration) (_ peer, connected bool) {
	s.t.Helper()
	for start := time.Now(); time.Since(start) < wait; s.nextRarely() {
		select {
		case p := <-s.lanes:
			s.t.Cleanup(func() { p.Close() })
			check(s.t, p.SetDeadline(time.Now().Add(forever)))
			return p, true
		default:
		}
	}
	return peer{}, false
}

// awaitAsk draws IDs until the client has asked for a lane on a new connection.
func (s *scene) awaitAsk() (p peer, wallMS, ageMS uint64) {
	s.t.Helper()
	p, connected := s.laneConnectionWithin(forever)
	if !connected {
		s.t.Fatal("the client asked for no lane")
	}
	wallMS, ageMS = p.readAsk()
	return p, wallMS, ageMS
}

func (p peer) readAsk() (wallMS, ageMS uint64) {
	p.t.Helper()
	ask := p.read()
	if ask.op != protocol.OpLane || ask.count != 1 || len(ask.body) != protocol.LaneAskSize {
		p.t.Fatalf("the client sent %v, want an ask for a lane", ask)
	}
	return binary.BigEndian.Uint64([]byte(ask.body)), binary.BigEndian.Uint64([]byte(ask.body[8:]))
}

// grant gives the client a lane, and returns its connection and the first ID that the client drew from it.
func (s *scene) grant(lane protocol.Lane) (peer, uint64) {
	s.t.Helper()
	p, _, _ := s.awaitAsk()
	p.send(laneReply(lane))
	return p, s.drawFrom(lane)
}

// awaitExtension grants a lane that is due for extension at once, and reads the client's ask for that.
func (s *scene) awaitExtension() (peer, protocol.Lane) {
	s.t.Helper()
	lane := fastLane()
	lane.RenewMS = 1
	p, _ := s.grant(lane)
	s.nextRarely()
	p.readAsk()
	return p, lane
}

// drawFrom draws IDs until one is of a lane that lies above all other IDs.
func (s *scene) drawFrom(lane protocol.Lane) uint64 {
	s.t.Helper()
	for start := time.Now(); time.Since(start) < forever; {
		id := s.nextRarely()
		if id >= lane.First {
			return id
		}
	}
	s.t.Fatal("the client does not use its lane")
	return 0
}

// obliging returns a handler that counts as counter does, but from above any after.
func obliging() func(request) []byte {
	last := uint64(0)
	return func(r request) []byte {
		if r.op == protocol.OpIDs && r.body != "" {
			last = max(last, binary.BigEndian.Uint64([]byte(r.body)))
		}
		last += uint64(r.count)
		return run(last-uint64(r.count)+1, r.count)
	}
}

// switchable serves as obliging does, until the returned function sets one frame as the reply to everything.
func (s *scene) switchable() (replyWith func(frame []byte)) {
	handle := obliging()
	s.serve(func(r request) []byte { return handle(r) })
	return func(frame []byte) {
		s.change(func() { handle = func(request) []byte { return frame } })
	}
}

// expectReturn expects the client to give up its lane, having used it up to used at the most.
func (p peer) expectReturn(used uint64) {
	p.t.Helper()
	p.expect(laneReturn(used)).expectClose()
}
