package restore

import (
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/store"
)

// Trust is how far a daemon may rely on the store.
type Trust int

// The states of trust. Only the last two allow any lease to be written.
const (
	Unread     Trust = iota // this process has not reached the store yet
	NoFleet                 // the store has no fleet, and the daemon remembers none
	OldFormat               // the fleet has yet to be migrated
	Lost                    // the store has lost writes, and this daemon is about to raise the fence
	Copied                  // the embedded store is a copy, whose original may be serving elsewhere
	WrongClock              // beats arrive whose times are far from this host's clock
	Silent                  // the pulse has stopped, and this daemon is no witness
	RollCall                // the pulse has stopped, and this daemon is a witness; it may prolong a live lease
	Trusted
)

// String returns the name of the state in the daemon's status.
func (t Trust) String() string {
	return [...]string{"unread", "no-fleet", "old-format", "lost", "copied", "wrong-clock", "silent", "roll-call", "trusted"}[t]
}

// presence is what this process has seen of the pulse. Its times are on the monotonic clock.
type presence struct {
	last    beat          // that it trusted; zero if it never trusted any
	tried   beat          // the last that it sent, which may have landed even if that was never confirmed
	vouches time.Duration // until when that beat vouches for the store
	follows time.Duration // until when a beat that arrives prolongs that, whatever its date; unlike vouches, this outlasts a jump of the clock
	seen    beat          // at the latest read
	readAt  time.Duration // when that read was
	jumps   uint64        // of the clock by then
	hasRead bool
	// strange counts the beats in a row that have arrived with a time far from this host's clock, the last at strangeAt.
	strange   int
	strangeAt time.Duration

	// watchedSince is when the unbroken run of reads began that have all shown the same silent beat. It is nil if there is no silence.
	watchedSince *clock.Instant
	// This process is a witness of the doubt with the ID lifts, and may lift it from liftAt on.
	lifts  int64
	liftAt time.Duration
}

// wasThere reports whether the process was running and connected when b was the latest beat.
func (p presence) wasThere(b beat, t timing) bool {
	//safeguard:own-beat-makes-a-witness
	if b == p.tried && b != (beat{}) {
		return true
	}
	//safeguard:newcomer-is-no-witness
	if p.last == (beat{}) {
		return false
	}
	//safeguard:cut-off-is-no-witness
	if time.Duration(b.TimeMS-p.last.TimeMS).Abs()*time.Millisecond > t.silence() {
		return false
	}
	return p.last.Count <= b.Count
}

// judge returns the trust that a pulse deserves in a store that has shown no loss, and what the process has seen after it.
func (p presence) judge(found pulse, history store.History, now clock.Instant, t timing) (presence, Trust) {
	// The monotonic clock does not count a suspend, so after a jump nobody knows how long ago the last read was.
	//safeguard:jump-ends-the-trust
	if now.Jumps != p.jumps {
		p.vouches, p.hasRead, p.watchedSince = 0, false, nil
	}
	next := p
	next.seen, next.readAt, next.jumps, next.hasRead = found.beat, now.Mono, now.Jumps, true
	arrived := p.hasRead && now.Mono-p.readAt < t.silence() && found.Count > p.seen.Count
	if d := found.Doubt; d != nil && !d.Again && p.lifts != found.doubtID() && p.wasThere(d.Last, t) {
		next.lifts, next.liftAt = found.doubtID(), now.Mono+t.rollCall()
	}

	switch recent := t.within(t.silence(), found.TimeMS, now.Wall); {
	//safeguard:incarnation
	case history == store.Broken:
		next.vouches = 0
	case history == store.Unbroken && p.last != (beat{}): // A newcomer first has to see that its clock is right; see vouchesForItself.
		next.vouches = now.Mono + t.silence()
	case recent:
		next.vouches = max(p.vouches, now.Mono+t.silence()-max(now.Wall.Sub(time.UnixMilli(found.TimeMS)), 0))
	case arrived && (now.Mono < p.follows || t.within(t.interval+t.tolerance, found.TimeMS, now.Wall)):
		// The beat was written after the last read. So a daemon that trusts the store goes on doing so, whatever the clocks say,
		// and any other begins to if the clocks agree within the tolerance, which may be longer than the silence.
		next.vouches = max(p.vouches, p.readAt+t.silence())
	case arrived:
		next.strange, next.strangeAt = p.strange+1, now.Mono
	}
	if now.Mono < next.vouches || now.Mono-next.strangeAt >= t.silence() {
		next.strange = 0
	}

	if now.Mono < next.vouches {
		next.last, next.follows, next.watchedSince = found.beat, next.vouches, nil
		return next, Trusted
	}
	if p.watchedSince == nil || found.beat != p.seen || now.Mono-p.readAt > t.interval {
		next.watchedSince = &now
	}
	switch {
	case p.wasThere(found.beat, t):
		return next, RollCall
	case next.strange > 1: // One such beat may have landed late, or have come with a second restore.
		return next, WrongClock
	}
	return next, Silent
}

// afterBeating returns the presence of a process whose own beat, sent at the time sent, has been confirmed.
func (p presence) afterBeating(b beat, sent time.Duration, t timing) presence {
	p.last, p.seen, p.watchedSince = b, b, nil
	p.vouches, p.follows = sent+t.silence(), sent+t.silence()
	return p
}
