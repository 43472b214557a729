package counter

import "time"

// horizon is for how long the values in hand should last without the store, if blocks are sized by demand.
const horizon = 15 * time.Minute

// demand counts the positions that a daemon has served of one counter, in windows of equal length. Its times are on the monotonic clock.
type demand struct {
	current, previous uint64
	since             time.Duration // when the current window began
}

func (d *demand) add(positions uint64, now, window time.Duration) {
	d.advance(now, window)
	d.current += positions
}

// advance moves on to the window that holds now. After a whole window without demand, the count starts anew.
func (d *demand) advance(now, window time.Duration) {
	switch passed := now - d.since; {
	case passed >= 2*window || d.current == 0 && (d.previous == 0 || passed >= window):
		*d = demand{since: now}
	case passed >= window:
		*d = demand{previous: d.current, since: d.since + window}
	}
}

// recent estimates how many positions were served within one window before now, and says for how much of that window it has counted.
func (d *demand) recent(now, window time.Duration) (positions uint64, counted time.Duration) {
	d.advance(now, window)
	passed := max(now-d.since, 0)
	if d.previous == 0 {
		return d.current, passed
	}
	return d.current + uint64(float64(d.previous)*float64(window-passed)/float64(window)), window
}

// window is how much of its demand a daemon holds of a counter. A block with a hold has to be used up well within that.
func (p Policy) window() time.Duration {
	if p.Hold > 0 {
		return min(horizon, p.Hold/4)
	}
	return horizon
}

// nextBlock returns how many positions a daemon should take now, or 0. It holds inHand, has served recent
// within the last window, and has callers waiting for awaited.
//
// Sized by demand, the stock is what was recently served. So it lasts for a window at a steady rate, and a burst wastes no more than
// it drew. It is topped up when a fifth is gone, since the store may fail at any moment.
func (p Policy) nextBlock(inHand, recent, awaited uint64) uint64 {
	if p.BlockSize > 0 {
		if awaited == 0 && (p.Strict() || inHand > p.BlockSize/2) {
			return 0
		}
		return max(awaited+p.BlockSize-1, p.BlockSize) / p.BlockSize * p.BlockSize
	}
	least, stock := min(p.Least, p.Most), min(recent, p.Most)
	if awaited == 0 && inHand > least/2 && inHand >= stock-stock/5 {
		return 0
	}
	return max(stock-min(inHand, stock), least, awaited, 1)
}
