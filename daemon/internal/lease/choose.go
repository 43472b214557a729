package lease

import (
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/fleet"
)

// startClaim starts a claim on a free number, and reports whether there was one. If not, it tells the lease's callers why.
func (m *Manager) startClaim(l *lease, found records, s situation) bool {
	number, ok := m.pick(l.choices, found, s)
	if !ok {
		l.grant.unavailable.Store(m.whyNone(l.choices, found, s))
		return false
	}
	l.grant.unavailable.Store(nil)
	random := m.config.Scheduler
	l.claim = claim{
		state: claiming, number: number, id: [2]uint64{random.Uint64(), random.Uint64()}, process: uint32(random.Uint64()), startedMS: s.now.UnixMilli(),
		floor:  l.grant.restart(s.tick()), // This keeps IDs rising when the number changes.
		writes: found[number].Writes,
	}
	return true
}

// pick returns a number that is free and not behind a fence. A daemon that wants a long reservation prefers an odd one.
func (m *Manager) pick(choices Numbers, found records, s situation) (uint64, bool) {
	const anyEven, anyOdd = 0, 1
	if s.barred(anyEven) {
		return 0, false // The fence for odd numbers is never the earlier one.
	}
	free := func(number uint64) bool { return found[number].freeAt(s.tick()) && !s.barred(number) }
	if m.wantsLong(s.fleet) && !s.barred(anyOdd) {
		if number, ok := m.pickAmong(choices, func(number uint64) bool { return fleet.MayBeLong(number) && free(number) }); ok {
			return number, true
		}
	}
	return m.pickAmong(choices, free)
}

// pickAmong prefers the daemon's last number. Otherwise it picks at random, so that daemons that start together rarely collide.
func (m *Manager) pickAmong(choices Numbers, suits func(uint64) bool) (uint64, bool) {
	if last, ok := m.config.Memory.LastNumber(); ok && choices.Has(last) && suits(last) {
		return last, true
	}
	// A number without a record is free, so even a huge range takes only a few more looks than there are records.
	size := choices.Len()
	start := m.config.Scheduler.Uint64() % size
	for i := range size {
		if number := choices.At((start + i) % size); suits(number) {
			return number, true
		}
	}
	return 0, false
}

// whyFenced explains to an operator that a fence holds up a number.
func (m *Manager) whyFenced(number uint64, rules fleet.Record) *Unavailable {
	until := m.config.Layout.TimeOf(rules.FenceFor(number))
	reason := fmt.Sprintf("the store went back in time (a restore or a wipe), so a fence holds IDs until %s; wait until then", until.Format(time.RFC3339))
	switch {
	case m.beyondAnyLease(until.Add(-m.config.Clock.Tolerance()), rules.LongestLease(number)):
		reason += ", or, if a wrong clock set it, run `idgen fleet lower-fence`"
	case rules.FenceFor(number) > rules.FenceEnd():
		reason += ", or allow an even number with --machines, since the fence for those is shorter"
	}
	return &Unavailable{Reason: reason, Until: until}
}

// beyondAnyLease reports whether only a clock that disagrees with this host's can have written a ceiling.
func (m *Manager) beyondAnyLease(ceiling time.Time, longestLease time.Duration) bool {
	return ceiling.Sub(m.config.Clock.Now().Wall) > longestLease+m.config.Layout.Tick+time.Second
}

// whyNone explains to an operator why none of choices is free.
func (m *Manager) whyNone(choices Numbers, found records, s situation) *Unavailable {
	const anyEven = 0
	if s.barred(anyEven) && choices.Evens() > 0 {
		return m.whyFenced(anyEven, s.fleet)
	}
	var locked, reserved, unreadable int
	var soonest time.Time
	var soonestNumber uint64
	var last stored
	for number := range choices.All() {
		last = found[number]
		switch {
		case last.err != nil:
			unreadable++
		case last.freeAt(s.tick()) && s.barred(number):
			return m.whyFenced(number, s.fleet)
		case last.session != "":
			locked++
		default:
			if ceiling := m.config.Layout.TimeOf(last.Ceiling); reserved == 0 || ceiling.Before(soonest) {
				soonest, soonestNumber = ceiling, number
			}
			reserved++
		}
	}
	remedy := "allow more numbers with --machines"
	if m.sharded {
		remedy = "take it out of this host's --shards"
	}
	why := &Unavailable{Until: soonest}
	switch name := fmt.Sprintf("%s %s", m.field(), choices); {
	case choices.Len() > 1:
		why.Reason = fmt.Sprintf("no free number among the machines %s: %d held, %d reserved by earlier holders, %d unreadable; "+
			"see `idgen machines`, and stop a daemon or %s", choices, locked, reserved, unreadable, remedy)
	case unreadable > 0:
		why.Reason = fmt.Sprintf("%s cannot be used: %v", name, last.err)
	case locked > 0:
		why.Reason = fmt.Sprintf("%s is held by %q; stop that daemon, wait for its session to end if it is dead, or %s", name, last.Host, remedy)
	default:
		why.Reason = fmt.Sprintf("%s is reserved by its last holder %q until its ceiling, %s; wait, or %s",
			name, last.Host, soonest.Format(time.RFC3339), remedy)
	}
	if reserved > 0 && m.beyondAnyLease(soonest, s.fleet.LongestLease(soonestNumber)) {
		why.Reason += ". No lease reaches that far: this host's clock is behind, or the last holder's was ahead; see `idgen fleet reclaim`"
	}
	return why
}
