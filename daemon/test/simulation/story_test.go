//go:build !race

package simulation

import (
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// A story is a world with the daemon's default settings, in which only what a test says happens.
type story struct {
	*world
	t         *testing.T
	mayRepeat bool
}

func defaults(layoutName string, numbers uint64) settings {
	return settings{
		layout: must(layout.Parse(layoutName)), numbers: numbers, workers: 1,
		ttl: time.Minute, long: 6 * time.Hour, format: fleet.Format2, tolerance: 10 * time.Second, maxAge: 10 * time.Millisecond,
	}
}

func tell(t *testing.T, layoutName string, numbers uint64) *story {
	return tellWith(t, defaults(layoutName, numbers))
}

// tellInFormat1 is tell in a fleet that has not been upgraded, and so has only short reservations and never resumes.
func tellInFormat1(t *testing.T, layoutName string, numbers uint64) *story {
	settings := defaults(layoutName, numbers)
	settings.format = fleet.Format1
	return tellWith(t, settings)
}

func tellWith(t *testing.T, settings settings) *story {
	var trace strings.Builder
	s := &story{world: newWorld(1, settings), t: t}
	s.trace = &trace
	t.Cleanup(func() {
		s.close()
		if s.broken != nil {
			t.Error(s.broken)
		}
		if !s.mayRepeat && s.reached[repeatedID]+s.reached[repeatedValue] > 0 {
			t.Error("a value was repeated")
		}
		if t.Failed() {
			t.Logf("the end of the trace:\n%s", trace.String()[max(trace.Len()-20_000, 0):])
		}
	})
	return s
}

// skipIfShort keeps a test that takes seconds out of `make quick`.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("this takes seconds; run it without -short")
	}
}

// moment is enough for a few calls to a healthy store.
const moment = 100 * time.Millisecond

func (s *story) startHost() *host {
	h := s.addHost()
	h.start()
	s.run(moment)
	return h
}

func (s *story) createSequence(h *host) *tracked {
	c := s.addSequence("orders", 1, protocol.SequenceSettings{})
	h.process.create(c)
	s.run(moment)
	return c
}

func (s *story) wantIDs(h *host, want protocol.Status) {
	s.t.Helper()
	if got := h.process.takeIDs(h.process.connect(), ids.Request{Count: 1}); got != want {
		s.t.Fatalf("at %v, %s answers a request for IDs with %v, want %v", s.now, h.name, got, want)
	}
}

func (s *story) wantValue(h *host, c *tracked, want protocol.Status) {
	s.t.Helper()
	d := h.process.draw(c, 1)
	if s.run(maxWait); !d.done || d.status != want {
		s.t.Fatalf("at %v, %s answers a request for %s with %v (done: %t), want %v", s.now, h.name, c.name, d.status, d.done, want)
	}
}

func (s *story) wantLimit(l limit, effect string) {
	s.t.Helper()
	if s.mayRepeat = true; s.reached[string(l)] == 0 || s.reached[effect] == 0 {
		s.t.Errorf("want %q and %q among %v", l, effect, s.reached)
	}
}
