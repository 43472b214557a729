package simulation

import (
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// laneCases are what the seeds must reach, to show that lanes are put to the test.
var laneCases = []string{laneUsed, laneOutlives, laneBesideSuccessor, laneReturned}

const (
	laneUsed            = "lane used"
	laneOutlives        = "lane used after its daemon's end"
	laneBesideSuccessor = "lane used beside a later process of the same number"
	laneReturned        = "lane returned"
)

// A laneClient is a program on a host, which outlives the daemon's processes. It keeps a lane as docs/protocol.md says.
type laneClient struct {
	*host
	born time.Duration // on the monotonic clock, like due
	due  time.Duration
	skew time.Duration
	last uint64
	back time.Duration // how far it looks back

	connected *process // nil if it has no connection
	holder    lanes.Holder
	lane      protocol.Lane
	grantedBy *process
}

// startLaneClients starts two, which call in the same ticks as the callers of every process. The second has had a burst.
func (h *host) startLaneClients() {
	for _, back := range []time.Duration{0, 10 * time.Millisecond} {
		c := &laneClient{host: h, born: h.mono(), back: back}
		var next func()
		next = func() {
			h.after(h.untilNextCall(), func() {
				c.call()
				next()
			})
		}
		next()
	}
}

func (c *laneClient) call() {
	skew := c.wall().Sub(origin) - c.mono()
	if (skew-c.skew).Abs() > 10*time.Millisecond || c.chance(0.02) {
		c.giveUp()
		c.skew = skew
	}
	c.draw()
	if c.mono() >= c.due {
		c.ask()
	}
}

// daemon returns the process that would answer the client now, if any.
func (c *laneClient) daemon() *process {
	if p := c.process; p != nil && !p.stopping && c.now >= p.pausedUntil {
		return p
	}
	return nil
}

func (c *laneClient) ask() {
	p := c.daemon()
	if p == nil {
		return
	}
	if p != c.connected {
		c.connected, c.holder = p, lanes.Holder{}
	}
	ask := lanes.Ask{NowMS: uint64(c.wall().UnixMilli()), AgeMS: uint64((c.mono() - c.born).Milliseconds())}
	lane, err := p.node.Issuer.Lanes().Grant(&c.holder, ask)
	switch {
	case err != nil:
		c.connected, c.due = nil, c.mono()+time.Second
	case c.chance(0.9): // or else the reply is lost
		c.lane, c.grantedBy = lane, p
		c.due = c.mono() + time.Duration(lane.RenewMS)*time.Millisecond
		c.logf(p.name, "grants a lane of number %d up to tick %d", c.numberOf(lane.First), c.layout.TickAt(time.UnixMilli(int64(lane.EndMS))))
	}
}

func (c *laneClient) giveUp() {
	if p := c.daemon(); p != nil && p == c.connected {
		p.node.Issuer.Lanes().Return(&c.holder, c.last)
		c.reached[laneReturned]++
	}
	c.connected, c.lane, c.due = nil, protocol.Lane{}, 0
}

// draw uses up what the lane has now, and now and then has the host's daemon drain its rings in that very tick.
func (c *laneClient) draw() {
	by, earlier := c.grantedBy, c.last
	for {
		id, ok := c.lane.LookBack(uint64(c.wall().UnixMilli()), c.last, uint64(c.back.Milliseconds()))
		if !ok {
			break
		}
		if tick := c.tickOf(id); tick > c.layout.TickAt(c.wall()) || tick < c.layout.TickAt(c.wall().Add(-c.back)) || c.numberOf(id) != c.numberOf(c.lane.First) {
			c.fail(fresh, "a lane of %s gave %d, which is of another tick or number", by.name, id)
		}
		if id>>63 != 0 {
			c.fail(positive, "a lane of %s gave %d", by.name, id)
		}
		by.record(protocol.Run{First: id, Length: 1, Step: 1})
		if c.last = id; c.layout.Bits(layout.Shard) == 0 { // Shards are ordered each by itself.
			by.highest = max(by.highest, id)
		}
	}
	if c.last == earlier {
		return
	}
	c.reached[laneUsed]++
	if by.dead {
		c.reached[laneOutlives]++
	}
	p := c.daemon()
	if p == nil || p == by && c.chance(0.8) {
		return
	}
	if span := p.span(c.numberOf(c.last)); p != by && span != nil && span.Number == c.numberOf(c.last) && span.Floor <= c.tickOf(c.last) {
		c.reached[laneBesideSuccessor]++
	}
	request := ids.Request{Count: everything, Shard: c.layout.Value(c.last, layout.Shard), HasShard: c.layout.Bits(layout.Shard) > 0}
	p.after(0, func() { p.takeIDs(p.connection, request) })
}
