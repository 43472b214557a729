package simulation

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/store"
)

// A limit is a case in which values can repeat; docs/guarantees.md states each. When one comes about, it excuses repeats
// of the counter's blocks that it concerns, or of that one number below its forgotten ceiling, and all else is still checked.
type limit string

const (
	// A snapshot is restored before its pulse has fallen silent, and the daemon that is granted something knows no better.
	youngSnapshot limit = "limit: a young snapshot"
	// A witness that was away from the moment of the snapshot vouches for it, while all who know better are absent.
	absentWitness limit = "limit: a witness that was away"
	// A fence falls short of a forgotten ceiling, and clocks have differed by more than the tolerance.
	wrongClocks limit = "limit: clocks beyond the tolerance"
	// The operator gives a margin that is too small, or says that nothing was lost when something was.
	smallMargin limit = "limit: a margin that is too small"
	// A machine is cloned or reverted with its memory, and serves what it had in hand.
	clonedMemory limit = "limit: cloned memory"
)

// What else is counted of limits.
const (
	passedCheck   = "a write passes a changed record that has the old index"
	anyLimit      = "limit: any"
	repeatedID    = "limit: an ID did repeat"
	repeatedValue = "limit: a value or key did repeat"
	anyRepeat     = "limit: anything did repeat"
)

// A lossState is what the store says of the last rollback.
type lossState int

const (
	fenced    lossState = iota // or there was no rollback
	doubted                    // a newcomer's fence and block cover it, until somebody lifts them
	unnoticed                  // nothing covers it
)

// limits follows what rollbacks have lost, and holds each grant against the rule that a store which may have lost
// writes grants nothing new until a witness or an operator vouches for it. It does not look into the daemons.
type limits struct {
	*world
	rollbacks            int
	state                lossState
	restored             *snapshot // by the last rollback
	fooled               limit     // why somebody has vouched for it, if anybody has
	wentBackAt, fencedAt time.Duration
	slowestSince         time.Duration // of all clocks' errors since the last rollback

	granted      map[uint64]grant // as stored, by number
	forgotten    map[uint64]grant // the highest that a rollback took away
	excusedBelow map[uint64]int64
}

// A grant is a stored ceiling, and the claim that wrote it.
type grant struct {
	ceiling int64
	claim   string
	holder  *process
	since   time.Time // when the holder first wrote it, on its own clock
}

// knowledge is the latest that a daemon has read or written, all of which it must remember.
type knowledge struct {
	fleet       fleet.Record
	pulse       uint64
	number      uint64
	leaseWrites uint64
	counters    [maxCounters]position
}

// basis is what a commit rests on.
type basis struct {
	knew      knowledge     // when the read before it was sent
	sentAt    time.Duration // of the commit
	clock     time.Time     // the daemon's time then
	byCommand bool
	word      *word // what the operator said of a loss, if the command is recover
}

// see notes the fleet record and the pulse's count, which the daemon has read or written. A new fence stands in for what it knew.
func (k *knowledge) see(r fleet.Record, pulse uint64) {
	switch {
	case r.Identity == "" || k.fleet.Identity != "" && r.Identity != k.fleet.Identity && r.FenceID <= k.fleet.FenceID:
	case r.FenceID > k.fleet.FenceID:
		k.fleet, k.pulse, k.leaseWrites = r, pulse, 0
	case r.FenceID == k.fleet.FenceID && r.Writes >= k.fleet.Writes && pulse >= k.pulse:
		k.fleet, k.pulse = r, pulse
	}
}

// learn notes a write that was confirmed.
func (p *process) learn(on basis, op store.Op, sent time.Duration) {
	if number, ok := fleet.NumberOf(op.Over.Key); ok {
		machine := decoded[fleet.Machine](op.Value)
		p.knows.number, p.knows.leaseWrites = number, machine.Writes
		p.servesUntil = max(p.servesUntil, sent+min(p.layout.TimeOf(machine.Ceiling).Sub(on.clock), machine.Terms().For(number)))
	} else if c := p.counterAt(op.Over.Key); c != nil {
		c.confirmed = true
		if reached := decoded[counterRecord](op.Value).position(); p.knows.counters[c.slot].before(reached) {
			p.knows.counters[c.slot] = reached
		}
	}
}

// knowsBetter reports whether the store shows less of the fleet, the pulse or the lease than a daemon knows.
func (l *limits) knowsBetter(k knowledge) bool {
	stored := l.consul.fleet
	switch {
	case k.fleet.Identity == "" || stored.FenceID > k.fleet.FenceID:
		return false
	case k.fleet.Identity != stored.Identity || k.fleet.Writes > stored.Writes || k.fleet.FenceID > stored.FenceID:
		return true
	}
	return k.pulse > l.consul.pulse.Count || k.leaseWrites > l.consul.machine(k.number).Writes
}

func (l *limits) wentBack(before *store.Table, to *snapshot) {
	l.rollbacks++
	l.state, l.restored, l.fooled, l.wentBackAt = unnoticed, to, "", l.now
	l.slowestSince = l.fastest
	for number, g := range l.granted {
		key := fleet.MachineKey(number)
		if !bytes.Equal(before.Entries[key].Value, to.table.Entries[key].Value) && g.ceiling > l.forgotten[number].ceiling {
			l.forgotten[number] = g
		}
		g.holder = nil
		l.granted[number] = g
	}
	for _, c := range l.counters {
		c.record = l.stored(c)
		c.behind = c.behind || !bytes.Equal(before.Entries[c.key()].Value, to.table.Entries[c.key()].Value)
	}
	for _, h := range l.hosts {
		h.runFolder.duty.contactBeforeRollback = h.runFolder.duty.contactAt
		if p := h.process; p != nil {
			p.knewBetter = l.knowsBetter(p.knows)
		}
	}
}

// young reports whether the snapshot was young when it was restored. Its beat seems younger by as much as a clock before it was ahead of one since.
func (l *limits) young() bool { return l.wentBackAt-l.restored.takenAt <= l.youngAge() }

// youngAge returns up to what age a snapshot is young. The beat that a second restore
// brings looks like one that has just arrived, and for those a daemon allows for a tolerance that is longer than the silence.
func (l *limits) youngAge() time.Duration {
	skew := max(l.restored.fastest-l.slowestSince, 0)
	if l.rollbacks > 1 {
		return max(l.consul.silence(), l.consul.interval()+l.tolerance) + skew
	}
	return l.consul.silence() + skew
}

// pulseWritten judges a beat, which is a fence, a doubt, or somebody's word that the store can be trusted.
func (l *limits) pulseWritten(p *process, on basis, oldFleet fleet.Record, oldPulse pulseRecord) {
	stored, pulse := l.consul.fleet, l.consul.pulse
	if oldFleet.NeedsRecovery && !stored.NeedsRecovery {
		l.note(p.name, "recover")
	}
	lifted := oldPulse.doubted() && !pulse.doubted()
	switch {
	case stored.FenceID != oldFleet.FenceID:
		l.note(p.name, "fence")
		// A reverted machine holds a ceiling that it has since released, and cannot tell that from a store that has lost it.
		if l.rollbacks == 0 && !on.byCommand && !p.host.runFolder.fromImage {
			l.fail(noFalseFence, "%s raised a fence, though the store never went back", p.name)
		}
		l.state, l.fencedAt = fenced, l.now
		l.excuseShortFence()
	case oldFleet.Identity == "":
		l.state = fenced // The operator founds a fleet only where no lease of another can be left.
	case pulse.doubted() && pulse.Doubt != oldPulse.Doubt:
		l.note(p.name, "doubt")
		if l.state != fenced {
			l.state = doubted
			l.excuseShortFence()
		}
	case l.state == fenced && lifted && on.word == nil:
		l.note(p.name, "doubt lifted by a witness")
	case l.state == unnoticed && l.fooled == "" || l.state == doubted && lifted:
		l.state = unnoticed
		if l.fooled == "" {
			l.fooled = l.whyFooled(p, on)
		}
	}
}

// whyFooled returns the limit that lets a daemon vouch for a store which has gone back, if there is one.
func (l *limits) whyFooled(p *process, on basis) limit {
	duty, c := p.host.runFolder.duty, l.consul
	wasThere := duty.since <= l.restored.takenAt && duty.contactBeforeRollback >= l.restored.beatAt-c.silence()-l.skew()
	contradicted := slices.ContainsFunc(l.hosts, func(h *host) bool {
		other := h.process
		return other != nil && other.knewBetter && (other == p || !other.stopping && h.troubledUntil <= l.now-c.rollCall())
	})
	switch {
	case on.word != nil:
		return smallMargin
	case l.young():
		return youngSnapshot
	case wasThere && !contradicted:
		return absentWitness
	}
	return ""
}

// judge returns the limit that excuses a grant which is landing, or else whether it breaks the rule.
func (l *limits) judge(senderKnowsBetter bool) (excuse limit, unvouched bool) {
	switch {
	case l.state != unnoticed:
		return "", false
	case senderKnowsBetter:
		return "", true
	case l.young():
		return youngSnapshot, false
	}
	return l.fooled, l.fooled == ""
}

func (l *limits) leaseWritten(p *process, on basis, number uint64, op store.Op) {
	machine, g := decoded[fleet.Machine](op.Value), l.granted[number]
	claim, _, _ := strings.Cut(machine.Nonce, "-")
	if op.Verb == store.Hold {
		l.checkLease(p, on, number, machine)
	}
	if g.holder != nil && g.holder != p {
		delete(g.holder.covered, number)
	}
	if g.holder != p || g.claim != claim {
		g.since = on.clock
	}
	g.ceiling, g.claim, g.holder = max(g.ceiling, machine.Ceiling), claim, p
	l.granted[number] = g

	// The sender's own lease is left out of what it knows, since this very write has made up for that.
	on.knew.leaseWrites = 0
	excuse, unvouched := l.judge(l.knowsBetter(on.knew))
	p.unvouched[number] = unvouched && (p.span(number) == nil || p.unvouched[number])
	if lost := l.forgotten[number]; excuse != "" && lost.claim != claim && l.mayBeLive(lost.ceiling) {
		// The forgotten holder may come back and renew across the fence, while this one still serves its own span.
		l.excuseNumber(number, excuse, max(machine.Ceiling, lost.ceiling))
	}
}

// mayBeLive reports whether a ceiling lies ahead of the slowest clock that there has been.
func (l *limits) mayBeLive(ceiling int64) bool {
	return l.layout.TimeOf(ceiling).After(origin.Add(l.now + l.slowest))
}

// checkLease holds a reservation that has landed against the fleet's terms, on which the length of every fence rests.
func (l *limits) checkLease(p *process, on basis, number uint64, machine fleet.Machine) {
	if l.layout.TickAt(on.clock) < l.consul.fence().For(number) {
		l.reached["renewal across a fence"]++
	}
	if machine.Ceiling <= max(l.granted[number].ceiling, machine.Floor) {
		return
	}
	reach, evens := l.layout.TimeOf(machine.Ceiling-1).Sub(on.clock), p.host.choices.Evens()
	long := reach > p.host.ttl
	if long {
		l.reached["long reservation"]++
	}
	switch {
	case long && (number%2 == 0 || evens == 0 || lease.LeasesShards(l.layout)):
		l.fail(longOnlyIfSafe, "%s reserved the number %d of %s for long", p.name, number, p.host.choices)
	case l.rollbacks == 0 && reach > l.consul.fleet.Terms().For(number):
		l.fail(leasesCounted, "%s took a lease of %v, longer than the fleet record allows", p.name, reach)
	}
}

// excuseShortFence excuses the numbers that a fence cannot protect, if clocks have been wrong. The fence also says when it
// was raised. If that is too early, the holder before a forgotten one may renew across it.
func (l *limits) excuseShortFence() {
	if l.skew() <= l.tolerance {
		return
	}
	for number := range l.numbers {
		if ceiling := l.forgotten[number].ceiling; ceiling > l.consul.fence().RaisedAt {
			l.excuseNumber(number, wrongClocks, ceiling)
		}
	}
}

// excuseNumber excuses repeats of a number below a ceiling.
func (l *limits) excuseNumber(number uint64, why limit, ceiling int64) {
	if ceiling > l.excusedBelow[number] {
		l.noteLimit(fleet.MachineKey(number), why)
		l.excusedBelow[number] = ceiling
	}
}

func (l *limits) noteLimit(subject string, why limit) {
	l.note(subject, string(why))
	l.reached[anyLimit]++
}

func (l *limits) noteRepeat(p *process, what string) {
	l.note(p.name, what)
	l.reached[anyRepeat]++
}
