package simulation

import (
	"bytes"
	"time"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/store"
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
	// Such a write passes even a fence, or overwrites it, if the new fleet record has by chance the index of the one that it read.
	repeatedIndex limit = "limit: a fleet record with a repeated index"
	// A recovery skips less than a host took that was down or out of reach since the fence, or has lost its state folder.
	unreported limit = "limit: a recovery without every host's report"
)

// What else is counted of limits.
const (
	anyLimit      = "limit: any"
	repeatedID    = "limit: an ID did repeat"
	repeatedValue = "limit: a value or key did repeat"
)

// limits follows what rollbacks have lost. It does not look into the daemons.
type limits struct {
	*world
	rollbacks    int
	unnoticed    bool // no fence since the last rollback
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
}

// knowledge is the latest of a daemon's confirmed writes and of the fences that it has read, which it must remember.
type knowledge struct {
	fleet       fleet.Record
	leaseKey    string
	leaseWrites uint64
	counters    [maxCounters]position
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
		p.confirmedAt = sent
	} else if op.Key != fleet.Key {
		p.learnCounter(op)
	} else if p.knows.fleet = decoded[fleet.Record](op.Value); p.knows.fleet.Fence != on.fleet.Fence {
		p.knows.leaseKey, p.knows.leaseWrites = "", 0 // its fence stands in for that
	}
}

// see notes a fleet record that was read. A new fence stands in for what the daemon knew of its lease.
func (k *knowledge) see(read fleet.Record) {
	if read.Identity == k.fleet.Identity && read.Fence > k.fleet.Fence {
		k.fleet, k.leaseKey, k.leaseWrites = read, "", 0
	}
}

// witness reports whether the store shows less of the fleet or the lease than a daemon knows.
func (l *limits) witness(k knowledge) bool {
	stored := l.consul.fleet
	return k.fleet.Identity != "" && (k.fleet.Identity != stored.Identity || k.fleet.Writes > stored.Writes || k.fleet.Fence > stored.Fence) ||
		k.leaseWrites > decoded[fleet.Machine](l.consul.table.Entries[k.leaseKey].Value).Writes
}

// blind returns why the sender of a commit that is about to land cannot know of a rollback, if so.
func (l *limits) blind(on basis, ops []store.Op) limit {
	switch outdated := on.rollbacks != l.rollbacks; {
	case ops[0].Key != fleet.Key:
		return "" // nothing excuses a write that does not check the fleet record
	case outdated && on.fleet != l.consul.fleet:
		return repeatedIndex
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
	if g.holder != nil && g.holder != p {
		delete(g.holder.covered, number)
	}
	if machine.Ceiling > g.ceiling {
		g.clock, g.ttl = time.UnixMilli(machine.TimeMS), p.host.ttl
	}
	g.ceiling, g.holder = max(g.ceiling, machine.Ceiling), p
	l.granted[number] = g
	if blind != "" {
		l.excuseNumber(number, blind)
	}
}

func (l *limits) fenced(on basis, fence fleet.Record) {
	l.unnoticed, l.fencedAt = false, l.now
	for number := range l.numbers {
		switch g := l.forgotten[number]; {
		case g.ceiling <= fence.Fence:
		case on.rollbacks != l.rollbacks:
			l.excuseNumber(number, inFlight)
		case g.clock.Add(time.Millisecond).After(on.clock.Add(l.tolerance)):
			l.excuseNumber(number, clockAhead)
		case g.ttl > fence.LongestTTL():
			l.excuseNumber(number, unknownTTL)
		}
	}
}

func (l *limits) excuseNumber(number uint64, why limit) {
	if ceiling := l.forgotten[number].ceiling; ceiling > l.excusedBelow[number] {
		l.note(fleet.MachineKey(number), string(why))
		l.reached[anyLimit]++
		l.excusedBelow[number] = ceiling
	}
}
