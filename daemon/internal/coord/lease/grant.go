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
	Deadline time.Duration // on the monotonic clock
}

// Covers reports whether the span allows IDs in tick at the monotonic time mono.
func (s *Span) Covers(tick int64, mono time.Duration) bool {
	return s != nil && s.Floor <= tick && tick < s.Ceiling && mono < s.Deadline
}

// Grant is where the keeper publishes a span for the rings.
type Grant struct {
	span   atomic.Pointer[Span]
	unused atomic.Int64 // the tick after the last one used
	lack   atomic.Pointer[Lack]
}

// Lack says why there is no span.
type Lack struct {
	Reason string
	Until  time.Time // when it should end by itself, if that is known
}

// Span returns the present span, or nil.
func (g *Grant) Span() *Span { return g.span.Load() }

// Confirm must be called after IDs up to tick were taken under span, and they
// may be issued only if it returns true. It records the tick and then looks at
// the span, while revoke does the reverse, so one of the two always sees the other.
func (g *Grant) Confirm(span *Span, tick int64) bool {
	for unused := g.unused.Load(); unused <= tick && !g.unused.CompareAndSwap(unused, tick+1); {
		unused = g.unused.Load()
	}
	return g.span.Load() == span
}

// revoke withdraws the span, and returns a tick that no issued ID has reached.
func (g *Grant) revoke() int64 {
	g.span.Store(nil)
	return g.unused.Load()
}
