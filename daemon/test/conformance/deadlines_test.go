package conformance

import (
	"testing"
	"time"

	"example.com/idgen/protocol"
)

// deadlineScripts cover servers that are absent, silent or slow.
var deadlineScripts = []script{
	{"times out on a server that never answers", func(s *scene) {
		for _, start := range [][]byte{nil, run(1, 1)[:3], run(1, 1)[:12]} {
			s.patiently("the client never gave up", func(timeout time.Duration) bool {
				s.reopen(timeout, 0)
				s.serve(func(request) []byte { return append([]byte{}, start...) })
				a, took := s.timed("next")
				a.fails("TIMEOUT", "")
				if took < timeout*9/10 {
					a.fail("it after %v, not %v", timeout, took)
				}
				return took < 3*timeout
			})
		}
	}},
	{"times out every caller together", func(s *scene) {
		s.patiently("callers' deadlines added up", func(timeout time.Duration) bool {
			s.reopen(timeout, 10*time.Millisecond) // on a server that never even accepts
			a, took := s.timed("parallel 8 next")
			if a.kind != "CONNECTION" { // one caller's timeout may end the connection under the others
				a.fails("TIMEOUT", "")
			}
			return took < 3*timeout
		})
	}},
	{"keeps one deadline across partial replies", func(s *scene) {
		s.patiently("each reply renewed the deadline", func(timeout time.Duration) bool {
			s.reopen(timeout, 0)
			next := counter()
			s.serve(func(request) []byte {
				time.Sleep(timeout / 4)
				return next(ids(1))
			})
			a, took := s.timed("take 20")
			a.fails("TIMEOUT", "")
			return took < 3*timeout
		})
	}},
	{"does not hand a late reply to the next call", func(s *scene) {
		s.patiently("no call worked after a timeout", func(timeout time.Duration) bool {
			s.reopen(timeout, 0)
			s.do("sequence orders 1").fails("TIMEOUT", "")
			abandoned, connected := s.acceptWithin(timeout)
			if !connected {
				return false
			}
			_, _ = abandoned.Write(run(111, 1)) // fails if the client has closed its end already
			s.serve(func(request) []byte { return run(222, 1) })
			a := s.do("sequence orders 1")
			if a.kind == "TIMEOUT" {
				return false
			}
			a.is(222)
			return true
		})
	}},
	{"names the path of a missing socket", func(s *scene) { s.unreachable(true) }},
	{"names the path of a dead daemon's socket", func(s *scene) { s.unreachable(false) }},
	{"reports a server that always hangs up", func(s *scene) {
		s.outlasts(nil, "CONNECTION").fails("CONNECTION", s.path)
	}},
	{"waits for a socket to appear", func(s *scene) {
		s.listener.Close()
		s.send("next")
		time.Sleep(50 * time.Millisecond) // the script holds whether or not a dial has failed by now
		listen(s.t, s.path).accept().expect(ids(1)).send(run(5, 1))
		s.answer().is(5)
	}},
	{"connects on first use, and closes", func(s *scene) {
		s.expectNoConnection()
		s.send("next")
		p := s.accept().expect(ids(1)).send(run(5, 1))
		s.answer().is(5)
		s.reopen(forever, 0)
		p.expectClose()
	}},
}

func (d *driver) timed(command string) (answer, time.Duration) {
	d.t.Helper()
	start := time.Now()
	a := d.do("%s", command)
	return a, time.Since(start)
}

// outlasts has the server meet every request with frame, and returns the error of a kind
// with which the client gives up. The client must retry until its deadline, but not in a tight loop.
func (s *scene) outlasts(frame []byte, kind string) (a answer) {
	s.t.Helper()
	s.patiently("want several attempts, then "+kind, func(timeout time.Duration) bool {
		s.reopen(timeout, 0)
		s.serve(func(request) []byte { return frame })
		var took time.Duration
		a, took = s.timed("next")
		attempts := len(s.counts())
		s.t.Logf("%d attempts in %v, then %s %s", attempts, took, a.kind, a.text)
		if attempts > 20+int(timeout/(5*time.Millisecond)) {
			s.t.Fatal("the client hardly pauses between attempts")
		}
		return a.kind == kind && attempts >= 3 && took > timeout/2 && took < 3*timeout
	})
	return a
}

func (s *scene) unreachable(removeSocket bool) {
	var a answer
	s.patiently("want CONNECTION", func(timeout time.Duration) bool {
		s.reopen(timeout, 0)
		s.listener.SetUnlinkOnClose(removeSocket)
		s.listener.Close()
		a = s.do("next")
		return a.kind == "CONNECTION"
	})
	a.fails("CONNECTION", s.path)
}

// startDefaultDeadline has an unconfigured client ask a server that is always busy.
// Other scripts can run until the returned test checks that it retried for about 5 s.
func startDefaultDeadline(t *testing.T, lang language) func(*testing.T) {
	busy := listen(t, socketPath(t))
	var attempts []time.Time
	busy.serve(func(request) []byte {
		attempts = append(attempts, time.Now())
		return reply(protocol.Busy, "wait")
	})
	d := startDriver(t, lang, busy.path)
	d.send("next")
	return func(t *testing.T) {
		d.t = t
		d.answer().fails("BUSY", "wait")
		busy.mu.Lock()
		defer busy.mu.Unlock()
		if span := attempts[len(attempts)-1].Sub(attempts[0]); span < 2*time.Second || span > 9*time.Second {
			t.Errorf("the client retried for %v", span)
		}
	}
}
