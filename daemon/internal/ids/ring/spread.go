package ring

import "math/bits"

// Spread says where the counter of a quiet tick may start. At low rates most IDs are the first of their tick, so a
// counter that always started at 0 would make id % n constant.
//
// Any start is safe, since a slot only ever rises from it. The choice affects evenness and capacity, never uniqueness.
type Spread int

const (
	// NoSpread starts every tick at 0.
	NoSpread Spread = iota
	// LowerHalf leaves at least half of every tick to later requests.
	LowerHalf
	// WholeCounter may start so high that a later request has to wait for the next tick.
	WholeCounter
)

// counters returns at how many of a slot's counters a tick may start.
func (s Spread) counters(capacity uint64) uint64 {
	switch s {
	case WholeCounter:
		return capacity
	case LowerHalf:
		return capacity / 2
	default:
		return 0
	}
}

// EvenUpTo returns the highest power of two n for which slowly drawn IDs are even modulo n: without lanes, and with them.
func (s *Shape) EvenUpTo() (withoutLanes, withLanes uint64) {
	switch {
	case s.step > 1 || s.spread == 0: // The lowest bits of an ID are not the counter's, or they do not vary.
		return 1, 1
	case s.Region.Size == 0:
		return s.spread, s.spread
	}
	return s.spread, min(s.spread, s.Region.places())
}

// start returns the counter at which an unused slot begins, for a request that needs wanted counters from lowest on.
// It leaves room for as many IDs as the ring has lately issued in a tick, and under load it returns 0.
// A result beyond the slot sends the request on to the next worker.
func (s *Set) start(tick int64, worker int, wanted, lowest uint64) uint64 {
	if s.spread == 0 || tick-s.busyTick.Load() <= s.lookBack+2 {
		return 0
	}
	demand := s.demand(worker)
	room := max(wanted, demand+demand/4)
	if room > s.capacity/2 {
		return 0
	}
	highest := min(s.spread-1, s.capacity-room)
	first := s.hash(tick) % (highest + 1)
	if first >= lowest {
		return first
	}
	// A new connection starts above the lanes. Skipping whole multiples of their range keeps its IDs as even as theirs.
	period := min(s.Region.places(), s.capacity)
	first += (lowest - first + period - 1) / period * period
	if first <= highest || first >= s.capacity && worker < s.workers-1 {
		return first
	}
	return lowest
}

// demand returns how many counters went from the slot that a ring began last. Under concurrent requests it is an estimate.
func (s *Set) demand(worker int) uint64 {
	tick, first := s.unpack(s.openings[worker].Load())
	slotTick, next := s.unpack(s.slot(worker, tick).Load())
	if slotTick != tick || next < first {
		return 0
	}
	return next - first
}

// hash multiplies and folds twice, which leaves no pattern between evenly spaced ticks.
func (s *Shape) hash(tick int64) uint64 {
	const odd = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(s.seed+uint64(tick)<<8, odd)
	high, low = bits.Mul64(high^low, odd)
	return high ^ low
}
