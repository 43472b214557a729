// Package ring hands out the IDs of the last few ticks without a lock.
// In this package a counter is the field that tells the IDs of one tick apart, not a stored sequence or pool.
package ring

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/coord/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

const (
	// SmallCount is the most that a small request asks for. Anything more is a burst.
	SmallCount = 64

	maxReserve  = 128 // IDs of the present tick that bursts leave to small requests
	maxSpread   = 256 // quiet ticks start their counter below this
	maxLookBack = 62  // the most past ticks that a request may draw from, however long max-age is
)

// Shape holds the sizes and bit positions that follow from the layout and the settings. All Sets of a daemon share
// one.
type Shape struct {
	Region Region

	workers   int
	lookBack  int64  // how many ticks before the present one are still fresh
	slots     int64  // slots in one ring; a power of two above lookBack
	capacity  uint64 // counters in one slot
	reserve   uint64 // IDs of the present tick that only small requests may take
	spread    uint64 // a quiet tick starts its counter below this; 0 turns that off
	seed      uint64
	nextBits  int // a slot holds its next counter in this many low bits, and its tick above them
	timeShift int
	workShift int
	step      uint64 // the difference between two IDs whose counters differ by one
}

// NewShape sizes the rings for a layout. With spread, the counter of a quiet tick starts at an offset that depends on
// seed.
func NewShape(l layout.Layout, workers int, maxAge time.Duration, spread bool, seed uint64) *Shape {
	s := &Shape{
		workers:   workers,
		lookBack:  int64(maxAge / l.Tick),
		seed:      seed,
		timeShift: l.Shift(layout.Time),
		workShift: l.Shift(layout.Thread),
		step:      1 << l.Shift(layout.Counter),
	}
	if s.lookBack > 2 {
		s.lookBack-- // part of the present tick has passed, and counts towards max-age too
	}
	s.lookBack = min(s.lookBack, maxLookBack)
	s.slots = 1 << bits.Len64(uint64(s.lookBack+1))
	counterBits := min(l.Bits(layout.Counter), 63-bits.Len64(uint64(l.LastTick())))
	s.capacity, s.nextBits = 1<<counterBits, counterBits+1
	s.reserve = min(maxReserve, s.PerTick()/16, s.capacity/2)
	s.Region = newRegion(l, s.PerTick())
	if spread {
		s.spread = min(maxSpread, s.capacity/2)
	}
	return s
}

// PerTick returns how many IDs a set of rings holds for one tick.
func (s *Shape) PerTick() uint64 { return s.capacity * uint64(s.workers) }

// Set is one ring for each worker. A ring has a slot for each recent tick. The slot is one atomic word that holds the
// tick and the next unused counter in it. A slot's value only ever rises, so no ID leaves it twice.
type Set struct {
	*Shape
	rings    []atomic.Uint64
	busyTick atomic.Int64 // the last tick in which a slot ran out of counters
}

// NewSet allocates a set of rings.
func (s *Shape) NewSet() *Set {
	set := &Set{Shape: s, rings: make([]atomic.Uint64, int64(s.workers)*s.slots)}
	set.busyTick.Store(math.MinInt32)
	return set
}

// Request asks a set for IDs.
type Request struct {
	Count  uint32
	Burst  bool
	Worker int
	After  uint64   // all IDs are above it
	Fixed  uint64   // the machine and shard fields, already shifted to their bits
	Lanes  SetAside // no ID is among these
}

// Take appends up to Count rising IDs to dst, or none if there are none in tick, which span must cover.
// The caller must Confirm them with the span's grant before issuing them.
func (s *Set) Take(dst []protocol.Run, request Request, span *lease.Span, tick int64) []protocol.Run {
	taken := len(dst)
	if !request.Burst {
		for i := 0; i < s.workers && request.Count > 0; i++ {
			dst = s.takeSlot(dst, &request, tick, (request.Worker+i)%s.workers, s.capacity)
		}
		if len(dst) > taken {
			return dst
		}
	}
	//safeguard:look-back-bound
	oldest := max(tick-s.lookBack, span.Floor, int64(min(request.After>>s.timeShift, math.MaxInt64)))
	for t := oldest; t <= tick; t++ {
		for worker := range s.workers {
			limit := s.capacity
			if t == tick && worker == s.workers-1 {
				limit -= s.reserve // reserve the highest IDs, which no connection has passed yet
			}
			if dst = s.takeSlot(dst, &request, t, worker, limit); request.Count == 0 {
				return dst
			}
		}
	}
	return dst
}

// takeSlot takes as many IDs as the request can use from one slot, using only counters below limit. It lowers
// request.Count and raises request.After to match.
func (s *Set) takeSlot(dst []protocol.Run, request *Request, tick int64, worker int, limit uint64) []protocol.Run {
	base := uint64(tick)<<s.timeShift | uint64(worker)<<s.workShift | request.Fixed
	var lowest uint64
	if request.After >= base {
		if lowest = min((request.After-base)/s.step, limit) + 1; lowest >= limit {
			return dst
		}
	}
	wanted := uint64(request.Count)
	if s.step > math.MaxUint32 {
		wanted = 1 // the step does not fit a protocol.Run, so each ID needs a run of its own
	}
	slot := &s.rings[int64(worker)*s.slots+tick&(s.slots-1)]
	lanes := s.Region.gapOf(&request.Lanes, tick, worker)
	for {
		old := slot.Load()
		first := old & (1<<s.nextBits - 1)
		if slotTick := int64(old >> s.nextBits); slotTick > tick {
			return dst // the caller was delayed, and the slot now belongs to a later tick
		} else if slotTick < tick {
			first = s.offset(tick, worker, wanted)
		}
		first, end := lanes.around(max(first, lowest), wanted, limit)
		if first >= limit {
			return dst
		}
		if !slot.CompareAndSwap(old, uint64(tick)<<s.nextBits|end) {
			continue
		}
		if end == limit && s.busyTick.Load() < tick {
			s.busyTick.Store(tick)
		}
		run := protocol.Run{First: base + first*s.step, Length: uint32(end - first), Step: uint32(min(s.step, math.MaxUint32))}
		request.Count, request.After = request.Count-run.Length, run.Last()
		dst, wanted = append(dst, run), wanted-uint64(run.Length)
		if wanted == 0 || end == limit {
			return dst
		}
		// The run has stopped at the lanes, and the rest comes from above them.
	}
}

// offset returns the first counter of a tick. At low rates most IDs are the first of their tick, so starting at 0
// would make id % shards constant. Under load it returns 0, because a busy tick needs all its counters.
func (s *Set) offset(tick int64, worker int, wanted uint64) uint64 {
	if s.spread == 0 || wanted > s.capacity/2 || tick-s.busyTick.Load() <= s.lookBack+2 {
		return 0
	}
	// Two rounds of multiplying and folding leave no pattern between evenly spaced ticks.
	const odd = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(s.seed+uint64(tick)<<8+uint64(worker), odd)
	high, low = bits.Mul64(high^low, odd)
	return (high ^ low) % s.spread
}
