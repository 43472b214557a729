//go:build !race

package simulation

import (
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/issue/ids"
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
		ttl: time.Minute, tolerance: 10 * time.Second, maxAge: 10 * time.Millisecond,
	}
}

func tell(t *testing.T, layoutName string, numbers uint64) *story {
	var trace strings.Builder
	s := &story{world: newWorld(1, defaults(layoutName, numbers)), t: t}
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
			t.Logf("the trace:\n%s", &trace)
		}
	})
	return s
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
