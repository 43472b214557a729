package lease

import (
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/protocol"
)

// Span is the right to issue IDs of one number in the ticks from Floor up to, but without, Ceiling.
type Span struct {
	Number    uint64
	Floor     int64
	Ceiling   int64
	Deadline  time.Duration // when the right ends whatever the wall clock says, on the monotonic clock
	Jumps     uint64        // of the clock, when the store was asked; after another the lease has to be confirmed again
	LaneReach time.Duration // how far ahead of the present a lane may reach
}

// Covers reports whether the span allows IDs in tick, which is that of now.
func (s *Span) Covers(tick int64, now clock.Instant) bool {
	//safeguard:jump-ends-the-span
	if s != nil && s.Jumps != now.Jumps {
		return false
	}
	return s != nil && s.Floor <= tick && tick < s.Ceiling && now.Mono < s.Deadline
}

// Grant is where the Keeper publishes a span, and where requests note the ticks that they use.
type Grant struct {
	span        atomic.Pointer[Span]
	slot        *resume.Slot                 // its mark is the tick after the last one used
	inherited   atomic.Pointer[resume.Lanes] // nil unless the claim was resumed
	unavailable atomic.Pointer[Unavailable]
}

// Unavailable says why a lease is waiting.
type Unavailable struct {
	Status protocol.Status // for callers; if it is zero, NoLease
	Reason string
	Until  time.Time // when this should end by itself, if that is known
	Fenced bool      // whether it is a fence that the lease waits for

	soonUntil time.Duration // until when a caller had better wait than be refused, on the monotonic clock
}

// NewGrant returns a grant that belongs to no lease, and has no span yet.
func NewGrant() *Grant { return &Grant{slot: resume.None(nil).NewSlot()} }

// Span returns the present span, or nil.
func (g *Grant) Span() *Span { return g.span.Load() }

// Confirm must be called after IDs up to tick were taken under span. They may be issued only if it returns true.
//
// Confirm notes the tick and then looks at the span. revoke removes the span and then looks at the tick.
// So if the two race, either revoke counts these IDs, or Confirm refuses them.
func (g *Grant) Confirm(span *Span, tick int64) bool {
	//safeguard:mark-before-issuing
	g.slot.RaiseMark(tick + 1)
	//safeguard:second-look-at-the-span
	return g.span.Load() == span
}

// NoteLanes records the lanes that are in use from tick on. A lane is a few IDs in each of the coming ticks, which a client
// issues by itself. Together they have width positions of a tick at most, and all end before the tick end.
//
// As with Confirm, a new lane may be handed out only if Span still returns the same span afterwards.
func (g *Grant) NoteLanes(tick, end int64, width uint32) {
	g.slot.RaiseMark(tick) // Earlier ticks may have had more lanes, so the next process must keep out of them altogether.
	g.slot.SetLanes(resume.Lanes{End: end, Width: uint64(width)})
}

// InheritedLanes returns what an earlier process set aside for lanes. Its clients may go on using that until the tick end.
func (g *Grant) InheritedLanes() (end int64, width uint32) {
	if lanes := g.inherited.Load(); lanes != nil {
		return lanes.End, uint32(lanes.Width)
	}
	return 0, 0
}

// Publish lets requests use span.
func (g *Grant) Publish(span *Span) {
	g.span.Store(span)
	g.unavailable.Store(nil)
}

// revoke withdraws the span, and returns a tick that no issued ID has reached.
func (g *Grant) revoke() int64 {
	g.span.Store(nil)
	return g.slot.Mark()
}

// restart prepares a grant that has no span for a new claim, in tick.
// A mark beyond that is an earlier process's, whose clock was ahead, and concerns only the number that it had.
func (g *Grant) restart(tick int64) {
	g.inherited.Store(nil)
	g.unavailable.Store(nil)
	g.slot.Restart(tick + 1)
}
