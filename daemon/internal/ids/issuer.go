// Package ids issues time-ordered IDs: it joins the clock, the lease and the rings.
package ids

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/ids/ring"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// maxSources bounds the rings of a layout in which any host serves any shard; further shards share them.
const maxSources = 8192

// Config holds an Issuer's settings.
type Config struct {
	Workers int
	MaxAge  time.Duration
	MaxWait time.Duration
	Spread  bool
	Seed    uint64
}

// spread returns how widely quiet ticks may start. Where no request may wait for the next tick, a high start would
// turn callers away from a daemon that is nearly idle.
func (c Config) spread(tick time.Duration) ring.Spread {
	switch {
	case !c.Spread:
		return ring.NoSpread
	case c.MaxWait < tick:
		return ring.LowerHalf
	}
	return ring.WholeCounter
}

// Leases is what an Issuer needs of a *lease.Board.
type Leases interface {
	Machine() *lease.Grant
	Shard(shard uint64) *lease.Grant
	Allowed() lease.Numbers
	Held() []uint64
	Holder(shard uint64) (string, bool)
	Explain(grant *lease.Grant, now clock.Instant) (why lease.Unavailable, soon bool)
}

// Issuer issues the IDs of one daemon. It is safe for concurrent use.
type Issuer struct {
	config    Config
	leases    Leases
	clock     *clock.Clock
	scheduler schedule.Scheduler
	layout    layout.Layout
	shape     *ring.Shape

	sharded      bool // whether the daemon leases shards, and not a machine number
	lastTick     int64
	shards       uint64 // 0 if the layout has none
	timeShift    int
	machineShift int
	shardShift   int

	highest     atomic.Uint64 // of all IDs issued
	connections atomic.Uint64
	laneTurns   atomic.Uint64
	only        *source // the one source of a layout without shards
	mu          sync.RWMutex
	sources     map[uint64]*source
}

// A source is the rings and the lanes of one machine number or shard, and the queue of those who wait for the rings.
type source struct {
	rings   *ring.Set
	lanes   *lanes.Book
	grant   *lease.Grant
	highest atomic.Uint64 // kept only for shards
	queue
}

// New returns an issuer for the spans that leases publishes.
func New(leases Leases, l layout.Layout, clock *clock.Clock, scheduler schedule.Scheduler, config Config) *Issuer {
	i := &Issuer{
		config: config, leases: leases, clock: clock, scheduler: scheduler, layout: l, sharded: lease.LeasesShards(l),
		shape:    ring.NewShape(l, config.Workers, config.MaxAge, config.spread(l.Tick), config.Seed),
		lastTick: l.LastTick(), timeShift: l.Shift(layout.Time), machineShift: l.Shift(layout.Machine), shardShift: l.Shift(layout.Shard),
		sources: map[uint64]*source{},
	}
	if l.Bits(layout.Shard) > 0 {
		i.shards = l.Size(layout.Shard)
	} else {
		i.only = i.newSource(leases.Machine())
	}
	return i
}

func (i *Issuer) newSource(grant *lease.Grant) *source {
	return &source{rings: i.shape.NewSet(), lanes: lanes.New(i.layout, i.shape.Region, i.clock, grant), grant: grant, queue: newQueue()}
}

// Cursor keeps one connection's IDs rising. It is for one goroutine at a time.
type Cursor struct {
	turn uint64
	last uint64
}

// NewCursor deals a connection to the next worker, and starts it above all that has been issued, by the rings or from a lane.
func (i *Issuer) NewCursor() Cursor {
	cursor := Cursor{turn: i.connections.Add(1) - 1, last: i.highest.Load()}
	if i.only != nil { // Shards are ordered each by itself.
		cursor.last = max(cursor.last, i.only.lanes.Highest())
	}
	return cursor
}

// Request asks for at least one and at most Count IDs.
type Request struct {
	Count    uint32
	After    uint64
	Shard    uint64
	HasShard bool
	Spent    time.Duration // how much of MaxWait has gone on earlier parts of the same call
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

// route finds the source for a request, and fills in its shard.
func (i *Issuer) route(cursor *Cursor, request *Request) (*source, *Refusal) {
	switch {
	case i.only != nil && request.HasShard:
		return nil, refuse(protocol.Unsupported, "the layout %s has no shard field; ask without a shard, or use a layout such as instagram", i.layout)
	case i.only != nil:
		return i.only, nil
	case request.Shard >= i.shards:
		return nil, refuse(protocol.BadRequest, "shard %d does not fit the layout, which has the shards 0 to %d", request.Shard, i.shards-1)
	case !i.sharded:
		return i.source(request.Shard%maxSources, i.leases.Machine()), nil
	}
	if !request.HasShard {
		if held := i.leases.Held(); len(held) > 0 {
			request.Shard = held[cursor.turn%uint64(len(held))]
		}
		if wanted := i.leases.Allowed(); wanted.Len() == 0 {
			return nil, refuse(protocol.NoLease, "this host has no shards; list them in --shards and reload")
		} else if i.leases.Shard(request.Shard) == nil {
			request.Shard = wanted.At(0)
		}
	}
	if grant := i.leases.Shard(request.Shard); grant != nil {
		return i.source(request.Shard, grant), nil
	}
	if host, ok := i.leases.Holder(request.Shard); ok {
		return nil, refuse(protocol.NotFound, "shard %d is not in this host's --shards; ask its holder, %q", request.Shard, host)
	}
	return nil, refuse(protocol.NotFound, "shard %d is not in this host's --shards, and no other held it at the last renewal; add it to a host and reload", request.Shard)
}

func (i *Issuer) source(key uint64, grant *lease.Grant) *source {
	i.mu.RLock()
	source := i.sources[key]
	i.mu.RUnlock()
	if source != nil {
		return source
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.sources[key] == nil {
		i.sources[key] = i.newSource(grant)
	}
	return i.sources[key]
}

// try takes up to count IDs for the request from source.
func (i *Issuer) try(dst []protocol.Run, source *source, cursor *Cursor, request Request, count uint32) ([]protocol.Run, *Refusal) {
	take := ring.Request{
		Count:  count,
		Burst:  request.Count > ring.SmallCount,
		Worker: int(cursor.turn % uint64(i.config.Workers)),
		After:  max(request.After, cursor.last),
	}
	if request.HasShard {
		take.After = max(request.After, source.highest.Load()) // This orders a shard for all connections, so that none needs a cursor for each shard.
	}
	for {
		span, now := source.grant.Span(), source.lanes.Now()
		tick := i.layout.TickAt(now.Time)
		if refusal := i.check(source.grant, span, now, tick); refusal != nil {
			return dst, refusal
		}
		if afterTick := request.After >> i.timeShift; afterTick > uint64(tick) {
			return dst, i.tooEarly(request.After, now)
		}
		take.Fixed = request.Shard << i.shardShift
		if !i.sharded {
			take.Fixed |= span.Number << i.machineShift
		}
		//safeguard:rings-avoid-lanes
		take.Lanes = source.lanes.SetAside() // after the clock was read; see Book.reserve
		runs := source.rings.Take(dst, take, span.Floor, tick)
		if len(runs) == len(dst) {
			return dst, atCapacity
		}
		last := runs[len(runs)-1].Last()
		if !source.grant.Confirm(span, int64(last>>i.timeShift)) {
			continue // The span was renewed or revoked meanwhile, so these IDs are dropped.
		}
		raise(&i.highest, last)
		if i.only == nil {
			raise(&source.highest, last)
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
