package lease

import (
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
)

// An event is something that has happened to a lease. It is one of the types below.
type event any

type (
	// inherited: the last process on this host left a claim, and may have used every tick below mark.
	inherited struct {
		left resume.Lease
		mark int64
	}
	// recordsRead: these are the records, at least of the claim's number or, without a claim, of all choices.
	recordsRead struct{ found fleet.Machines }
	// writeConfirmed: the store has applied a write. A write that fails is no event.
	writeConfirmed struct {
		write write
		index uint64
	}
	// wantChanged: the daemon needs a number, or no longer does.
	wantChanged struct{ wanted bool }
	// issuingStopped answers stopIssuing: no ID has reached mark, and none from a lane will reach lanesEnd.
	issuingStopped struct{ mark, lanesEnd int64 }
)

// An action is something that the Keeper has to do for a lease. It is one of the types below.
type action any

type (
	// write: commit op, which stores a record with the write count writes. Only a release has no reservation.
	write struct {
		op          store.Op
		writes      uint64
		sent        clock.Instant
		goal        int64 // the tick that the reservation reaches
		reservation Reservation
	}
	// serve: let requests use span, and leave offer for the next process.
	serve struct {
		span        Span
		offer       resume.Lease
		reservation Reservation
	}
	// beginClaim: forget what the last claim left in the grant.
	beginClaim struct{}
	// stopIssuing: withdraw the span, and answer with issuingStopped.
	stopIssuing struct{}
	// voidOffer: keep the next process from resuming the claim.
	voidOffer struct{}
	// explain: tell callers why the lease is waiting.
	explain struct{ why Unavailable }
	// reportSuccessor: a claim that was serving has found another's record, or a twin's.
	reportSuccessor struct {
		claim claim
		found fleet.Stored
	}
	// letGo: end the daemon's holds, since a restore could bring back the one on a number that it has left.
	letGo struct{}
)

// A situation is all that a step depends on beside the lease and the event.
type situation struct {
	*Settings
	standing   restore.Standing
	now        clock.Instant
	random     [4]uint64
	lastNumber *uint64 // that the daemon had, in this process or an earlier one
	stopping   bool    // whether the process is about to end

	aside map[uint64]memory.Aside // the numbers that the daemon remembers as set aside
}

func (s situation) tick() int64 { return s.Layout.TickAt(s.now.Time) }

// barred reports whether a fence keeps new claims off a number. A claim before the fence, with the fence as its floor, would get
// a ceiling while a forgotten holder is still serving, and at a second restore that ceiling would let it cross the new fence.
func (s situation) barred(number uint64) bool {
	//safeguard:no-claim-before-the-fence
	return s.tick() < s.standing.Fence.For(number)
}

// liveAt reports whether a claim was serving, with its ceiling still ahead on every clock, at the end of a tick.
// No successor can claim a number before its ceiling. So up to then there was no successor for the store to forget.
func (s situation) liveAt(c claim, tick int64) bool {
	skew := s.Tolerance
	if s.Alone {
		skew = 0
	}
	//safeguard:crossing-needs-a-live-ceiling
	if c.ceiling <= s.Layout.TickAt(s.Layout.TimeOf(tick+1).Add(skew))+1 {
		return false
	}
	//safeguard:holders-cross-the-fence
	return c.serving()
}

// inUse reports whether another daemon holds a number. A hold under this daemon's own
// name is that of a process that has ended, since only one at a time can have the state folder.
func (s situation) inUse(found fleet.Stored) bool { return found.Held() && found.Member != s.Member }

// beyondAnyLease reports whether only a clock that disagrees with this host's can have put a number's ceiling at a time.
func (s situation) beyondAnyLease(number uint64, ceiling time.Time) bool {
	return BeyondAnyLease(ceiling.Sub(s.now.Wall), number, s.standing.Fleet)
}

// BeyondAnyLease reports whether a ceiling that lies so far ahead must be the work of a clock that disagrees with this host's.
func BeyondAnyLease(ahead time.Duration, number uint64, r fleet.Record) bool {
	return ahead > r.LiveTerms().For(number)+time.Duration(r.TickMS)*time.Millisecond+time.Second
}
