package lease

import (
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/store"
)

// state is how far a claim has come.
//
//	           a number               its first write
//	           is free                is confirmed
//	┌────────┐         ┌─────────────┐              ┌───────────┐──┐ a renewal
//	│ vacant │────────▶│  claiming   │─────────────▶│   held    │◀─┘ is confirmed
//	└────────┘         └─────────────┘              └───────────┘
//	    ▲                     │ no longer wanted          │ no longer wanted
//	    │                     ▼                           ▼
//	    │              ┌─────────────┐              ┌───────────┐
//	    │              │ withdrawing │              │ releasing │
//	    │              └─────────────┘              └───────────┘
//	    └─────────────────────┴───────────────────────────┘
//	                   the release is confirmed
//
// From any state, a claim falls back to vacant when the record shows that the number has passed to another.
// A write that ends in an error changes no state, because it may have landed or may land later.
// The next read tells which, by the nonce in the record.
type state int

const (
	vacant      state = iota // there is no number
	claiming                 // a number is chosen, and no write to it has been confirmed
	held                     // the store has confirmed a ceiling, below which IDs are issued
	releasing                // IDs have stopped, and the ceiling is to be lowered
	withdrawing              // a write that was never confirmed may have landed, and is to be undone
)

// A claim is the daemon's hold on one number, from before its first write until after its last.
type claim struct {
	state   state
	number  uint64
	nonce   string // random; it marks the records that this claim wrote
	floor   int64  // earlier holders, or this process, may have used the ticks below it
	ceiling int64  // of the last confirmed write
	writes  uint64 // the record's write count after the last confirmed write, or when the number was chosen
	index   uint64 // the store's index of the last confirmed write
}

// ending reports whether the claim is being given up.
func (c claim) ending() bool { return c.state == releasing || c.state == withdrawing }

// end returns the claim as it is once its number is no longer wanted. No ID has reached the tick unused.
func (c claim) end(unused int64) claim {
	switch c.state {
	case claiming:
		c.state = withdrawing
	case held:
		c.state = releasing
	}
	c.floor = max(c.floor, unused)
	return c
}

// stored is a number's record as it was read. It is zero for a number that was never claimed.
type stored struct {
	fleet.Machine
	index   uint64
	session string // the session that locks it, if any
	err     error  // why the record is unreadable
}

func decode(entry store.Entry) stored {
	machine, err := fleet.DecodeMachine(entry)
	return stored{Machine: machine, index: entry.Index, session: entry.Session, err: err}
}

// freeAt reports whether the number can be claimed, and used from about tick on.
// A clean stop leaves the ceiling one tick ahead, so that much is allowed for.
func (s stored) freeAt(tick int64) bool {
	return s.err == nil && s.session == "" && s.Ceiling <= tick+1
}

// An action is what to do next for a claim.
type action int

const (
	reserve action = iota // lock the record and raise its ceiling; this is both the first write and a renewal
	release               // unlock the record and lower its ceiling to the first tick that nobody has used
	giveUp                // write nothing, because the number has passed to another
)

// A step is a planned action, with the claim as it stands while the action is under way.
type step struct {
	action action
	claim  claim
}

// plan decides what a claim does next, given its record as just read. It changes nothing.
func plan(c claim, found stored) step {
	if !c.owns(found) {
		return step{giveUp, c}
	}
	//safeguard:floor
	if found.Nonce != c.nonce {
		// The record is an earlier holder's, who may have used every tick below its ceiling.
		c.floor = max(c.floor, found.Ceiling)
	}
	if c.ending() {
		return step{release, c}
	}
	return step{reserve, c}
}

// owns reports whether the claim may write over the record.
func (c claim) owns(found stored) bool {
	switch {
	case found.err != nil:
		return false
	case found.Nonce == c.nonce:
		return true
	case found.session != "":
		return false
	case c.state == held || c.state == releasing:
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

// confirmed returns the claim after the store has confirmed a step's write of record.
func (s step) confirmed(record fleet.Machine, index uint64) claim {
	if s.action == release {
		return claim{state: vacant}
	}
	c := s.claim
	c.state, c.ceiling, c.writes, c.index = held, record.Ceiling, record.Writes, index
	return c
}
