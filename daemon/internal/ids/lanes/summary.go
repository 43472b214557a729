package lanes

import (
	"slices"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids/ring"
)

// smallestStep is the least by which the wall clock must have fallen behind the monotonic one to count as a step.
const smallestStep = time.Millisecond

// summary is what requests for IDs need to know of the lanes. They read it without a lock, so it never changes.
type summary struct {
	granted    []ring.Extent
	end        int64  // of the last lane
	number     uint64 // the machine number of the latest lane
	mixedUntil int64  // the tick up to which lanes of another number may be in use
}

// publish sums up the slots. It leaves in those that have ended, since requests also take from past ticks.
func (b *Book) publish(number uint64) {
	old := b.published.Load()
	next := &summary{number: number, mixedUntil: old.mixedUntil}
	if number != old.number {
		next.mixedUntil = max(old.end, old.mixedUntil)
	}
	for i, s := range slices.Backward(b.slots) {
		if s.end > next.end {
			next.end = s.end
			next.granted = append(next.granted, ring.Extent{End: s.end, Width: uint32(i+1) * Width})
		}
	}
	b.published.Store(next)
}

func (b *Book) inherited() ring.Extent {
	end, width := b.grant.InheritedLanes()
	return ring.Extent{End: end, Width: width}
}

// SetAside returns what the rings must keep out of. It holds for ticks that were read from the clock before this call.
func (b *Book) SetAside() ring.SetAside {
	return ring.SetAside{Granted: b.published.Load().granted, Inherited: b.inherited()}
}

// Highest returns an ID that no lane can have passed by now, or 0.
func (b *Book) Highest() uint64 {
	aside := b.SetAside()
	if aside.End() == 0 {
		return 0
	}
	tick := min(b.layout.TickAt(b.Now().Time), aside.End()-1)
	if tick < 0 {
		return 0
	}
	lanes := b.published.Load()
	if tick < lanes.mixedUntil {
		return b.idAt(tick+1, 0, 0) - 1
	}
	number := lanes.number
	if span := b.grant.Span(); span != nil && tick < aside.Inherited.End {
		number = max(number, span.Number)
	}
	return b.idAt(tick, number, b.region.Start(tick)+uint64(aside.WidthAt(tick))-1)
}

// Now reads the daemon's clock, after moving it past any time that a lane's client may have read.
//
// Clients follow the wall clock while the daemon is idle. If that clock then steps back, they have used times that the
// daemon never saw. Those lie no later than where the wall clock would be without the step, and the daemon absorbs it from there.
func (b *Book) Now() clock.Instant {
	now := b.clock.Now()
	skew := b.skew.Load()
	if skew == 0 || skew-skewOf(now) < int64(smallestStep) {
		return now
	}
	unstepped := time.Unix(0, skew+int64(now.Mono))
	aside := b.SetAside()
	if end := b.layout.TimeOf(aside.End()); end.Before(unstepped) {
		unstepped = end
	}
	//safeguard:unseen-clock-step
	b.clock.Advance(unstepped)
	now = b.clock.Now()
	b.skew.CompareAndSwap(skew, skewOf(now))
	return now
}

func skewOf(now clock.Instant) int64 { return now.Wall.UnixNano() - int64(now.Mono) }
