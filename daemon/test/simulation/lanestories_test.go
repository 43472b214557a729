//go:build !race

package simulation

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/ids/lanes"
)

// askForLanes has each holder take or extend a lane of a minute.
func (s *story) askForLanes(h *host, holders []lanes.Holder) {
	s.t.Helper()
	for i := range holders {
		ask := lanes.Ask{User: i, NowMS: uint64(h.wall().UnixMilli()), AgeMS: 60_000}
		if _, err := h.process.node.Issuer.Lanes().Grant(&holders[i], ask); err != nil {
			s.t.Fatalf("at %v, client %d gets no lane: %v", s.now, i, err)
		}
	}
}

func TestLanesDoNotPileUpOverManyResumes(t *testing.T) {
	s := tell(t, "sonyflake", 16)
	a := s.startHost()
	s.run(time.Minute) // From then on, lanes reach a minute ahead.
	for range 12 {
		holders := make([]lanes.Holder, 1)
		for range 15 {
			s.askForLanes(a, holders)
			s.run(10 * time.Second)
		}
		a.crash()
		a.start()
		s.run(moment)
		if _, width := a.process.node.Leases.Machine().InheritedLanes(); width > 4*lanes.Width {
			t.Fatalf("at %v, the process inherits %d lanes", s.now, width/lanes.Width)
		}
	}
}

func TestClockStepBehindInheritedLanesIsAbsorbed(t *testing.T) {
	s := tell(t, "thread", 16)
	a := s.startHost()
	s.run(time.Minute) // From then on, lanes reach a minute ahead.
	s.askForLanes(a, make([]lanes.Holder, 1))
	a.crash()
	a.start()
	a.pause(5 * time.Second) // The daemon reads no clock, while the lane's client goes on drawing.
	s.run(4 * time.Second)
	used := a.wall()
	a.offset -= 3 * time.Second
	a.process.node.Issuer.NewCursor() // which reads the clock
	if now := a.process.clock.Now(); now.Time.Before(used) {
		t.Errorf("the daemon's time is %v, before the client's %v", now.Time, used)
	}
}
