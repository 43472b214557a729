package lease

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

const anyEven, anyOdd = 0, 1

// LeasesShards reports whether daemons of a layout lease shards, and not a machine number.
func LeasesShards(l layout.Layout) bool {
	return l.Bits(layout.Shard) > 0 && l.Bits(layout.Machine) == 0
}

// Field returns the field of a layout whose values are leased.
func Field(l layout.Layout) string {
	if LeasesShards(l) {
		return layout.Shard
	}
	return layout.Machine
}

// choicesFor returns the choices of each lease: one lease for any of the machine numbers, or one for each shard.
func choicesFor(l layout.Layout, numbers Numbers) []Numbers {
	if !LeasesShards(l) {
		return []Numbers{numbers}
	}
	all := make([]Numbers, 0, numbers.Len())
	for shard := range numbers.All() {
		all = append(all, Of(shard))
	}
	return all
}

func (s situation) free(found fleet.Stored) bool {
	return found.Damage == nil && !s.inUse(found) && found.Passed(s.tick())
}

// pick returns a number that is free and not behind a fence. A daemon that may make long reservations prefers an odd one.
func (s situation) pick(choices Numbers, found fleet.Machines) (uint64, bool) {
	if s.barred(anyEven) {
		return 0, false // The fence for odd numbers is never the earlier one.
	}
	suits := func(number uint64) bool {
		return s.free(found[number]) && !s.barred(number) && !s.mayBeAside(choices, number, found[number])
	}
	if terms := s.terms(); terms.Reservation > terms.TTL && !s.barred(anyOdd) {
		if number, ok := s.pickAmong(choices, found, func(number uint64) bool { return fleet.MayBeLong(number) && suits(number) }); ok {
			return number, true
		}
	}
	//safeguard:spare-numbers-come-last
	if number, ok := s.pickAmong(choices, found, func(number uint64) bool { return suits(number) && !untouchedSpare(choices, number, found[number]) }); ok {
		return number, true
	}
	return s.pickAmong(choices, found, suits)
}

func untouchedSpare(choices Numbers, number uint64, found fleet.Stored) bool {
	return !found.Entry.Exists() && choices.isSpare(number)
}

// mayBeAside reports whether a number is set aside, or may have been in writes that the store has lost.
func (s situation) mayBeAside(choices Numbers, number uint64, found fleet.Stored) bool {
	hadIt := s.lastNumber != nil && *s.lastNumber == number // A number that has been used is spare no more, even if the store forgets that.
	//safeguard:spare-numbers-stay-spare-after-a-loss
	if s.standing.Fence != (fleet.Fence{}) && untouchedSpare(choices, number, found) && !hadIt {
		return true
	}
	//safeguard:remembered-aside-is-not-claimed
	if _, remembered := s.aside[number]; remembered {
		return true
	}
	return found.IsAside()
}

// pickAmong prefers the daemon's last number, and then one that its killed processes still hold, so that a crash loop
// keeps few numbers from other daemons. Otherwise it picks at random, so that daemons that start together rarely collide.
func (s situation) pickAmong(choices Numbers, found fleet.Machines, suits func(uint64) bool) (uint64, bool) {
	if last := s.lastNumber; last != nil && choices.Has(*last) && suits(*last) {
		return *last, true
	}
	for _, number := range slices.Sorted(maps.Keys(found)) {
		if found[number].Held() && choices.Has(number) && suits(number) {
			return number, true
		}
	}
	// A number without a record is free, so even a huge range takes only a few more looks than there are records.
	size := choices.Len()
	for i := range size {
		if number := choices.At((s.random[3]%size + i) % size); suits(number) {
			return number, true
		}
	}
	return 0, false
}

// whyUntrusted explains to an operator that the store is not trusted. Many such states end within moments, as on a first start.
func (s situation) whyUntrusted() Unavailable {
	why := Unavailable{Reason: s.standing.Reason, Until: s.standing.Until, soonUntil: s.standing.Since + time.Second}
	switch s.standing.Trust {
	case restore.WrongClock:
		why.Status = protocol.Clock
	case restore.Copied:
		why.Status = protocol.Blocked
	default:
	}
	return why
}

// whyFenced explains to an operator that a fence holds up a number, and until when it does so for the best of choices.
func (s situation) whyFenced(choices Numbers, number uint64) Unavailable {
	fence := s.standing.Fence
	if choices.Evens() > 0 && s.barred(anyEven) {
		number = anyEven
	}
	until := s.Layout.TimeOf(fence.For(number))
	reason := fmt.Sprintf("the store went back in time (a restore or a wipe), so a fence holds IDs until %s; wait until then", until.Format(time.RFC3339))
	switch {
	case s.beyondAnyLease(number, until.Add(-s.Tolerance)):
		reason += ", or, if a wrong clock set it, run `idgen fleet lower-fence`"
	case fence.For(number) > fence.Even:
		reason += ", or allow an even number with --machines, since the fence for those is shorter"
	}
	if s.standing.Doubted {
		reason += ". Nobody has seen a loss, so if all daemons were only stopped, run `idgen recover --nothing-lost`"
	}
	return Unavailable{Reason: reason, Until: until, Fenced: true}
}

// whyNone explains to an operator why none of choices is free.
func (s situation) whyNone(choices Numbers, found fleet.Machines) Unavailable {
	if s.barred(anyEven) && choices.Evens() > 0 {
		return s.whyFenced(choices, anyEven)
	}
	var inUse, reserved, unreadable, aside int
	var soonest time.Time
	var soonestNumber uint64
	var last fleet.Stored
	for number := range choices.All() {
		switch last = found[number]; {
		case last.Damage != nil:
			unreadable++
		case s.mayBeAside(choices, number, last):
			aside++
		case s.free(last):
			return s.whyFenced(choices, number)
		case s.inUse(last):
			inUse++
		default:
			if ceiling := s.Layout.TimeOf(last.Ceiling); reserved == 0 || ceiling.Before(soonest) {
				soonest, soonestNumber = ceiling, number
			}
			reserved++
		}
	}
	field, why := Field(s.Layout), Unavailable{Until: soonest}
	remedy := map[string]string{layout.Machine: "allow more numbers with --machines", layout.Shard: "take it out of this host's --shards"}[field]
	switch name := fmt.Sprintf("%s %s", field, choices); {
	case choices.Len() > 1:
		why.Reason = fmt.Sprintf("no free number among the machines %s: %d held, %d reserved by earlier holders, %d unreadable, %d set aside or spare; "+
			"see `idgen machines`, and stop a daemon or %s", choices, inUse, reserved, unreadable, aside, remedy)
	case aside > 0:
		why.Reason = fmt.Sprintf("%s is set aside for a generator or for backfills, for good; %s", name, remedy)
	case unreadable > 0:
		why.Reason = fmt.Sprintf("%s cannot be used: %v", name, last.Damage)
	case inUse > 0:
		why.Reason = fmt.Sprintf("%s is held by %q; stop that daemon, wait for its hold to end if it is dead, or %s", name, last.Host, remedy)
	default:
		why.Reason = fmt.Sprintf("%s is reserved by its last holder %q until its ceiling, %s; wait, or %s", name, last.Host, soonest.Format(time.RFC3339), remedy)
	}
	if reserved > 0 && s.beyondAnyLease(soonestNumber, soonest) {
		why.Reason += ". No lease reaches that far: this host's clock is behind, or the last holder's was ahead; see `idgen fleet reclaim`"
	}
	return why
}
