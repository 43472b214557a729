package lease

import (
	"errors"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/state/resume"
)

// leftSlots holds the claims that earlier processes left, by number.
type leftSlots map[uint64]*resume.Slot

// resumable returns what this process could resume. If that is nothing, or not all that was left, it also says why.
// A claim on a number that the daemon may not have now stays in the record, in case the setting is changed back.
func resumable(config Config) (leftSlots, error) {
	slots, why := config.Resume.Found()
	identity, found := resume.Digest(config.Memory.Recall().Identity), leftSlots{}
	tick := config.Layout.TickAt(config.Clock.Now().Time)
	for _, slot := range slots {
		switch left, _ := slot.Lease(); {
		//safeguard:resume-same-fleet
		case left.Fleet != identity:
			why = errors.New("the state folder does not know the fleet of the resume record")
			slot.Void()
		case !config.Numbers.Has(left.Number):
			why = errors.New("the resume record is for other numbers")
			if left.Ceiling < tick {
				slot.Void()
			}
		case ceilingOf(slot) > ceilingOf(found[left.Number]):
			found[left.Number] = slot
		}
	}
	return found, why
}

// best returns the claim on one of choices that reaches furthest, or nil.
func (left leftSlots) best(choices Numbers) (best *resume.Slot) {
	if choices.Len() == 1 {
		return left[choices.At(0)]
	}
	for _, number := range slices.Sorted(maps.Keys(left)) {
		if ceilingOf(left[number]) > ceilingOf(best) {
			best = left[number]
		}
	}
	return best
}

func ceilingOf(slot *resume.Slot) int64 {
	if slot == nil {
		return -1
	}
	left, _ := slot.Lease()
	return left.Ceiling
}
