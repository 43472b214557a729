package lease

import (
	"fmt"
	"time"
)

// choose starts a claim on a free number, or records why there is none.
func (k *Keeper) choose(s *seat, found records) {
	number, ok := k.pick(s.choices, found, k.Layout.TickAt(k.Clock.Now().Time))
	if !ok {
		s.lack.Store(k.whyNone(s.choices, found))
		return
	}
	s.lack.Store(nil)
	s.claim = &claim{
		number: number,
		nonce:  fmt.Sprintf("%016x%016x", k.config.Rand.Uint64(), k.config.Rand.Uint64()),
		floor:  s.revoke(), // IDs keep rising when the number changes
		writes: found[number].Writes,
	}
}

// pick prefers the daemon's last number. Otherwise it picks at random, so that daemons that start together rarely collide.
func (k *Keeper) pick(choices Numbers, found records, tick int64) (uint64, bool) {
	if last, ok := k.LastNumber(); ok && choices.Has(last) && found[last].freeAt(tick) {
		return last, true
	}
	// Only a number with a record can be taken, so this ends within len(found)+1 looks.
	size := choices.Len()
	start := k.config.Rand.Uint64N(size)
	for i := range size {
		if number := choices.At((start + i) % size); found[number].freeAt(tick) {
			return number, true
		}
	}
	return 0, false
}

// beyondAnyLease reports whether only a clock that disagrees with this host's can have written a ceiling.
func (k *Keeper) beyondAnyLease(ceiling time.Time, longestTTL time.Duration) bool {
	return ceiling.Sub(k.Clock.Now().Wall) > longestTTL+k.Layout.Tick+time.Second
}

func (k *Keeper) whyNone(choices Numbers, found records) *Lack {
	var held, reserved, unreadable int
	var soonest time.Time
	var last stored
	for number := range choices.All() {
		switch last = found[number]; {
		case last.err != nil:
			unreadable++
		case last.session != "":
			held++
		default:
			if ceiling := k.Layout.TimeOf(last.Ceiling); reserved == 0 || ceiling.Before(soonest) {
				soonest = ceiling
			}
			reserved++
		}
	}
	remedy := "allow more numbers with --machines"
	if k.sharded {
		remedy = "take it out of this host's --shards"
	}
	lack := &Lack{Until: soonest}
	switch name := fmt.Sprintf("%s %s", k.field(), choices); {
	case choices.Len() > 1:
		lack.Reason = fmt.Sprintf("no free number among the machines %s: %d held, %d reserved by earlier holders, %d unreadable; "+
			"see `idgen machines`, and stop a daemon or %s", choices, held, reserved, unreadable, remedy)
	case unreadable > 0:
		lack.Reason = fmt.Sprintf("%s cannot be used: %v", name, last.err)
	case held > 0:
		lack.Reason = fmt.Sprintf("%s is held by %q; stop that daemon, wait for its session to end if it is dead, or %s", name, last.Host, remedy)
	default:
		lack.Reason = fmt.Sprintf("%s is reserved by its last holder %q until its ceiling, %s; wait, or %s",
			name, last.Host, soonest.Format(time.RFC3339), remedy)
	}
	if seen, _ := k.Seen(); reserved > 0 && k.beyondAnyLease(soonest, seen.LongestTTL()) {
		lack.Reason += ". No lease reaches that far: this host's clock is behind, or the last holder's was ahead"
	}
	return lack
}
