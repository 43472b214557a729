package conformance

import (
	"testing"
	"time"

	"example.com/idgen/protocol"
)

// promptly is the longest that a call may take when it fails fast, or falls back on its lane.
const promptly = 50 * time.Millisecond

var infoRequest = request{protocol.OpInfo, 1, ""}

// failFastScripts cover how one call's wait bears on other calls.
var failFastScripts = []script{
	{"fails fast while the server is silent, and recovers", func(s *scene) {
		silent := true
		next := counter()
		s.reopen(300*time.Millisecond, 0)
		s.serve(func(r request) []byte {
			switch {
			case silent:
				return []byte{}
			case r == infoRequest:
				return reply(protocol.Busy, "any answer will do")
			}
			time.Sleep(promptly) // too slow for a quick attempt
			return next(r)
		})
		s.do("next").fails("TIMEOUT", "")
		s.failsFast("TIMEOUT", "")
		s.change(func() { silent = false })
		s.recovers("sequence orders 1")
	}},
	{"fails fast while the socket is missing, and then waits again", func(s *scene) {
		const timeout = 300 * time.Millisecond
		s.reopen(timeout, 0)
		s.listener.Close()
		s.do("sequence orders 1").fails("CONNECTION", s.path)
		s.failsFast("CONNECTION", s.path)

		hangUp := false
		next := counter()
		s.server = listen(s.t, s.path)
		s.serve(func(r request) []byte {
			if hangUp {
				return nil
			}
			return next(r)
		})
		s.recovers("next")
		s.change(func() { hangUp = true })
		s.waitsOut(timeout)
	}},
	{"does not fail fast while the server answers", func(s *scene) {
		s.outlasts(reply(protocol.NoLease, "starting"), "NO_LEASE")
		s.waitsOut(200 * time.Millisecond)
	}},
}

// change alters what a handler that serve runs depends on.
func (s *server) change(alter func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	alter()
}

// failsFast expects every kind of call to fail promptly. A stalled machine gets more tries, which a client that waits fails too.
func (d *driver) failsFast(kind, part string) {
	d.t.Helper()
	for _, call := range append([]string{"info"}, everyKind...) {
		for try := 1; ; try++ {
			a, took := d.timed(call)
			if took <= promptly && a.kind == kind {
				a.fails(kind, part)
				break
			}
			if a.kind == "ok" || try == 10 {
				a.fail("%s within %v, not after %v", kind, promptly, took)
			}
		}
	}
}

// recovers repeats a call until it works. On a stalled machine, a quick attempt can miss a daemon that is back.
func (d *driver) recovers(call string) answer {
	d.t.Helper()
	for start := time.Now(); ; time.Sleep(10 * time.Millisecond) {
		a := d.do("%s", call)
		if a.kind == "ok" {
			return a
		}
		if time.Since(start) > forever {
			a.fail("a recovery")
		}
	}
}

func (d *driver) waitsOut(timeout time.Duration) {
	d.t.Helper()
	a, took := d.timed("next")
	if a.kind == "ok" || took < timeout*3/4 {
		a.fail("an error after %v, not after %v", timeout, took)
	}
}

func timeoutFromEnvironment(t *testing.T, lang language) {
	server := listen(t, socketPath(t))
	server.serve(func(r request) []byte {
		if r.op == protocol.OpIDs {
			return reply(protocol.Busy, "wait")
		}
		return run(1, 1)
	})
	start := func(value string) *driver {
		return startDriver(t, lang, server.path, protocol.TimeoutVariable+"="+value)
	}
	for _, value := range []string{"250ms", "0.25s"} {
		d := start(value)
		d.recovers("shard 1 1")
		d.patiently(value+" was not the deadline", func(time.Duration) bool {
			a, took := d.timed("next")
			return a.kind == "BUSY" && took > 200*time.Millisecond && took < time.Second
		})
		d.finish()
	}
	for _, value := range []string{"5", "0s", "1m", "-1s", "1e3ms", "86401s"} {
		d := start(value)
		for _, call := range []string{"next", "sequence orders 1"} {
			a := d.do("%s", call)
			a.refusesArgument()
			a.fails(a.kind, protocol.TimeoutVariable)
			a.fails(a.kind, value)
		}
		d.do("open %d 0", forever.Milliseconds()).is()
		d.do("shard 1 1").is(1)
		d.finish()
	}
}
