package conformance

var forkScripts = []script{
	{"leaves buffer and connection to the parent after a fork", func(s *scene) {
		s.reopen(forever, forever)
		s.send("repeat 2 next")
		parent := s.accept().expect(ids(1)).send(run(1, 1)).expect(ids(2)).send(run(2, 2))
		s.answer().is(1, 2)

		s.forkNext(100)

		s.do("next").is(3)
		s.send("take 1")
		parent.expect(ids(1)).send(run(200, 1))
		s.answer().is(200)
	}},
	{"leaves the lane to the parent after a fork", func(s *scene) {
		s.serveWithPrefetch(obliging())
		lane := slowLane()
		lane.Step = 1 << 16 // which leaves room for the server's IDs in between
		p, last := s.grant(lane)
		a := s.do("fork repeat 3 next")
		if a.rising(3)[2] >= last+1<<16 {
			a.fail("IDs from the server")
		}
		last += 1 << 16
		s.do("next").is(last)
		s.reopen(forever, 0)
		p.expect(laneReturn(last)) // and none from the child before it
	}},
	{"works in a child forked while a thread was in a call", func(s *scene) {
		s.background("next")
		s.accept().expect(ids(1))
		s.forkNext(100)
	}},
}

// forkNext expects a child to get its ID over a connection of its own.
func (s *scene) forkNext(id uint64) {
	s.t.Helper()
	s.send("fork next")
	child := s.accept()
	child.read()
	child.send(run(id, 1))
	s.answer().is(id)
}
