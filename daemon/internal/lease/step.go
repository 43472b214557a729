package lease

import (
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
)

// How soon to look again for a number that is not free.
const (
	shortestPoll = 200 * time.Millisecond
	pollPerEntry = 2 * time.Millisecond // added for each record that was read, to spare the store
	longestPoll  = 2 * time.Second
)

// A lease is the daemon's need for one number out of some choices. It is a plain value.
type lease struct {
	choices    Numbers
	wanted     bool
	claim      claim
	issuedUpTo int64 // a tick that no ID of an earlier claim has reached

	// The lease needs its records read by nextAt, and has a use for a read from dueFrom on. Both are on the monotonic clock.
	dueFrom, nextAt time.Duration
}

// step returns what becomes of a lease after an event, and what has to be done for it. It reads no clock and changes nothing.
func step(l lease, e event, s situation) (lease, []action) {
	switch e := e.(type) {
	case inherited:
		return l.resume(e, s)
	case recordsRead:
		if l.claim.state == vacant {
			return l.choose(e.found, s)
		}
		return l.advance(e.found.Of(l.claim.number), s)
	case writeConfirmed:
		return l.confirm(e, s)
	case wantChanged:
		if l.wanted = e.wanted; !l.wanted && l.claim.state != vacant {
			return l, []action{stopIssuing{}}
		}
		return l.dueNow(), nil
	case issuingStopped:
		return l.end(e).dueNow(), nil
	}
	panic("lease: unknown event")
}

// resume takes over the claim of the last process, which can serve at once.
func (l lease) resume(e inherited, s situation) (lease, []action) {
	left := e.left
	ahead := s.Layout.TimeOf(left.Ceiling).Sub(s.now.Time)
	l.claim = claim{
		state: resumed, number: left.Number, id: left.Claim, startedMS: left.StartedMS, offered: true,
		floor: left.Floor, ceiling: left.Ceiling, deadline: s.now.Mono + ahead, writes: left.Writes, sent: left.Sent,
	}
	// With a nonce of its own, this process can tell its writes from those of any twin that resumed the same claim.
	//safeguard:resume-with-a-new-nonce
	l.claim.process = uint32(s.random[2])
	//safeguard:resume-from-the-mark
	l.claim.floor = max(l.claim.floor, e.mark)
	// Time does not go back across a resume, so a clock that is behind the last write has to catch up first.
	l.claim.floor = max(l.claim.floor, left.WrittenAt)
	return l.dueNow(), []action{serve{span: l.claim.span(ahead, s.now.Jumps), offer: left}}
}

// choose starts a claim on a free number, or waits for one.
func (l lease) choose(found fleet.Machines, s situation) (lease, []action) {
	if !l.wanted {
		return l.dueNow(), nil
	}
	//safeguard:claims-need-trust
	if s.standing.Trust != restore.Trusted {
		return l.wait(s.whyUntrusted(), longestPoll, s)
	}
	number, ok := s.pick(l.choices, found)
	if !ok {
		return l.wait(s.whyNone(l.choices, found), min(shortestPoll+time.Duration(len(found))*pollPerEntry, longestPoll), s)
	}
	l.claim = claim{
		state: claiming, number: number, id: [2]uint64{s.random[0], s.random[1] + number}, process: uint32(s.random[2]),
		startedMS: s.now.Time.UnixMilli(), writes: found.Of(number).Writes,
		floor: min(l.issuedUpTo, s.tick()+1), // This keeps IDs rising when the number changes.
	}
	l, actions := l.advance(found.Of(number), s)
	return l, append([]action{beginClaim{}}, actions...)
}

// advance decides what a claim does next, given its record as just read.
func (l lease) advance(found fleet.Stored, s situation) (lease, []action) {
	c, trust := l.claim, s.standing.Trust
	// This is the usual case: there has been no fence, or the claim was live at the last one.
	unfenced := s.liveAt(c, s.standing.Fence.RaisedAt)
	predecessor := unfenced && c.cameAfter(found, s.Tolerance)
	if !predecessor && !c.mayOverwrite(found, s.inUse(found)) {
		return l.giveUp(found)
	}
	//safeguard:floor
	if !predecessor && !c.wrote(found) {
		// The record is an earlier holder's, who may have used every tick below its ceiling.
		l.claim.floor = max(c.floor, found.Ceiling)
	}

	switch hasChoice := l.choices.Len() > 1; {
	//safeguard:renewals-need-trust
	case trust < restore.RollCall || trust == restore.RollCall && !c.ending() && !s.liveAt(c, s.tick()):
		return l.wait(s.whyUntrusted(), longestPoll, s)
	//safeguard:pinned-number-stays-at-a-fence
	case c.ending() && s.stopping && c.offered && !hasChoice && s.barred(c.number):
		// After a release, the fence would keep the next process off the only number that it can have.
		return l.wait(s.whyFenced(l.choices, c.number), longestPoll, s)
	case c.ending():
		return l.release(found, s)
	case c.state == resumed && c.floor > s.tick()+1:
		return l, []action{stopIssuing{}} // The clock is behind the last process's, and a new claim need not wait for it.
	case unfenced:
		return l.reserve(found, s)
	case s.barred(c.number) && hasChoice && s.tick() >= c.ceiling:
		return l, []action{stopIssuing{}} // The fence may end sooner for another number.
	//safeguard:no-renewal-before-the-fence
	case s.barred(c.number):
		return l.wait(s.whyFenced(l.choices, c.number), shortestPoll, s)
	}
	//safeguard:fence-as-floor
	if fence := s.standing.Fence.For(c.number); c.ceiling < fence {
		l.claim.floor = max(l.claim.floor, fence)
	}
	return l.reserve(found, s)
}

// reserve raises the ceiling. That is both a claim's first write and a renewal.
func (l lease) reserve(found fleet.Stored, s situation) (lease, []action) {
	w := write{reservation: s.reservation(l.claim)}
	w.goal = s.Layout.TickAt(s.now.Time.Add(w.reservation.Length)) + 1
	if l.claim.wrote(found) {
		w.goal = max(w.goal, found.Ceiling) // The claim has to know its highest ceiling, or a later process would take it for a twin's.
	}
	// The claim's own ceiling counts too, since a restore may have lowered the stored one.
	return l.send(w, store.Hold, max(w.goal, l.claim.floor, l.claim.ceiling, found.Ceiling), found, s)
}

// release lowers the ceiling to the first tick that nobody has used.
func (l lease) release(found fleet.Stored, s situation) (lease, []action) {
	l.claim.offered = false
	l, actions := l.send(write{}, store.Free, l.claim.floor, found, s)
	//safeguard:void-before-a-release
	actions = append([]action{voidOffer{}}, actions...)
	return l, actions
}

// send completes a write with the record that it stores.
func (l lease) send(w write, verb store.Verb, ceiling int64, found fleet.Stored, s situation) (lease, []action) {
	c, terms := l.claim, s.standing.Fleet.Terms()
	machine := fleet.Machine{
		Ceiling: ceiling, Floor: c.floor, Nonce: c.nonce(), Writes: max(found.Writes, c.writes) + 1, Released: verb == store.Free,
		Host: s.Host, Member: s.Member, TimeMS: s.now.Time.UnixMilli(), Version: s.Version, NewestFormat: record.Format,
		TTLMS: fleet.Milliseconds(terms.TTL), ReservationMS: fleet.Milliseconds(terms.Reservation),
	}
	//safeguard:roll-call-is-no-sign-of-life
	if s.standing.Trust != restore.Trusted {
		machine.TimeMS = found.TimeMS
	}
	w.op, w.writes, w.sent = store.Op{Verb: verb, Over: found.Entry, Value: record.Encode(&machine)}, machine.Writes, s.now
	l.claim.sent = max(c.sent, w.writes)
	return l.dueNow(), []action{w}
}

// confirm moves a claim on once the store has applied its write. Only now may the new ticks be served.
func (l lease) confirm(e writeConfirmed, s situation) (lease, []action) {
	w, c := e.write, &l.claim
	if c.ending() {
		l.claim = claim{}
		return l.dueNow(), []action{letGo{}}
	}
	c.state, c.ceiling, c.writes, c.index, c.offered = held, max(c.ceiling, w.goal), w.writes, e.index, s.CanOffer
	// The deadline counts from the sending, since the store may have applied the write at any time after that.
	c.deadline = max(c.deadline, w.sent.Mono+w.reservation.Length)
	pause := w.reservation.pause
	l.dueFrom, l.nextAt = w.sent.Mono+pause/2, w.sent.Mono+pause-time.Duration(s.random[3]%uint64(pause/10+1))
	offer := resume.Lease{
		Fleet: resume.Digest(s.standing.Fleet.Identity), Number: c.number, Claim: c.id, StartedMS: c.startedMS,
		Floor: c.floor, Ceiling: c.ceiling, WrittenAt: s.Layout.TickAt(w.sent.Time), Writes: c.writes, Sent: c.sent,
	}
	return l, []action{serve{span: c.span(w.reservation.Length, w.sent.Jumps), offer: offer, reservation: w.reservation}}
}

func (c claim) span(reservation time.Duration, jumps uint64) Span {
	return Span{Number: c.number, Floor: c.floor, Ceiling: c.ceiling, Deadline: c.deadline, Jumps: jumps, LaneReach: LaneReach(reservation)}
}

// end has the claim released, now that its IDs have stopped. Clients may use their lanes to the end.
func (l lease) end(e issuingStopped) lease {
	l.issuedUpTo = e.mark
	switch l.claim.state {
	case vacant:
		return l
	case claiming:
		l.claim.state = withdrawing
	case held, resumed:
		l.claim.state = releasing
	case releasing, withdrawing:
	}
	//safeguard:release-spares-lanes
	l.claim.floor = max(l.claim.floor, e.lanesEnd, e.mark)
	return l
}

// giveUp leaves a number that has passed to another writer.
func (l lease) giveUp(found fleet.Stored) (lease, []action) {
	actions := []action{stopIssuing{}}
	//safeguard:void-when-lost
	actions = append(actions, voidOffer{})
	if l.claim.serving() {
		actions = append(actions, reportSuccessor{l.claim, found})
	}
	if l.claim.state != claiming {
		actions = append(actions, letGo{})
	}
	l.claim = claim{}
	return l, actions
}

// wait writes nothing, and looks again after poll or at any earlier read. A span that was confirmed stays good.
func (l lease) wait(why Unavailable, poll time.Duration, s situation) (lease, []action) {
	l.dueFrom, l.nextAt = 0, s.now.Mono+poll
	return l, []action{explain{why}}
}

// dueNow has the lease looked at as soon as possible, unless it has nothing to do.
func (l lease) dueNow() lease {
	l.dueFrom, l.nextAt = 0, 0
	if l.claim.state == vacant && !l.wanted {
		l.dueFrom, l.nextAt = schedule.Forever, schedule.Forever
	}
	return l
}
