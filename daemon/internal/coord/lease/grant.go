package lease

import (
	"sync/atomic"
	"time"
)

// Span is the right to issue IDs of one number in the ticks from Floor up to, but without, Ceiling.
type Span struct {
	Number   uint64
	Floor    int64
	Ceiling  int64
	Long     bool
	Deadline time.Duration // when the right ends whatever the wall clock says, on the monotonic clock
}

// Covers reports whether the span allows IDs in tick at the monotonic time mono.
func (s *Span) Covers(tick int64, mono time.Duration) bool {
	return s != nil && s.Floor <= tick && tick < s.Ceiling && mono < s.Deadline
}

// followedBy returns the span to serve from once the store has granted next. The old span s may be nil.
func (s *Span) followedBy(next Span, tick int64, mono time.Duration) *Span {
	switch {
	case s != nil && next.Floor <= s.Ceiling:
		next.Floor = s.Floor // The new ticks join on to the old ones.
	case s.Covers(tick, mono):
		return s // A fence lies between the two. The old span is good while it lasts, and a later renewal brings the new one.
	}
	return &next
}

// Grant is where the manager publishes a span, and where requests note the ticks that they use. It needs no lock.
type Grant struct {
	span        atomic.Pointer[Span]
	unused      atomic.Int64 // the tick after the last one used
	unavailable atomic.Pointer[Unavailable]
}

// Unavailable says why there is no span.
type Unavailable struct {
	Reason string
	Until  time.Time // when this should end by itself, if that is known
}

// Span returns the present span, or nil.
func (g *Grant) Span() *Span { return g.span.Load() }

// Confirm must be called after IDs up to tick were taken under span. They may be issued only if it returns true.
//
// Confirm notes the tick and then looks at the span. revoke removes the span and then looks at the tick.
// So if the two race, either revoke counts these IDs, or Confirm refuses them.
func (g *Grant) Confirm(span *Span, tick int64) bool {
	for unused := g.unused.Load(); unused <= tick && !g.unused.CompareAndSwap(unused, tick+1); {
		unused = g.unused.Load()
	}
	//safeguard:second-look-at-the-span
	return g.span.Load() == span
}

// Publish lets requests use span.
func (g *Grant) Publish(span *Span) {
	g.span.Store(span)
	g.unavailable.Store(nil)
}

// revoke withdraws the span, and returns a tick that no issued ID has reached.
func (g *Grant) revoke() int64 {
	g.span.Store(nil)
	return g.unused.Load()
}

// ConfirmLane is Confirm for a lane that ends before the tick end.
func (g *Grant) ConfirmLane(span *Span, end int64, _ uint32) bool { return g.Confirm(span, end-1) }

// InheritedLanes returns what an earlier process has set aside.
func (g *Grant) InheritedLanes() (end int64, width uint32) { return 0, 0 }
