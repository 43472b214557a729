package lease

import (
	"fmt"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/fleet"
)

// state is how far a claim has come.
//
//	           a number               its first write                  its first write
//	           is free                is confirmed                     is confirmed
//	┌────────┐         ┌─────────────┐              ┌───────────┐                 ┌─────────┐
//	│ vacant │────────▶│  claiming   │─────────────▶│   held    │◀────────────────│ resumed │
//	└────────┘         └─────────────┘              └───────────┘                 └─────────┘
//	    ▲                     │ IDs have stopped          │ IDs have stopped           │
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
	id        [2]uint64     // random; it stays the same when the claim is resumed
	process   uint32        // random; it tells this process's writes from those of the claim's other processes
	startedMS int64         // when the number was chosen
	floor     int64         // earlier holders, or an earlier process, may have used the ticks below it
	ceiling   int64         // the store has confirmed a ceiling at least this high
	deadline  time.Duration // when the last confirmed reservation has elapsed, on the monotonic clock
	writes    uint64        // the record's write count after the last confirmed write, or when the number was chosen
	sent      uint64        // the highest write count of any write that may have landed
	index     uint64        // the store's index of this process's last confirmed write; 0 if there is none yet
	offered   bool          // whether the next process on this host could resume the claim
}

// nonce marks the records that this process writes for the claim.
func (c claim) nonce() string { return fmt.Sprintf("%s%08x", c.noncePrefix(), c.process) }

func (c claim) noncePrefix() string { return fmt.Sprintf("%016x%016x-", c.id[0], c.id[1]) }

// wrote reports whether some process of this claim wrote the record.
func (c claim) wrote(found fleet.Stored) bool { return strings.HasPrefix(found.Nonce, c.noncePrefix()) }

// serving reports whether the claim has a confirmed ceiling that it has not begun to release.
func (c claim) serving() bool { return c.state == held || c.state == resumed }

// ending reports whether the claim is being given up.
func (c claim) ending() bool { return c.state == releasing || c.state == withdrawing }

// cameAfter reports whether the record is that of the holder before this claim, which a restore has brought back.
// Its hold and its ceiling mean nothing, since that holder was done when the claim began.
func (c claim) cameAfter(found fleet.Stored, tolerance time.Duration) bool {
	older := found.Writes < c.writes && found.TimeMS <= c.startedMS+tolerance.Milliseconds()
	return found.Damage == nil && !c.wrote(found) && older
}

// mayOverwrite reports whether the claim may write over the record. inUse says whether another daemon holds that.
func (c claim) mayOverwrite(found fleet.Stored, inUse bool) bool {
	switch {
	case found.Damage != nil:
		return false
	//safeguard:twin-gives-up
	case c.wrote(found) && found.Writes > c.sent:
		// The claim has made a write that this process knows nothing of. It has a twin, such as a cloned virtual machine.
		return false
	case found.Nonce == c.nonce():
		return true
	//safeguard:twin-behind-a-restore
	case c.wrote(found) && found.Writes <= c.writes && found.Ceiling > max(c.ceiling, c.floor):
		// An older write of the claim cannot have reserved more. This is a twin's, which counts on from a restored record.
		return false
	case c.wrote(found):
		// Until its first write, a process expects the record of the one before it. Later only a restore can bring that back.
		return c.index == 0 || found.Writes < c.writes
	case inUse:
		return false
	case c.serving() || c.state == releasing:
		// A record from before the claim is back. The store went back in time, and a fence covers what it lost.
		return found.Writes < c.writes
	default:
		// The first write has not landed, and nobody else has written since the number was chosen.
		return found.Writes == c.writes
	}
}
