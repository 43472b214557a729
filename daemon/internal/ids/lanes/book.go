// Package lanes sets a few IDs of each coming tick aside for a client, which then needs no round trip for them.
//
// The region of a tick that lanes may take is divided into slots. A slot has one holder at a time, and the ticks
// of one holder all come before those of the next. The rings keep out of the region up to the highest slot in use.
package lanes

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids/ring"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

const (
	// Width is how many IDs a lane has in each tick.
	Width = 12

	shortestReach = time.Second
	longestReach  = time.Minute
	longestWait   = longestReach / 6       // before a client extends its lane; a young one waits for half its reach
	longestLag    = 100 * time.Millisecond // of the clock reading in an ask, which may have waited in the socket
	sharePerFree  = 4                      // a user may have this many slots for each that stays free
)

// Book records the lanes of one machine number or shard. It is safe for concurrent use.
type Book struct {
	layout layout.Layout
	region ring.Region
	clock  *clock.Clock
	grant  *lease.Grant

	published atomic.Pointer[summary]
	skew      atomic.Int64 // wall minus monotonic clock, in nanoseconds, when the latest lane was granted

	mu      sync.Mutex
	slots   []slot // nil until the first lane, since most shards never have one
	tenures uint64 // how many have begun
}

// slot is Width neighbouring positions of the region.
type slot struct {
	end    int64  // the first tick that no holder has had
	tenure uint64 // of its latest holder
	user   any
}

// Holder is one connection's part in the book. The zero value holds nothing. It is for one goroutine at a time.
type Holder struct {
	book   *Book
	slot   int
	tenure uint64 // 0 if it has never held a slot
	start  int64  // its first tick
}

// Book returns the book that the holder has a lane in, or nil.
func (h *Holder) Book() *Book { return h.book }

// Ask is a client's request for a lane, or for a longer one.
type Ask struct {
	User  any // comparable; whose share the lane counts against
	NowMS uint64
	AgeMS uint64
}

// Refusal says why a client gets no lane. That is routine, and fails no call: the client asks for IDs instead.
type Refusal struct{ Reason *protocol.Error }

func (r Refusal) Error() string { return r.Reason.Error() }

func refuse(status protocol.Status, format string, args ...any) error {
	return Refusal{protocol.Errorf(status, format, args...)}
}

// New returns an empty book for the spans that grant publishes.
func New(l layout.Layout, region ring.Region, c *clock.Clock, grant *lease.Grant) *Book {
	b := &Book{layout: l, region: region, clock: c, grant: grant}
	b.published.Store(&summary{})
	if b.inherited().End > 0 {
		b.skew.Store(skewOf(c.Now())) // The last process's clients are following the wall clock already.
	}
	return b
}

// reachOf returns how far ahead the lane of a client of some age reaches. With twice the age, a short job still ties
// up little, young clients renew seldom, and a client has the longest reach well before it is as old.
func reachOf(ageMS uint64) time.Duration {
	age := time.Duration(min(ageMS, uint64(longestReach.Milliseconds()))) * time.Millisecond
	return min(max(2*age, shortestReach), longestReach)
}

// Grant gives holder a lane, or extends the one that it has. It never waits.
func (b *Book) Grant(holder *Holder, ask Ask) (protocol.Lane, error) {
	if b.region.Size == 0 {
		return protocol.Lane{}, refuse(protocol.Unsupported,
			"the layout %s has no room for lanes, with this tick and number of workers; ask for IDs instead", b.layout)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.slots == nil {
		b.slots = make([]slot, b.region.Size/Width)
	}
	for {
		span, now := b.grant.Span(), b.Now()
		if err := b.check(holder, ask, span, now); err != nil {
			return protocol.Lane{}, err
		}
		tick := b.layout.TickAt(now.Time)
		reach := min(reachOf(ask.AgeMS), span.LaneReach, span.Deadline-now.Mono)
		end := min(b.layout.TickAt(now.Time.Add(reach)), span.Ceiling, b.layout.LastTick()+1)
		if !b.place(holder, ask.User, tick) {
			return protocol.Lane{}, refuse(protocol.Busy, "no lane is free for this user; ask for IDs instead, and try again later")
		}
		b.skew.Store(skewOf(now))
		b.reserve(holder, tick, end, span.Number)
		start := max(holder.start, span.Floor)
		if start >= end {
			return protocol.Lane{}, errNoLease
		}
		b.record(tick)
		if b.grant.Span() == span {
			return b.describe(holder.slot, span.Number, start, end, min(reach/2, longestWait)), nil
		}
		// The span was renewed or revoked meanwhile.
	}
}

var errNoLease = refuse(protocol.NoLease,
	"this daemon has no lease for a lane now; ask for IDs instead, and see `idgen status`")

// check returns why no lane can be granted now.
func (b *Book) check(holder *Holder, ask Ask, span *lease.Span, now clock.Instant) error {
	if now.Behind() > 0 {
		return refuse(protocol.Clock, "the clock stepped back, and there are no lanes until it has caught up; ask for IDs instead")
	}
	if !span.Covers(b.layout.TickAt(now.Time), now) {
		return errNoLease
	}
	// From the first lane on, the client watches its own clock for steps.
	wallMS := uint64(now.Wall.UnixMilli())
	if holder.tenure == 0 && (ask.NowMS > wallMS || wallMS-ask.NowMS > uint64(longestLag.Milliseconds())) {
		return refuse(protocol.Clock,
			"the client's clock read %d and the daemon's %d, in Unix ms; a lane needs both on one clock, so ask for IDs instead", ask.NowMS, wallMS)
	}
	return nil
}

func (b *Book) holds(holder *Holder) bool {
	return holder.tenure != 0 && b.slots[holder.slot].tenure == holder.tenure
}

// place finds holder a slot for the ticks after tick. A holder keeps its own, unless it can move far down, which
// narrows what the rings must keep out of. The slot that it leaves stays taken, since it may never read the reply.
func (b *Book) place(holder *Holder, user any, tick int64) bool {
	lowest, allowed := b.lowestFree(user, tick)
	if b.holds(holder) && b.slots[holder.slot].end > tick+1 && (!allowed || lowest >= holder.slot/2) {
		return true
	}
	if !allowed {
		return false
	}
	b.tenures++
	*holder = Holder{book: b, slot: lowest, tenure: b.tenures}
	b.slots[lowest].tenure, b.slots[lowest].user = b.tenures, user
	return true
}

// lowestFree returns the lowest slot that nobody has after tick, and whether there is one that user may take.
func (b *Book) lowestFree(user any, tick int64) (lowest int, allowed bool) {
	inherited := b.inherited()
	free, taken := 0, 0
	for i, s := range slices.Backward(b.slots) {
		switch {
		case s.end > tick+1:
			if s.user == user {
				taken++
			}
		case inherited.End <= tick+1 || uint32(i)*Width >= inherited.Width:
			lowest = i
			free++
		}
	}
	return lowest, free > 0 && (taken == 0 || taken+1 <= sharePerFree*(free-1))
}

// reserve keeps the rings out of holder's slot until end, and settles from which tick the slot is holder's alone.
//
// A request for IDs reads the clock and then what is set aside, while this does the reverse. So a request
// that has missed the change takes no tick after the one read here.
func (b *Book) reserve(holder *Holder, tick, end int64, number uint64) {
	s := &b.slots[holder.slot]
	earlierEnd := s.end
	s.end = max(s.end, end)
	b.publish(number)
	//safeguard:second-look-at-the-clock
	tick = max(tick, b.layout.TickAt(b.clock.Now().Time))
	if holder.start == 0 || earlierEnd <= tick {
		holder.start = tick + 1
	}
}

// record tells the lease what lanes have from tick on, so that neither a release nor the next process runs into them.
func (b *Book) record(tick int64) {
	aside := b.SetAside()
	b.grant.NoteLanes(tick, aside.End(), aside.WidthAt(tick))
}

func (b *Book) describe(slot int, number uint64, start, end int64, renew time.Duration) protocol.Lane {
	return protocol.Lane{
		First:   b.idAt(start, number, uint64(slot)*Width),
		Stride:  1 << b.layout.Shift(layout.Time),
		StartMS: uint64(b.layout.TimeOf(start).UnixMilli()),
		EndMS:   uint64(b.layout.TimeOf(end).UnixMilli()),
		Step:    1 << b.layout.Shift(layout.Counter),
		TickMS:  uint32(b.layout.Tick.Milliseconds()),
		RenewMS: uint32(renew.Milliseconds()),
		Width:   Width,
		Mask:    b.region.Mask,
	}
}

func (b *Book) idAt(tick int64, number, position uint64) uint64 {
	l := &b.layout
	return uint64(tick)<<l.Shift(layout.Time) | number<<l.Shift(lease.Field(*l)) | position<<l.Shift(layout.Counter)
}

// Return frees holder's slot for the ticks after the present one, and after that of the last ID that it used.
func (b *Book) Return(holder *Holder, last uint64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holds(holder) {
		s := &b.slots[holder.slot]
		lastTick := min(last>>b.layout.Shift(layout.Time), uint64(s.end))
		s.end = min(s.end, max(int64(lastTick), b.layout.TickAt(b.Now().Time))+1)
		b.publish(b.published.Load().number)
		b.record(b.layout.TickAt(b.Now().Time))
	}
	*holder = Holder{}
}

// Count returns how many lanes that this process granted have not ended.
func (b *Book) Count() (count int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	tick := b.layout.TickAt(b.clock.Now().Time)
	for _, s := range b.slots {
		if s.end > tick {
			count++
		}
	}
	return count
}
