package counter

import (
	"math"
	"time"
)

// paceHalfLife is about as long as the blocks in a daemon's hand last.
const paceHalfLife = 15 * time.Minute

// Pace says how many positions daemons have taken of a counter lately. A position counts half as much after each paceHalfLife.
type Pace struct {
	Taken  uint64 `json:"taken"`
	TimeMS int64  `json:"time_ms"` // when the last block was taken
}

// Note adds a block that is being taken.
func (p *Pace) Note(count uint64, now time.Time) {
	halvings := max(now.Sub(time.UnixMilli(p.TimeMS)), 0).Seconds() / paceHalfLife.Seconds()
	p.Taken = Sum(uint64(math.Round(float64(p.Taken)*math.Exp2(-halvings))), count)
	p.TimeMS = now.UnixMilli()
}

// PerHour returns the steady demand that would have led to this pace.
func (p Pace) PerHour() uint64 {
	return uint64(min(math.Ceil(float64(p.Taken)*math.Ln2/paceHalfLife.Hours()), math.MaxInt64))
}

// Allowance returns how many positions of r daemons may have taken in writes that were lost, beside the issued ones.
// A daemon that is cut off goes on serving those. blocks is how many blocks the fleet may hold of one counter.
func Allowance(r Record, issued, blocks uint64) uint64 {
	policy := r.Policy()
	if family, ok := r.(Family); ok && r.Common().Scopes != nil {
		policy = family.Member(nil).Policy()
	}
	switch {
	case policy.Strict():
		return 0
	case policy.BlockSize > 0:
		return blocks * policy.BlockSize
	}
	// A daemon holds no more than it has lately served, which it did either before the loss or during it.
	lately := r.Common().Pace.Taken
	allowance := Sum(issued, lately, lately, blocks*policy.Least)
	const mostShare = 16 // No block is larger than this share of what is left.
	if blocks < mostShare && !policy.Reuses {
		return min(allowance, blocks*(r.Left()/mostShare+1))
	}
	return allowance
}

// Sum adds numbers of positions. It stops at the most that a counter can have.
func Sum(numbers ...uint64) (sum uint64) {
	for _, n := range numbers {
		sum += min(n, math.MaxInt64-sum)
	}
	return sum
}
