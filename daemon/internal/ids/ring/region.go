package ring

import (
	"math"
	"sort"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

const (
	maxPlaces       = 1024                  // at which the region can start, and so the highest n for which id % n is even
	maxRegion       = 12288                 // positions, however wide the layout
	minRegion       = 48                    // positions; with fewer, one user's share would be next to nothing
	longestLaneTick = 10 * time.Millisecond // a client without a daemon may have to wait for the next tick
)

// Region is the part of each tick that can be set aside for lanes.
//
// A tick's IDs are numbered by position: worker 0's counters, then worker 1's, and so on. The region starts at a
// position that a hash of the tick decides, low in the tick, so that the rings have IDs above every lane's. Where
// it starts depends on the layout alone, so a process finds the lanes of an earlier one in the same place.
type Region struct {
	Size uint32 // the most positions that lanes may take; 0 if the layout allows no lanes
	Mask uint16 // of protocol.LanePlace

	epochMS     int64
	tickMS      int64
	counterBits int
}

func newRegion(l layout.Layout, perTick uint64) Region {
	r := Region{epochMS: l.Epoch.UnixMilli(), tickMS: l.Tick.Milliseconds(), counterBits: l.Bits(layout.Counter)}
	// A client steps evenly from position to position, so it can pass from one worker's
	// counters to the next only if the thread field lies directly above the counter.
	positions := l.Size(layout.Counter)
	if l.Shift(layout.Thread) == l.Shift(layout.Counter)+r.counterBits {
		positions *= l.Size(layout.Thread)
	}
	size := min(min(positions, perTick)/8*3, maxRegion)
	r.Mask = uint16(max(min(positions/2, maxPlaces), 1) - 1)
	stepFits := uint64(1)<<l.Shift(layout.Counter) <= math.MaxUint32
	if size >= minRegion && stepFits && r.counterBits > 0 && l.Tick <= longestLaneTick {
		r.Size = uint32(size)
	}
	return r
}

// Start returns the position at which the region starts in tick.
func (r *Region) Start(tick int64) uint64 {
	return protocol.LanePlace(uint64(r.epochMS+tick*r.tickMS), r.Mask)
}

// places returns at how many positions the region can start.
func (r *Region) places() uint64 { return uint64(r.Mask) + 1 }

// gap is the counters from one up to, but without, another.
type gap struct{ from, to uint64 }

// gapOf returns the counters of a worker that lanes have in tick.
func (r *Region) gapOf(aside *SetAside, tick int64, worker int) gap {
	width := aside.WidthAt(tick)
	if width == 0 {
		return gap{}
	}
	start, first := r.Start(tick), uint64(worker)<<r.counterBits
	return gap{from: max(start, first) - first, to: max(start+uint64(width), first) - first}
}

// around returns the first stretch of at most wanted counters from first on, below limit, that keeps out of the gap.
func (g gap) around(first, wanted, limit uint64) (from, to uint64) {
	if first < g.from {
		limit = min(limit, g.from)
	} else {
		first = max(first, g.to)
	}
	return first, min(first+wanted, limit)
}

// Extent says that the first Width positions of the region are set aside in the ticks before End.
type Extent struct {
	End   int64
	Width uint32
}

// SetAside is what lanes have of the region. The zero value is nothing.
type SetAside struct {
	Granted   []Extent // by rising End and falling Width
	Inherited Extent   // from an earlier process
}

// WidthAt returns how many positions of the region are set aside in tick.
func (s *SetAside) WidthAt(tick int64) (width uint32) {
	if tick < s.Inherited.End {
		width = s.Inherited.Width
	}
	i := sort.Search(len(s.Granted), func(i int) bool { return tick < s.Granted[i].End })
	if i < len(s.Granted) {
		width = max(width, s.Granted[i].Width)
	}
	return width
}

// End returns the first tick from which nothing is set aside.
func (s *SetAside) End() int64 {
	if len(s.Granted) == 0 {
		return s.Inherited.End
	}
	return max(s.Inherited.End, s.Granted[len(s.Granted)-1].End)
}
