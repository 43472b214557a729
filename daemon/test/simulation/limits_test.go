package simulation

import (
	"bytes"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// A limit is a case in which a store that went back can cause repeats; docs/recovery.md states each.
// Faults are not held back to avoid them. When one comes about, it excuses repeats of the counter's
// blocks that it concerns, or of that one number below its forgotten ceiling, and all else is still checked.
type limit string

const (
	// Before any fence, a daemon whose memory holds nothing that the store has lost writes a record that went back.
	newcomer limit = "limit: a write before anyone noticed"
	// A forgotten ceiling came from a clock more than the tolerance ahead of what the fencing daemon's shows.
	clockAhead limit = "limit: clocks beyond the tolerance"
	// A forgotten ceiling came from a longer lease-ttl than the store or the fencing daemon knows of.
	unknownTTL limit = "limit: a forgotten lease-ttl"
	// A write was prepared before a rollback and lands after it, since the records that it checks are as they were.
	// It is as blind as a newcomer's. If it is a fence, it ends too early.
	inFlight limit = "limit: a write in flight across the rollback"
	// A recovery skips less than a host took that was down or out of reach since the fence, or has lost its state folder.
	unreported limit = "limit: a recovery without every host's report"
)

// What else is counted of limits.
const (
	passedCheck   = "a write passes a changed fleet record that has the old index"
	anyLimit      = "limit: any"
	repeatedID    = "limit: an ID did repeat"
	repeatedValue = "limit: a value or key did repeat"
)

// limits follows what rollbacks have lost. It does not look into the daemons.
type limits struct {
	*world
	rollbacks    int
	unnoticed    bool // no fence since the last rollback
	loweredEarly bool // a clock that is ahead, or a rollback, has made a live lease stop counting
	fencedAt     time.Duration
	granted      map[uint64]grant // as stored, by number
	forgotten    map[uint64]grant // the highest that a rollback took away
	excusedBelow map[uint64]int64
}

// A grant is a stored ceiling, with the clock and TTL of the write that first reached it.
type grant struct {
	ceiling int64
	clock   time.Time
	ttl     time.Duration
	holder  *process
	under   fleet.Record // the fleet record that allowed its TTL
}

// knowledge is the latest of a daemon's confirmed writes and of the fences that it has read, which it must remember.
type knowledge struct {
	fleet         fleet.Record
	leaseKey      string
	leaseWrites   uint64
	watchedKey    string // the record that it last saw change while it waited for a number
	watchedWrites uint64
	counters      [maxCounters]position
}

// basis is what a commit rests on.
type basis struct {
	knew      knowledge    // when the read before it was sent
	fleet     fleet.Record // as that read found it
	rollbacks int          // until then
	clock     time.Time    // the daemon's time when the commit was sent
}

// learn notes the last op of a commit that was confirmed.
func (p *process) learn(on basis, op store.Op, sent time.Duration) {
	if _, ok := fleet.NumberOf(op.Key); ok {
		p.knows.fleet, p.knows.leaseKey, p.knows.leaseWrites = on.fleet, op.Key, decoded[fleet.Machine](op.Value).Writes
		p.knows.watchedWrites = 0
		p.servesUntil = max(p.servesUntil, sent+reach(decoded[fleet.Machine](op.Value)))
	} else if op.Key != fleet.Key {
		p.learnCounter(op)
	} else if p.knows.fleet = decoded[fleet.Record](op.Value); p.knows.fleet.Fence != on.fleet.Fence {
		p.knows.leaseKey, p.knows.leaseWrites, p.knows.watchedWrites = "", 0, 0 // its fence stands in for that
	}
}

// see notes a fleet record that was read. A new fence stands in for what the daemon knew of its lease.
func (k *knowledge) see(read fleet.Record) {
	if read.Identity == k.fleet.Identity && read.Fence > k.fleet.Fence {
		k.fleet, k.leaseKey, k.leaseWrites, k.watchedWrites = read, "", 0, 0
	}
}

// watch notes the records that a daemon without a number has read of the numbers that it waits for.
func (p *process) watch(entries []store.Entry) {
	var latest store.Entry
	for _, entry := range entries {
		number, ok := fleet.NumberOf(entry.Key)
		if ok && p.node.Leases.Allowed().Has(number) && entry.Session != "" && entry.Index > latest.Index {
			latest = entry
		}
	}
	machine := decoded[fleet.Machine](latest.Value)
	if len(p.node.Leases.Held()) == 0 && p.lastStatus == protocol.NoLease && latest.Exists() && !strings.HasPrefix(machine.Host, p.host.name+".") {
		p.knows.watchedKey, p.knows.watchedWrites = latest.Key, machine.Writes
	}
}

// witness reports whether the store shows less of the fleet or the lease than a daemon knows.
func (l *limits) witness(k knowledge) bool {
	stored := l.consul.fleet
	return k.fleet.Identity != "" && (k.fleet.Identity != stored.Identity || k.fleet.Writes > stored.Writes || k.fleet.Fence > stored.Fence) ||
		k.leaseWrites > decoded[fleet.Machine](l.consul.table.Entries[k.leaseKey].Value).Writes ||
		k.watchedWrites > decoded[fleet.Machine](l.consul.table.Entries[k.watchedKey].Value).Writes
}

// blind returns why the sender of a commit that is about to land cannot know of a rollback, if so.
func (l *limits) blind(on basis, ops []store.Op) limit {
	switch outdated := on.rollbacks != l.rollbacks; {
	case ops[0].Key != fleet.Key:
		return "" // nothing excuses a write that does not check the fleet record
	case outdated && on.fleet != l.consul.fleet:
		l.reached[passedCheck]++
		return "" // The store's receipt tells the sender.
	case outdated && l.unnoticed:
		return inFlight
	case !l.unnoticed || l.witness(on.knew):
		return ""
	}
	for _, c := range l.counters {
		if c.key() == ops[len(ops)-1].Key && l.stored(c).position().before(on.knew.counters[c.slot]) {
			return ""
		}
	}
	return newcomer
}

func (l *limits) wentBack(before, after *store.Table) {
	l.rollbacks++
	l.unnoticed = true
	for number, g := range l.granted {
		key := fleet.MachineKey(number)
		if !bytes.Equal(before.Entries[key].Value, after.Entries[key].Value) && g.ceiling > l.forgotten[number].ceiling {
			l.forgotten[number] = g
		}
		g.holder = nil
		l.granted[number] = g
	}
	for _, c := range l.counters {
		c.record = l.stored(c)
		c.behind = c.behind || !bytes.Equal(before.Entries[c.key()].Value, after.Entries[c.key()].Value)
	}
}

func (l *limits) leaseWritten(p *process, number uint64, op store.Op, blind limit) {
	machine, g := decoded[fleet.Machine](op.Value), l.granted[number]
	if op.Verb == store.Lock {
		l.checkLease(p, number, machine)
	}
	if g.holder != nil && g.holder != p {
		delete(g.holder.covered, number)
	}
	if machine.Ceiling > g.ceiling {
		g.clock, g.ttl, g.under = time.UnixMilli(machine.TimeMS), reach(machine), l.consul.fleet
	}
	g.ceiling, g.holder = max(g.ceiling, machine.Ceiling), p
	l.granted[number] = g
	if blind != "" && l.forgotten[number].ceiling > 0 {
		// The forgotten holder may come back and renew across the fence, while this one still serves its own span.
		l.excuseNumber(number, blind, machine.Ceiling)
	}
}

// reach returns how far ahead a lease says that it reserves.
func reach(machine fleet.Machine) time.Duration {
	return time.Duration(max(machine.TTLMS, machine.ReservationMS)) * time.Millisecond
}

// checkLease holds a reservation that has landed against the fleet record.
func (l *limits) checkLease(p *process, number uint64, machine fleet.Machine) {
	rules, long := l.consul.fleet, machine.ReservationMS > machine.TTLMS
	if long {
		l.reached["long reservation"]++
	}
	if rules.Format == fleet.Format2 && l.layout.TickAt(time.UnixMilli(machine.TimeMS)) < rules.FenceFor(number) {
		l.reached["renewal across a fence"]++
	}
	switch {
	case long && (number%2 == 0 || p.host.choices.Len() < 3 || lease.LeasesShards(l.layout) || l.rollbacks == 0 && rules.Format == fleet.Format1):
		l.fail(longOnlyIfSafe, "%s reserved the number %d of %s for long", p.name, number, p.host.choices)
	case l.rollbacks == 0 && reach(machine) > rules.LongestLease(number):
		l.fail(leasesCounted, "%s took a lease of %v, longer than the fleet record allows", p.name, reach(machine))
	}
}

// ttlLowered checks that the fleet's longest TTL still covers every lease that is live on the lowering daemon's clock.
func (l *limits) ttlLowered(p *process, on basis) {
	for number := range l.numbers {
		machine := decoded[fleet.Machine](l.consul.table.Entries[fleet.MachineKey(number)].Value)
		if machine.Released || reach(machine) <= l.consul.fleet.LongestLease(number) {
			continue
		}
		l.loweredEarly = l.loweredEarly || l.layout.TimeOf(machine.Ceiling).After(origin.Add(l.now+l.slowest))
		if l.rollbacks == 0 && l.layout.TimeOf(machine.Ceiling).After(on.clock) {
			l.fail(leasesCounted, "%s lowered the longest TTL below that of the live number %d", p.name, number)
		}
	}
}

func (l *limits) fenced(on basis, fence fleet.Record) {
	l.unnoticed, l.fencedAt = false, l.now
	for number := range l.numbers {
		g, end := l.forgotten[number], fence.FenceFor(number)
		// In format 2 the fence also says when it was raised. If that is too early, the holder before a forgotten one may renew across it.
		tooEarly := fence.Format == fleet.Format2 && g.ceiling > fence.FencedAt
		switch {
		case g.ceiling <= end && !tooEarly:
		case on.rollbacks != l.rollbacks:
			l.excuseNumber(number, inFlight, 0)
		case g.clock.Add(time.Millisecond).After(on.clock.Add(l.tolerance)):
			l.excuseNumber(number, clockAhead, 0)
		case g.ceiling <= end:
		case l.layout.TimeOf(end).Before(on.clock.Add(g.ttl+l.tolerance)) && (l.loweredEarly || l.rollbacks > 1 || on.knew.fleet.Writes < g.under.Writes):
			l.excuseNumber(number, unknownTTL, 0)
		}
	}
}

// excuseNumber excuses repeats of a number below its forgotten ceiling, or below ceiling if that is higher.
func (l *limits) excuseNumber(number uint64, why limit, ceiling int64) {
	ceiling = max(ceiling, l.forgotten[number].ceiling)
	if ceiling > l.excusedBelow[number] {
		l.note(fleet.MachineKey(number), string(why))
		l.reached[anyLimit]++
		l.excusedBelow[number] = ceiling
	}
}
