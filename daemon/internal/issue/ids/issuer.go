// Package ids issues time-ordered IDs: it joins the clock, the lease and the rings.
package ids

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/lease"
	"example.com/idgen/daemon/internal/issue/ring"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// maxLanes bounds the rings of a layout in which any host serves any shard; further shards share them.
const maxLanes = 8192

// Config holds an Issuer's settings.
type Config struct {
	Workers int
	MaxAge  time.Duration
	MaxWait time.Duration
	Spread  bool
	Seed    uint64
}

// Issuer issues the IDs of one daemon. It is safe for concurrent use.
type Issuer struct {
	config Config
	keeper *lease.Keeper
	clock  *clock.Clock
	layout layout.Layout
	shape  *ring.Shape

	lastTick     int64
	shards       uint64 // 0 if the layout has none
	timeShift    int
	machineShift int
	shardShift   int

	highest     atomic.Uint64 // of all IDs issued
	connections atomic.Uint64
	only        *lane // of a layout without shards
	mu          sync.RWMutex
	lanes       map[uint64]*lane
}

// A lane is the rings of one machine number or shard, and the queue of those who wait for them.
type lane struct {
	rings   *ring.Set
	grant   *lease.Grant
	highest atomic.Uint64 // kept only for shards
	queue
}

// New returns an issuer for the spans that keeper publishes.
func New(keeper *lease.Keeper, config Config) *Issuer {
	l := keeper.Layout
	i := &Issuer{
		config: config, keeper: keeper, clock: keeper.Clock, layout: l,
		shape:    ring.NewShape(l, config.Workers, config.MaxAge, config.Spread, config.Seed),
		lastTick: l.LastTick(), timeShift: l.Shift(layout.Time), machineShift: l.Shift(layout.Machine), shardShift: l.Shift(layout.Shard),
		lanes: map[uint64]*lane{},
	}
	if l.Bits(layout.Shard) > 0 {
		i.shards = l.Size(layout.Shard)
	} else {
		i.only = i.newLane(keeper.Machine())
	}
	return i
}

func (i *Issuer) newLane(grant *lease.Grant) *lane {
	return &lane{rings: i.shape.NewSet(), grant: grant, queue: newQueue()}
}

// Cursor keeps one connection's IDs rising. It is for one goroutine at a time.
type Cursor struct {
	turn uint64
	last uint64
}

// NewCursor deals a connection to the next worker, and starts it above all that has been issued.
func (i *Issuer) NewCursor() Cursor {
	return Cursor{turn: i.connections.Add(1) - 1, last: i.highest.Load()}
}

// Request asks for at least one and at most Count IDs.
type Request struct {
	Count    uint32
	After    uint64
	Shard    uint64
	HasShard bool
	Spent    time.Duration // of MaxWait, on earlier parts of the same call
}

// Refusal says why no ID can be issued now.
type Refusal struct {
	Status protocol.Status
	Reason string
	Until  time.Time     // when it should end by itself, if that is known
	retry  time.Duration // when to try again; 0 if not within this request
}

// Err returns the refusal as the caller gets it.
func (r *Refusal) Err() error { return &protocol.Error{Status: r.Status, Message: r.Reason} }

var atCapacity = &Refusal{
	Status: protocol.Busy,
	Reason: "this host is issuing all the IDs that its layout allows; try again, ask for fewer, or spread the load over more hosts",
}

func refuse(status protocol.Status, format string, args ...any) *Refusal {
	return &Refusal{Status: status, Reason: fmt.Sprintf(format, args...)}
}

// Try appends IDs to dst if there are any right now. It never waits.
func (i *Issuer) Try(dst []protocol.Run, cursor *Cursor, request Request) ([]protocol.Run, *Refusal) {
	lane, refusal := i.route(cursor, &request)
	if refusal != nil {
		return dst, refusal
	}
	return i.try(dst, lane, cursor, request, request.Count)
}

// route finds the lane for a request, and fills in its shard.
func (i *Issuer) route(cursor *Cursor, request *Request) (*lane, *Refusal) {
	switch {
	case i.only != nil && request.HasShard:
		return nil, refuse(protocol.Unsupported, "the layout %s has no shard field; ask without a shard, or use a layout such as instagram", i.layout)
	case i.only != nil:
		return i.only, nil
	case request.Shard >= i.shards:
		return nil, refuse(protocol.BadRequest, "shard %d does not fit the layout, which has the shards 0 to %d", request.Shard, i.shards-1)
	case !i.keeper.Sharded():
		return i.lane(request.Shard%maxLanes, i.keeper.Machine()), nil
	}
	if !request.HasShard {
		if held := i.keeper.Held(); len(held) > 0 {
			request.Shard = held[cursor.turn%uint64(len(held))]
		}
		if wanted := i.keeper.Shards(); wanted.Len() == 0 {
			return nil, refuse(protocol.NoLease, "this host has no shards; list them in --shards and reload")
		} else if i.keeper.Shard(request.Shard) == nil {
			request.Shard = wanted.At(0)
		}
	}
	if grant := i.keeper.Shard(request.Shard); grant != nil {
		return i.lane(request.Shard, grant), nil
	}
	if host, ok := i.keeper.Holder(request.Shard); ok {
		return nil, refuse(protocol.NotFound, "shard %d is not in this host's --shards; ask its holder, %q", request.Shard, host)
	}
	return nil, refuse(protocol.NotFound, "shard %d is not in this host's --shards, and no other held it at the last renewal; add it to a host and reload", request.Shard)
}

func (i *Issuer) lane(key uint64, grant *lease.Grant) *lane {
	i.mu.RLock()
	lane := i.lanes[key]
	i.mu.RUnlock()
	if lane != nil {
		return lane
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.lanes[key] == nil {
		i.lanes[key] = i.newLane(grant)
	}
	return i.lanes[key]
}

// try takes up to count IDs for the request from lane.
func (i *Issuer) try(dst []protocol.Run, lane *lane, cursor *Cursor, request Request, count uint32) ([]protocol.Run, *Refusal) {
	take := ring.Request{
		Count:  count,
		Burst:  request.Count > ring.SmallCount,
		Worker: int(cursor.turn % uint64(i.config.Workers)),
		After:  max(request.After, cursor.last),
	}
	if request.HasShard {
		take.After = max(request.After, lane.highest.Load()) // in order for all connections, at no memory for each
	}
	for {
		span, now := lane.grant.Span(), i.clock.Now()
		tick := i.layout.TickAt(now.Time)
		if refusal := i.check(lane.grant, span, now, tick); refusal != nil {
			return dst, refusal
		}
		if afterTick := request.After >> i.timeShift; afterTick > uint64(tick) {
			return dst, i.tooEarly(request.After, now)
		}
		if take.Fixed = request.Shard << i.shardShift; !i.keeper.Sharded() {
			take.Fixed |= span.Number << i.machineShift
		}
		runs := lane.rings.Take(dst, take, span, tick)
		if len(runs) == len(dst) {
			return dst, atCapacity
		}
		last := runs[len(runs)-1].Last()
		if !lane.grant.Confirm(span, int64(last>>i.timeShift)) {
			continue // renewed or revoked meanwhile; these IDs are dropped
		}
		raise(&i.highest, last)
		if i.only == nil {
			raise(&lane.highest, last)
		}
		if !request.HasShard {
			cursor.last = last
		}
		return runs, nil
	}
}

func raise(highest *atomic.Uint64, id uint64) {
	for old := highest.Load(); old < id && !highest.CompareAndSwap(old, id); {
		old = highest.Load()
	}
}
