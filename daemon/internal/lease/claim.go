package lease

import (
	"fmt"
	"strings"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
)

// state is how far a claim has come.
//
//	           a number               its first write                  its first write
//	           is free                is confirmed                     is confirmed
//	┌────────┐         ┌─────────────┐              ┌───────────┐                 ┌─────────┐
//	│ vacant │────────▶│  claiming   │─────────────▶│   held    │◀────────────────│ resumed │
//	└────────┘         └─────────────┘              └───────────┘                 └─────────┘
//	    ▲                     │ no longer wanted          │ no longer wanted           │
//	    │                     ▼                           ▼                            │
//	    │              ┌─────────────┐              ┌───────────┐                      │
//	    │              │ withdrawing │              │ releasing │◀─────────────────────┘
//	    │              └─────────────┘              └───────────┘
//	    └─────────────────────┴───────────────────────────┘
//	                   the release is confirmed
//
// A process starts at vacant, or at resumed if the last process left it a lease. A renewal leads from held to held.
// From any state, a claim falls back to vacant when the record shows that the number has passed to another.
// A write that ends in an error changes no state, because it may have landed or may land later.
// The next read tells which, by the nonce in the record.
type state int

const (
	vacant      state = iota // there is no number
	claiming                 // a number is chosen, and no write to it has been confirmed
	resumed                  // IDs are issued below a ceiling that the store confirmed to an earlier process
	held                     // IDs are issued below a ceiling that the store confirmed to this process
	releasing                // IDs have stopped, and the ceiling is to be lowered
	withdrawing              // a write that was never confirmed may have landed, and is to be undone
)

// A claim is the daemon's hold on one number, from before its first write until after its last.
type claim struct {
	state     state
	number    uint64
	id        [2]uint64 // random; it stays the same when the claim is resumed
	process   uint32    // random; it tells this process's writes from those of the claim's other processes
	startedMS int64     // when the number was chosen
	floor     int64     // earlier holders, or this process, may have used the ticks below it
	ceiling   int64     // the store has confirmed a ceiling at least this high
	writes    uint64    // the record's write count after the last confirmed write, or when the number was chosen
	sent      uint64    // the highest write count of any write that may have landed
	index     uint64    // the store's index of this process's last confirmed write; 0 if there is none yet
}

// nonce marks the records that this process writes for the claim.
func (c claim) nonce() string { return fmt.Sprintf("%s%08x", c.noncePrefix(), c.process) }

func (c claim) noncePrefix() string { return fmt.Sprintf("%016x%016x-", c.id[0], c.id[1]) }

// wrote reports whether some process of this claim wrote the record.
func (c claim) wrote(found stored) bool { return strings.HasPrefix(found.Nonce, c.noncePrefix()) }

// serving reports whether the claim has a confirmed ceiling that it has not begun to release.
func (c claim) serving() bool { return c.state == held || c.state == resumed }

// ending reports whether the claim is being given up.
func (c claim) ending() bool { return c.state == releasing || c.state == withdrawing }

// end returns the claim as it is once its number is no longer wanted. No ID has reached the tick unused, or will.
func (c claim) end(unused int64) claim {
	switch c.state {
	case claiming:
		c.state = withdrawing
	case held, resumed:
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
