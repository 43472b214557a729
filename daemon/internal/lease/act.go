package lease

import (
	"slices"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
)

// situation gathers what the next steps depend on.
func (k *Keeper) situation() situation {
	random, known := k.config.Scheduler, k.config.Memory.Recall()
	return situation{
		Settings: &k.config.Settings, standing: k.view.Standing, now: k.beat(), stopping: k.stopping,
		random: [4]uint64{random.Uint64(), random.Uint64(), random.Uint64(), random.Uint64()}, lastNumber: known.Number, aside: known.Aside,
	}
}

// apply takes one step, and carries out its actions in order. It returns the write, if there is one, for the round to commit with others.
func (k *Keeper) apply(l *kept, e event, s situation) (writes []pending) {
	var actions []action
	l.lease, actions = step(l.lease, e, s)
	for _, a := range actions {
		switch a := a.(type) {
		case write:
			l.grant.slot.NoteSent(l.claim.sent) // The write may land whatever becomes of this process.
			writes = append(writes, pending{l, a})
		case serve:
			l.grant.Publish(&a.span)
			l.grant.slot.Save(a.offer)
			k.reservation.Store(&a.reservation)
		case beginClaim:
			l.grant.restart(s.tick())
		case stopIssuing:
			mark := l.grant.revoke()
			k.apply(l, issuingStopped{mark: mark, lanesEnd: l.grant.slot.Lanes().End}, s)
		case voidOffer:
			l.grant.slot.Void()
		case explain:
			l.grant.unavailable.Store(&a.why)
		case reportSuccessor:
			k.reportSuccessor(a.claim, a.found)
		case letGo:
			k.letGo = true
		}
	}
	return writes
}

func (k *Keeper) reportSuccessor(c claim, found fleet.Stored) {
	log := k.config.Log.With(zap.Uint64(Field(k.config.Layout), c.number), zap.String("host", found.Host))
	if found.Damage == nil && c.wrote(found) {
		log.Error("another process is using this daemon's lease, as a cloned virtual machine would; values may have been repeated")
		k.config.Guard.NoteTwin()
		return
	}
	log.Warn("lost the number to another writer", zap.Error(found.Damage))
	k.config.Guard.NoteSuccessor(k.view, c.number, c.ceiling, found)
}

// beat reads the clock, and notes for Alive that the keeper is at work.
func (k *Keeper) beat() clock.Instant {
	now := k.config.Clock.Now()
	k.heartbeat.Store(int64(now.Mono))
	return now
}

func (k *Keeper) showHeld() {
	var numbers []uint64
	for _, l := range k.leases {
		if l.claim.serving() {
			numbers = append(numbers, l.claim.number)
		}
	}
	if slices.Sort(numbers); slices.Equal(numbers, k.Held()) {
		return
	}
	k.held.Store(&numbers)
	if field := Field(k.config.Layout); len(numbers) == 0 {
		k.config.Log.Info("holding no " + field)
	} else {
		k.config.Log.Info("holding the lease", zap.Stringer(field, Of(numbers...)))
	}
}

func (k *Keeper) showHolders(found fleet.Machines) {
	holders := map[uint64]string{}
	for number, stored := range found {
		if stored.Held() && stored.Member != k.config.Member {
			holders[number] = stored.Host
		}
	}
	k.holders.Store(&holders)
}
