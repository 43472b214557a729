// Package ring hands out the IDs of the last few ticks without a lock.
// In this package a counter is the field that tells the IDs of one tick apart, not a stored sequence or pool.
package ring

import (
	"math"
	"math/bits"
	"sync/atomic"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

const (
	// SmallCount is the most that a small request asks for. Anything more is a burst.
	SmallCount = 64

	maxReserve  = 128 // IDs of the present tick that bursts leave to small requests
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

// NewShape sizes the rings for a layout. The seed decides where, within the spread, each quiet tick starts.
func NewShape(l layout.Layout, workers int, maxAge time.Duration, spread Spread, seed uint64) *Shape {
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
	s.spread = spread.counters(s.capacity)
	return s
}

// PerTick returns how many IDs a set of rings holds for one tick.
func (s *Shape) PerTick() uint64 { return s.capacity * uint64(s.workers) }

// Set is one ring for each worker. A ring has a slot for each recent tick. The slot is one atomic word that holds the
// tick and the next unused counter in it. A slot's value only ever rises, so no ID leaves it twice.
type Set struct {
	*Shape
	rings    []atomic.Uint64
	openings []atomic.Uint64 // for each ring, the tick and first counter of the slot that it began last
	busyTick atomic.Int64    // the last tick in which a slot ran out of counters
}

// NewSet allocates a set of rings.
func (s *Shape) NewSet() *Set {
	set := &Set{Shape: s, rings: make([]atomic.Uint64, int64(s.workers)*s.slots), openings: make([]atomic.Uint64, s.workers)}
	set.busyTick.Store(math.MinInt32)
	return set
}

func (s *Set) slot(worker int, tick int64) *atomic.Uint64 {
	return &s.rings[int64(worker)*s.slots+tick&(s.slots-1)]
}

func (s *Shape) pack(tick int64, counter uint64) uint64 { return uint64(tick)<<s.nextBits | counter }

func (s *Shape) unpack(word uint64) (tick int64, counter uint64) {
	return int64(word >> s.nextBits), word & (1<<s.nextBits - 1)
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

// Take appends up to Count rising IDs to dst, or none if there are none in tick. The caller's lease must cover the
// ticks from floor to tick, and the caller must Confirm the IDs with its grant before issuing them.
func (s *Set) Take(dst []protocol.Run, request Request, floor, tick int64) []protocol.Run {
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
	oldest := max(tick-s.lookBack, floor, int64(min(request.After>>s.timeShift, math.MaxInt64)))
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
	slot := s.slot(worker, tick)
	lanes := s.Region.gapOf(&request.Lanes, tick, worker)
	for {
		old := slot.Load()
		slotTick, first := s.unpack(old)
		if slotTick > tick {
			return dst // the caller was delayed, and the slot now belongs to a later tick
		}
		unused := slotTick < tick
		if unused {
			first = s.start(tick, worker, wanted, lowest)
		}
		first, end := lanes.around(max(first, lowest), wanted, limit)
		if first >= limit {
			return dst
		}
		if !slot.CompareAndSwap(old, s.pack(tick, end)) {
			continue
		}
		if unused && s.spread > 0 {
			s.openings[worker].Store(s.pack(tick, first))
		}
		// A quiet tick may start so high that its one request reaches the limit, which is no sign of load.
		startedHigh := unused && end-first == wanted
		if end == limit && !startedHigh && s.busyTick.Load() < tick {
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
