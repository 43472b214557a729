package simulation

import (
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// everything is more IDs than any simulated ring holds.
const everything = 1 << 20

const requestTask = "request"

// idCallers is the callers of one process, and what they are owed.
type idCallers struct {
	connection  *connection
	highest     uint64                   // of all IDs issued
	absorbedBy  time.Duration            // when all backward steps are made up for, on the monotonic clock
	smallSteps  time.Duration            // the backward steps that are still too small for the daemon to notice
	servesUntil time.Duration            // when the furthest confirmed reservation elapses, on the monotonic clock
	covered     map[uint64]time.Duration // until when each number must be served, whatever the store does
	lastStatus  protocol.Status
	probes      int
}

type connection struct {
	cursor ids.Cursor
	last   uint64
	shards map[uint64]uint64 // the last ID of each that was named
}

func (p *process) connect() *connection {
	return &connection{cursor: p.node.Issuer.NewCursor(), last: p.highest, shards: map[uint64]uint64{}}
}

// startIDCallers has all hosts call at the same readings of their own clocks. If
// two could issue the same IDs they then do, though they use few of all ticks.
func (p *process) startIDCallers() {
	p.covered, p.connection = map[uint64]time.Duration{}, p.connect()
	var next func()
	next = func() {
		p.after(p.host.untilNextCall(), func() {
			if !p.stopping {
				p.callForIDs()
				next()
			}
		})
	}
	next()
}

// untilNextCall returns how long it is until the middle of the next tick in which the callers of all hosts call.
func (h *host) untilNextCall() time.Duration {
	grid := (h.world.ttl / 12).Truncate(10 * time.Millisecond)
	return grid - h.wall().Sub(origin.Add(-24*time.Hour))%grid + h.layout.Tick/2
}

func (p *process) callForIDs() {
	if p.chance(0.3) {
		p.connection = p.connect()
	}
	for range oneOf(p.rand, 1, 1, 2, 3) {
		request := ids.Request{Count: oneOf[uint32](p.rand, 1, 3, 64, 65, 600, 600, 5000)}
		if p.layout.Bits(layout.Shard) > 0 && p.chance(0.8) {
			request.Shard, request.HasShard = p.rand.Uint64N(p.numbers), true
		}
		if p.chance(0.1) {
			request.After = p.latestID
		}
		if p.takeIDs(p.connection, request) != protocol.OK {
			return
		}
	}
}

// drain takes all that the rings hold.
func (p *process) drain() {
	if !lease.LeasesShards(p.layout) {
		p.takeIDs(p.connect(), ids.Request{Count: everything})
		return
	}
	for _, shard := range p.node.Leases.Held() {
		p.takeIDs(p.connection, ids.Request{Count: everything, Shard: shard, HasShard: true})
	}
}

// probeEdges follows each round of the lease. It drains the rings where a mistake of one tick would
// show: when a span begins, and on both sides of its end, should no renewal come first.
func (p *process) probeEdges() {
	left, refusal := p.node.Issuer.Ready()
	if p.stopping || refusal != nil {
		return
	}
	if p.lastStatus != protocol.OK || p.highest == 0 || p.chance(0.05) {
		p.drain()
	}
	p.probes++
	probe := p.probes
	p.after(left-p.layout.Tick/2, func() {
		if probe == p.probes && !p.stopping {
			p.drain()
			p.after(p.layout.Tick, p.drain)
		}
	})
}

// stallRequest starts a request whose thread loses the processor between reading the clock and taking from the ring.
func (p *process) stallRequest(d time.Duration) {
	p.Go(requestTask, func() {
		// The first request for a shard reads the clock under a lock, where a stall would stop the simulation's one thread.
		c := p.connect()
		p.takeIDs(&connection{cursor: c.cursor, last: c.last}, ids.Request{Count: 1})
		p.running.stall = d
		p.takeIDs(c, ids.Request{Count: everything})
	})
}

// clockStepped adjusts what the callers are owed.
func (p *process) clockStepped(by time.Duration) {
	// The daemon takes no notice of steps back until they add up to a millisecond, and then absorbs them all.
	back := -by
	if by < 0 {
		back += p.smallSteps
		p.smallSteps = 0
		if back < time.Millisecond {
			p.smallSteps = back
		}
	}
	if by < 0 && p.layout.Bits(layout.Shard) > 0 {
		// Each shard's lanes learn of the step when they are next used, and take their clients to have gone on until then.
		back += lease.LaneReach(p.host.reservation())
	}
	p.absorbedBy = max(p.absorbedBy, p.host.mono()) + 2*back
	if by >= 0 {
		clear(p.covered)
		p.host.trouble(0)
	}
	p.node.Issuer.NewCursor() // which reads the clock
}

// lead returns the most by which the daemon's time may be ahead of the wall clock.
func (p *process) lead() time.Duration {
	if left := p.absorbedBy - p.host.mono() + time.Microsecond; left > 0 {
		return left/2 + time.Microsecond
	}
	return 0
}

// takeIDs makes one request and holds the answer against the promises.
func (p *process) takeIDs(c *connection, request ids.Request) protocol.Status {
	start, began, beganMono, beganLead := p.now, p.host.wall(), p.host.mono(), p.lead()
	request.Spent = maxWait // The callers here never wait.
	runs, _, refusal := p.node.Issuer.Take(nil, &c.cursor, request)
	if refusal != nil && p.now != start {
		return p.takeIDs(c, request) // Take would have tried again too, since the span has changed under it
	}
	if p.dead {
		return protocol.Busy
	}
	wall := p.host.wall()
	if refusal != nil {
		p.checkRefusal(request, refusal)
		return refusal.Status
	}
	p.lastStatus = protocol.OK
	if beganMono >= p.servesUntil {
		p.fail(failsClosed, "%s issued IDs %v after its last confirmed reservation had elapsed", p.name, beganMono-p.servesUntil)
	}
	oldest := min(p.layout.TickAt(began), p.layout.TickAt(wall)) - int64(p.maxAge/p.layout.Tick)
	newest := max(p.layout.TickAt(began.Add(beganLead)), p.layout.TickAt(wall.Add(p.lead())))
	last := c.last
	if request.HasShard {
		last = c.shards[request.Shard]
	}
	var count uint32
	for _, run := range runs {
		if last = max(last, request.After); run.First <= last {
			p.fail(ordered, "%s issued %d, which is not above %d", p.name, run.First, last)
		}
		if last, count = run.Last(), count+run.Length; last>>63 != 0 {
			p.fail(positive, "%s issued %d", p.name, last)
		}
		if tick := p.tickOf(last); tick < oldest || tick > newest {
			p.fail(fresh, "%s issued an ID of tick %d, outside %d to %d", p.name, tick, oldest, newest)
		}
		p.record(run)
	}
	if count == 0 || count > request.Count || request.HasShard && p.layout.Value(last, layout.Shard) != request.Shard {
		p.fail(failsClosed, "%s answered %+v with %v", p.name, request, runs)
	}
	if request.HasShard {
		c.shards[request.Shard] = last
	} else {
		c.last = last
	}
	p.highest, p.latestID = max(p.highest, last), last
	p.occupy(runs[0].First, last)
	p.cover(last)
	if p.trace != nil {
		p.logf(p.name, "%d IDs of number %d, ticks %d to %d", count, p.numberOf(last), p.tickOf(runs[0].First), p.tickOf(last))
	}
	return protocol.OK
}

// cover notes that a daemon in good health owes three quarters of its TTL from now on, 45 s by default, or nearly all of a long reservation.
// A young claim owes less, and nothing before its first renewal.
// The debt ends with a forward step of its clock, a rollback, or another's claim on the number.
func (p *process) cover(id uint64) {
	number, ttl, fence := p.numberOf(id), p.host.ttl, p.consul.fence().Max(p.node.Guard.Standing().Fence)
	g := p.limits.granted[number]
	if p.now < max(p.host.calmSince(), p.distrustedAt)+ttl/5 || g.holder != p || p.tickOf(id) < fence.For(number) {
		return
	}
	asked, _ := lease.AskedTerms(p.layout, p.host.choices, ttl, p.host.reservation())
	reach := min(asked.Min(p.consul.fleet.Terms()).For(number), 25*(p.host.wall().Sub(g.since)-time.Second))
	p.covered[number] = max(p.covered[number], p.now+reach-max(reach-ttl, 0)/100-ttl/4)
}

func (p *process) checkRefusal(request ids.Request, refusal *ids.Refusal) {
	if refusal.Status != p.lastStatus {
		p.reached["IDs refused with "+refusal.Status.String()]++
		p.logf(p.name, "%v: %s", refusal.Status, refusal.Reason)
	}
	if refusal.Status != protocol.Busy && refusal.Status != protocol.NotFound {
		p.lastStatus = refusal.Status
	}
	sharded, due := lease.LeasesShards(p.layout), true
	switch refusal.Status {
	case protocol.NoLease:
		for number, until := range p.covered {
			due = due && (p.now >= until || p.stopping || sharded && (!request.HasShard || number != request.Shard))
		}
	case protocol.Clock:
		due = p.lead() > p.tolerance || p.tickOf(request.After) > p.layout.TickAt(p.host.wall()) || p.clocksMayDisagree()
	case protocol.Exhausted:
		due = !origin.Add(p.now + p.fastest).Before(p.layout.End())
	case protocol.NotFound:
		due = sharded && !p.node.Leases.Allowed().Has(request.Shard)
	case protocol.Busy:
	default:
		p.fail(failsClosed, "%s refused IDs with %v: %s", p.name, refusal.Status, refusal.Reason)
	}
	if !due {
		p.fail(available, "%s refused IDs without need: %v: %s", p.name, refusal.Status, refusal.Reason)
	}
}
