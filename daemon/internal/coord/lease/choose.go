package lease

import (
	"fmt"
	"time"
)

// startClaim starts a claim on a free number, and reports whether there was one. If not, it tells the lease's callers why.
func (m *Manager) startClaim(l *lease, found records) bool {
	number, ok := m.pick(l.choices, found, m.config.Layout.TickAt(m.config.Clock.Now().Time))
	if !ok {
		l.grant.unavailable.Store(m.whyNone(l.choices, found))
		return false
	}
	l.grant.unavailable.Store(nil)
	l.claim = claim{
		state:  claiming,
		number: number,
		nonce:  fmt.Sprintf("%016x%016x", m.config.Scheduler.Uint64(), m.config.Scheduler.Uint64()),
		floor:  l.grant.revoke(), // This keeps IDs rising when the number changes.
		writes: found[number].Writes,
	}
	return true
}

// pick prefers the daemon's last number. Otherwise it picks at random, so that daemons that start together rarely collide.
func (m *Manager) pick(choices Numbers, found records, tick int64) (uint64, bool) {
	if last, ok := m.config.Memory.LastNumber(); ok && choices.Has(last) && found[last].freeAt(tick) {
		return last, true
	}
	// A number without a record is free, so even a huge range takes at most len(found)+1 looks.
	size := choices.Len()
	start := m.config.Scheduler.Uint64() % size
	for i := range size {
		if number := choices.At((start + i) % size); found[number].freeAt(tick) {
			return number, true
		}
	}
	return 0, false
}

// beyondAnyLease reports whether only a clock that disagrees with this host's can have written a ceiling.
func (m *Manager) beyondAnyLease(ceiling time.Time, longestTTL time.Duration) bool {
	return ceiling.Sub(m.config.Clock.Now().Wall) > longestTTL+m.config.Layout.Tick+time.Second
}

// whyNone explains to an operator why none of choices is free.
func (m *Manager) whyNone(choices Numbers, found records) *Unavailable {
	var locked, reserved, unreadable int
	var soonest time.Time
	var last stored
	for number := range choices.All() {
		last = found[number]
		switch {
		case last.err != nil:
			unreadable++
		case last.session != "":
			locked++
		default:
			if ceiling := m.config.Layout.TimeOf(last.Ceiling); reserved == 0 || ceiling.Before(soonest) {
				soonest = ceiling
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
	if latest := m.config.Fleet.Latest(); reserved > 0 && m.beyondAnyLease(soonest, latest.LongestTTL()) {
		why.Reason += ". No lease reaches that far: this host's clock is behind, or the last holder's was ahead"
	}
	return why
}
