package lease

import (
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol/layout"
)

// An action is what to do next for a claim.
type action int

const (
	reserve    action = iota // lock the record and raise its ceiling; this is both the first write and a renewal
	release                  // unlock the record and lower its ceiling to the first tick that nobody has used
	awaitFence               // write nothing until the fence has passed; a span that was confirmed stays good
	giveUp                   // write nothing, because the number has passed to another
)

// A step is a planned action, with the claim as it stands while the action is under way.
type step struct {
	action action
	claim  claim
	fence  int64 // a reservation grants no tick below it
}

// A situation is all that plans depend on beside a claim and its record.
type situation struct {
	fleet     fleet.Record
	layout    layout.Layout
	now       time.Time
	tolerance time.Duration // by how much two hosts' clocks may differ
}

func (s situation) tick() int64 { return s.layout.TickAt(s.now) }

// barred reports whether a fence keeps new claims off a number.
//
// In format 1 a claim may come before the fence, with the fence as its floor. Format 2 forbids that. Such a claim would get
// a ceiling while a forgotten holder is still serving, and at a second restore that ceiling would let it cross the new fence.
func (s situation) barred(number uint64) bool {
	//safeguard:no-claim-before-the-fence
	return s.fleet.Format >= fleet.Format2 && s.tick() < s.fleet.FenceFor(number)
}

// mayCross reports whether a claim may be renewed straight across the fence.
//
// The fence guards against holders whom the store has forgotten. No successor can claim a number before its ceiling.
// So if this claim's ceiling was still ahead when the fence was raised, on every clock, then there is no successor to forget.
func (s situation) mayCross(c claim) bool {
	lastTickOfAForgottenClaim := s.layout.TickAt(s.layout.TimeOf(s.fleet.FencedAt+1).Add(s.tolerance)) + 1
	//safeguard:crossing-needs-a-live-ceiling
	if c.ceiling <= lastTickOfAForgottenClaim {
		return false
	}
	//safeguard:holders-cross-the-fence
	return s.fleet.Format >= fleet.Format2 && c.serving()
}

// plan decides what a claim does next, given its record as just read. It changes nothing.
func plan(c claim, found stored, s situation) step {
	crosses := s.mayCross(c)
	predecessor := crosses && c.cameAfter(found, s.tolerance)
	if !predecessor && !c.mayOverwrite(found) {
		return step{action: giveUp, claim: c}
	}
	//safeguard:floor
	if !predecessor && !c.wrote(found) {
		// The record is an earlier holder's, who may have used every tick below its ceiling.
		c.floor = max(c.floor, found.Ceiling)
	}
	switch {
	case c.ending():
		return step{action: release, claim: c}
	case crosses:
		return step{action: reserve, claim: c}
	//safeguard:no-renewal-before-the-fence
	case s.barred(c.number):
		return step{action: awaitFence, claim: c}
	}
	return step{action: reserve, claim: c, fence: s.fleet.FenceFor(c.number)}
}

// cameAfter reports whether the record is that of the holder before this claim, which a restore has brought back.
// Its lock and its ceiling mean nothing, since that holder was done when the claim began.
func (c claim) cameAfter(found stored, tolerance time.Duration) bool {
	older := found.Writes < c.writes && found.TimeMS <= c.startedMS+tolerance.Milliseconds()
	return found.err == nil && !c.wrote(found) && older
}

// mayOverwrite reports whether the claim may write over the record.
func (c claim) mayOverwrite(found stored) bool {
	switch {
	case found.err != nil:
		return false
	//safeguard:twin-gives-up
	case c.wrote(found) && found.Writes > c.sent:
		// The claim has made a write that this process knows nothing of. It has a twin, such as a cloned virtual machine.
		return false
	case found.Nonce == c.nonce():
		return true
	case c.wrote(found):
		// Until its first write, a process expects the record of the one before it. Later only a restore can bring that back.
		return c.index == 0 || found.Writes < c.writes
	case found.session != "":
		return false
	case c.serving() || c.state == releasing:
		// A record from before the claim is back. The store went back in time, and a fence covers what it lost.
		return found.Writes < c.writes
	default:
		// The first write has not landed, and nobody else has written since the number was chosen.
		return found.Writes == c.writes
	}
}

// ceilingFor returns the ceiling that a step writes, if the daemon would like to reach the tick goal.
// Only a release lowers a ceiling. The claim's own counts too, since a restore may have lowered the stored one.
func (s step) ceilingFor(found stored, goal int64) int64 {
	if s.action == release {
		return s.claim.floor
	}
	return max(goal, s.claim.floor, s.claim.ceiling, found.Ceiling)
}

// confirmed returns the claim after the store has confirmed a step's write, which reached for goal and has the count writes.
func (s step) confirmed(goal int64, writes, index uint64) claim {
	if s.action == release {
		return claim{state: vacant}
	}
	c := s.claim
	c.state, c.ceiling, c.writes, c.sent, c.index = held, max(c.ceiling, goal), writes, max(c.sent, writes), index
	return c
}
