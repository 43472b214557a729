package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
)

// consul is the servers' side of the store: its data, its sessions' timers and its watches.
type consul struct {
	*world
	table     *store.Table
	fleet     fleet.Record // as stored
	sessions  map[string]*session
	watches   []watch
	snapshots []*store.Table
	topIndex  uint64 // the highest before a rollback
	maxOps    int
	calls     map[string]int // by kind

	downUntil     time.Duration // there is no quorum
	deposedUntil  time.Duration // a former leader answers renewals
	troubledUntil time.Duration
}

type session struct {
	ttl, expiry time.Duration
}

type watch struct {
	host  *host
	key   string
	index uint64
	wake  func(time.Duration)
	until time.Duration
}

func newConsul(w *world) *consul {
	return &consul{world: w, table: store.NewTable(), sessions: map[string]*session{}, maxOps: 32, calls: map[string]int{}}
}

// foundInFormat1 stores the fleet record as the first release does.
func (c *consul) foundInFormat1() {
	l := c.layout
	value := fmt.Appendf(nil, `{"format":1,"identity":"first","layout":%q,"tick_ms":%d,"epoch_ms":%d,"longest_ttl_ms":%d,"fence":0,"blocked":false,"writes":1}`,
		l.String(), l.Tick.Milliseconds(), l.Epoch.UnixMilli(), c.ttl.Milliseconds())
	must(c.table.Commit(store.Op{Verb: store.Put, Key: fleet.Key, Value: value}))
	c.fleet = decoded[fleet.Record](value)
}

// decoded reads a stored value without the daemon's own decoder. A missing one is zero.
func decoded[T any](value []byte) (record T) {
	if value != nil {
		if err := json.Unmarshal(value, &record); err != nil {
			panic(err)
		}
	}
	return record
}

func (c *consul) commit(p *process, on basis, ops []store.Op) (store.Receipt, error) {
	before := make([]store.Entry, len(ops))
	for i, op := range ops {
		before[i] = c.table.Entries[op.Key]
	}
	blind := c.limits.blind(on, ops)
	receipt, err := c.table.Commit(ops...)
	if err != nil {
		return store.Receipt{}, err
	}
	if receipt.Index <= c.topIndex {
		c.reached["index repeats"]++
	}
	for i, op := range ops {
		if op.Verb == store.Check {
			continue
		}
		if c.trace != nil {
			c.logf("consul", "#%d %s wrote %s %s", receipt.Index, p.name, op.Key, op.Value)
		}
		if old := before[i]; bytes.Equal(old.Value, op.Value) && old.Session == c.table.Entries[op.Key].Session {
			c.table.Entries[op.Key] = old // identical content does not move the index
		}
		c.written(p, on, op, blind)
	}
	c.notify(false)
	return receipt, nil
}

// written tells the checks of a write that has landed.
func (c *consul) written(p *process, on basis, op store.Op, blind limit) {
	if number, ok := fleet.NumberOf(op.Key); ok {
		c.limits.leaseWritten(p, number, op, blind)
		return
	}
	if op.Key == counter.ChangesKey {
		return
	}
	if op.Key != fleet.Key && c.tenants != nil {
		c.tenants.written(op.Key, op.Value)
		return
	}
	if op.Key != fleet.Key {
		c.limits.counterWritten(p, c.counterAt(op.Key), blind)
		return
	}
	old := c.fleet
	c.fleet = decoded[fleet.Record](op.Value)
	if old.Format == fleet.Format1 && c.fleet.Format == fleet.Format2 {
		c.note(p.name, "upgrade to format 2")
	}
	if c.fleet.LongestTTL() < old.LongestTTL() || c.fleet.LongestLease(1) < old.LongestLease(1) {
		c.note(p.name, "longest TTL lowered")
		c.limits.ttlLowered(p, on)
	}
	switch {
	case c.fleet.Fence != old.Fence && c.fleet.NeedsRecovery:
		c.note(p.name, "fence")
		if c.limits.rollbacks == 0 {
			c.fail(noFalseFence, "%s raised a fence, though the store never went back", p.name)
		}
		c.limits.fenced(on, c.fleet)
	case old.NeedsRecovery && !c.fleet.NeedsRecovery:
		c.note(p.name, "recover")
	}
}

// notify wakes the watches whose key has passed their index. One with too high an index sleeps on.
func (c *consul) notify(all bool) {
	c.watches = slices.DeleteFunc(c.watches, func(w watch) bool {
		if w.until <= c.now {
			return true
		}
		if c.now < w.host.cutUntil || !all && c.table.Entries[w.key].Index <= w.index {
			return false
		}
		if all {
			c.note(w.host.name, "watch woken by a restore")
		}
		w.wake(c.latency())
		return true
	})
}

func (c *consul) latency() time.Duration {
	return c.between(100*time.Microsecond, 1500*time.Microsecond)
}

func (c *consul) open(ttl time.Duration) string {
	id := fmt.Sprintf("s%d", len(c.sessions)+1)
	c.table.Index++
	c.table.Sessions[id], c.sessions[id] = true, &session{ttl: ttl}
	c.prolong(id)
	c.expireWhenDue(id)
	return id
}

// prolong restarts a session's timer. One TTL is promised, and two are usual.
func (c *consul) prolong(id string) {
	s := c.sessions[id]
	s.expiry = max(c.now, c.downUntil) + c.between(s.ttl, 2*s.ttl)
}

func (c *consul) expireWhenDue(id string) {
	c.after(c.sessions[id].expiry-c.now, func() {
		switch {
		case !c.table.Sessions[id]:
		case c.now < c.sessions[id].expiry:
			c.expireWhenDue(id)
		default:
			c.note(id, "session expires")
			c.end(id)
		}
	})
}

func (c *consul) renew(id string) error {
	switch alive := c.table.Sessions[id]; {
	case c.now < c.deposedUntil && !alive:
		c.note(id, "dead session confirmed")
	case c.now < c.deposedUntil: // the true leader does not hear of it
	case alive:
		c.prolong(id)
	default:
		return store.ErrGone
	}
	return nil
}

func (c *consul) end(id string) {
	c.table.EndSession(id)
	c.notify(false)
}

func (c *consul) liveSessions() []string { return slices.Sorted(maps.Keys(c.table.Sessions)) }

func (c *consul) trouble(d time.Duration) { c.troubledUntil = max(c.troubledUntil, c.now+d+aftermath) }

// loseQuorum stops the store for d. The next leader restarts every timer.
func (c *consul) loseQuorum(d time.Duration) {
	c.logf("consul", "no quorum for %v", d)
	c.downUntil = max(c.downUntil, c.now+d)
	c.trouble(d)
	for _, id := range c.liveSessions() {
		c.prolong(id)
	}
}

func (c *consul) depose(d time.Duration) {
	c.deposedUntil = max(c.deposedUntil, c.now+d)
	c.trouble(d)
}

func (c *consul) snapshot() *store.Table {
	c.logf("consul", "snapshot at #%d", c.table.Index)
	c.snapshots = append(c.snapshots, c.table.Clone())
	return c.snapshots[len(c.snapshots)-1]
}

// restore takes values, locks and sessions back to a snapshot, and the index too, so that later ones repeat.
func (c *consul) restore(snapshot *store.Table) {
	c.logf("consul", "back from #%d to #%d", c.table.Index, snapshot.Index)
	old := c.table
	c.topIndex = max(c.topIndex, old.Index)
	c.table = snapshot.Clone()
	c.fleet = decoded[fleet.Record](c.table.Entries[fleet.Key].Value)
	c.limits.wentBack(old, c.table)
	for _, id := range c.liveSessions() {
		if c.prolong(id); !old.Sessions[id] {
			c.note(id, "session brought back")
			c.expireWhenDue(id)
		}
	}
	for _, h := range c.hosts {
		if h.process != nil {
			clear(h.process.covered)
		}
	}
	c.troubledUntil = max(c.troubledUntil, c.now)
	c.notify(true)
}

func (c *consul) wipe() { c.restore(store.NewTable()) }
