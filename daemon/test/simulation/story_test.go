//go:build !race

package simulation

import (
	"flag"
	"fmt"
	"os"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

var traceStories = flag.Bool("traced", false, "print the trace of each story")

// A story is a world with the daemon's default settings, in which only what a test says happens.
type story struct {
	*world
	t         *testing.T
	mayRepeat bool
	place     string // in the file that tells the story, if there is one
}

func defaults(layoutName string, numbers uint64) settings {
	return settings{
		layout: must(layout.Parse(layoutName)), numbers: numbers, workers: 1,
		ttl: time.Minute, long: 6 * time.Hour, tolerance: 10 * time.Second, maxAge: 10 * time.Millisecond,
	}
}

func tell(t *testing.T, layoutName string, numbers uint64) *story {
	return tellWith(t, defaults(layoutName, numbers))
}

func tellWith(t *testing.T, settings settings) *story {
	s := &story{world: newWorld(1, settings), t: t}
	if *traceStories {
		s.trace = os.Stdout
	}
	t.Cleanup(func() {
		s.close()
		if s.broken != nil {
			t.Error(s.broken)
		}
		if !s.mayRepeat && s.reached[anyRepeat] > 0 {
			t.Error("a value was repeated")
		}
		if t.Failed() {
			t.Logf("replay: go test ./daemon/test/simulation -run '%s$' -traced", t.Name())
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

// startHost starts a daemon. If it is the first, the operator founds the fleet with it.
func (s *story) startHost() *host { return s.startOn(lease.Range(0, s.numbers-1)) }

func (s *story) startPinned(number uint64) *host { return s.startOn(lease.Of(number)) }

func (s *story) startOn(numbers lease.Numbers) *host {
	h := s.addHost()
	h.choices = numbers
	h.start()
	if len(s.hosts) == 1 && s.consul.fleet.Identity == "" {
		h.process.found()
	}
	s.run(moment)
	return h
}

// await runs until a command has ended, and for a moment more.
func (s *story) await(o *outcome) error {
	for s.broken == nil && !o.done {
		s.run(moment)
	}
	s.run(moment)
	return o.err
}

func (s *story) createSequence(h *host) *tracked {
	c := s.addSequence("orders", 1, protocol.SequenceSettings{})
	h.process.create(c)
	s.run(moment)
	return c
}

func (s *story) want(holds bool, format string, args ...any) {
	s.t.Helper()
	if !holds {
		s.t.Fatalf("%sat %v, %s", s.place, s.now, fmt.Sprintf(format, args...))
	}
}

func (s *story) wantIDs(h *host, want protocol.Status) {
	s.t.Helper()
	got := h.process.takeIDs(h.process.connect(), ids.Request{Count: 1})
	s.want(got == want, "%s answers a request for IDs with %v, want %v", h.name, got, want)
}

func (s *story) wantValue(h *host, c *tracked, want protocol.Status) {
	s.t.Helper()
	d := h.process.draw(c, 1)
	s.run(maxWait)
	s.want(d.done && d.status == want, "%s answers a request for %s with %v (done: %t), want %v", h.name, c.name, d.status, d.done, want)
}

// wantValues has a caller draw so many values. That takes a moment, or several if they do not come from one block.
func (s *story) wantValues(h *host, c *tracked, count uint64) {
	s.t.Helper()
	for count > 0 && s.broken == nil {
		d := h.process.draw(c, count)
		s.run(moment)
		s.want(s.broken != nil || d.done && d.status == protocol.OK, "%s answers a request for %s with %v (done: %t)", h.name, c.name, d.status, d.done)
		count -= d.served
	}
}

func (s *story) wantLimit(l limit, effect string) {
	s.t.Helper()
	if s.mayRepeat = true; s.reached[string(l)] == 0 || s.reached[effect] == 0 {
		s.t.Errorf("want %q and %q among %v", l, effect, s.reached)
	}
}
