package backfill

import (
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// A share is a backfill's part of a machine number. A position in a tick stands for a thread and a counter.
type share struct {
	layout             layout.Layout
	firstTick, endTick int64
	first, width       int64 // its positions

	fixed                          uint64 // the machine and the shard, in their places
	timeShift, highShift, lowShift int
	lowBits                        int
}

func newShare(l layout.Layout, shard uint64, granted protocol.SetAside) share {
	high, low := layout.Thread, layout.Counter
	if l.Shift(high) < l.Shift(low) {
		high, low = low, high // IDs must rise with their positions.
	}
	width := int64(l.Size(high) * l.Size(low) / granted.Shares)
	s := share{
		layout: l, firstTick: FirstTick(l), endTick: l.TickAt(granted.Until), width: width,
		fixed:     granted.Machine<<l.Shift(layout.Machine) | shard<<l.Shift(layout.Shard),
		timeShift: l.Shift(layout.Time), highShift: l.Shift(high), lowShift: l.Shift(low), lowBits: l.Bits(low),
	}
	//safeguard:shares-lie-apart
	s.first = int64(granted.Share) * width
	return s
}

// slotAt returns the first slot for a row of a tick. That varies from tick to tick, so that id % n does too.
func (s share) slotAt(tick int64) int64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	//safeguard:backfills-clear-old-keys
	tick = max(tick, s.firstTick)
	return tick*s.width + int64(uint64(tick)*goldenRatio>>32)%max(s.width/2, 1)
}

func (s share) id(slot int64) uint64 {
	tick, position := uint64(slot/s.width), uint64(s.first+slot%s.width)
	return tick<<s.timeShift | s.fixed | position>>s.lowBits<<s.highShift | position&(1<<s.lowBits-1)<<s.lowShift
}
