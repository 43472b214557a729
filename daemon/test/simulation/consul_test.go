package simulation

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
)

// consul is the servers' side of the store: its data, the timers of its holders, and its watches.
type consul struct {
	*world
	table       *store.Table
	fleet       fleet.Record // as stored
	pulse       pulseRecord  // as stored
	everFounded bool
	holders     map[string]holder
	opened      int // how many holders there have been
	watches     []watch
	snapshots   []*snapshot
	topIndex    uint64 // the highest before a rollback
	maxOps      int
	calls       map[string]int // by kind

	downUntil     time.Duration // there is no quorum
	troubledUntil time.Duration
	beatAt        time.Duration // when the stored pulse was sent
	revivedAt     time.Duration // when the pulse last started again after a silence
}

// A holder stands for a session, which holds keys for one process.
type holder struct {
	ttl, expiry time.Duration
}

type snapshot struct {
	table           *store.Table
	holders         map[string]holder
	takenAt, beatAt time.Duration
	fastest         time.Duration // of all clocks' errors up to then
}

// pulseRecord is what the checks read of the stored pulse.
type pulseRecord struct {
	Count uint64 `json:"count"`
	Doubt struct {
		Fence fleet.Fence `json:"fence"`
	} `json:"doubt"`
}

func (r pulseRecord) doubted() bool { return r.Doubt.Fence != fleet.Fence{} }

type watch struct {
	host  *host
	key   string
	index uint64
	wake  func(time.Duration)
	until time.Duration
}

func newConsul(w *world) *consul {
	return &consul{world: w, table: store.NewTable(), holders: map[string]holder{}, maxOps: 31, calls: map[string]int{}}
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

func (c *consul) machine(number uint64) fleet.Machine {
	return decoded[fleet.Machine](c.table.Entries[fleet.MachineKey(number)].Value)
}

// fence returns the fence that new claims must respect.
func (c *consul) fence() fleet.Fence { return c.fleet.Fence().Max(c.pulse.Doubt.Fence) }

// interval is how often a daemon looks at the store. The manual derives the silence and the roll call from it.
func (c *consul) interval() time.Duration {
	return min(max(c.fleet.Terms().TTL/6, time.Second), 10*time.Second)
}

func (c *consul) silence() time.Duration  { return 3 * c.interval() }
func (c *consul) rollCall() time.Duration { return c.interval() * 3 / 2 }

// seemsSilent reports whether the stored pulse is too old for some host's clock.
func (c *consul) seemsSilent() bool { return c.now-c.beatAt+c.skew() >= c.silence() }

// commit applies ops for a process, whose holds go by the name holding.
func (c *consul) commit(p *process, holding string, on basis, ops []store.Op) (uint64, error) {
	if _, alive := c.holders[holding]; holding != "" && !alive {
		return 0, store.ErrConflict
	}
	first := c.table.Entries[ops[0].Over.Key].Value
	index, err := c.table.Commit(holding, ops...)
	if err != nil {
		return 0, err
	}
	if index <= c.topIndex {
		c.reached["index repeats"]++
	}
	c.written(p, on, index, ops)
	for _, op := range ops {
		if (op.Verb == store.Hold || op.Verb == store.Free) && op.Over.Holder != p.holder {
			c.end(op.Over.Holder) // Taking one key from a holder ends its other holds too.
		}
	}
	if holding != "" {
		c.prolong(holding)
	}
	c.notify(false)
	if !bytes.Equal(first, ops[0].Over.Value) {
		c.note(p.name, passedCheck)
		return 0, store.ErrWentBack
	}
	return index, nil
}

// written tells the checks of a commit that has landed.
func (c *consul) written(p *process, on basis, index uint64, ops []store.Op) {
	oldFleet, oldPulse := c.fleet, c.pulse
	for _, op := range ops {
		if op.Verb == store.Check {
			continue
		}
		key := op.Over.Key
		if c.trace != nil {
			c.logf("consul", "#%d %s wrote %s %s", index, p.name, key, op.Value)
		}
		switch number, isLease := fleet.NumberOf(key); {
		case isLease:
			c.limits.leaseWritten(p, on, number, op)
		case key == fleet.Key:
			c.fleet, c.everFounded = decoded[fleet.Record](op.Value), true
		case key == restore.PulseKey:
			if c.seemsSilent() {
				c.revivedAt = c.now
			}
			c.pulse, c.beatAt = decoded[pulseRecord](op.Value), on.sentAt
			c.limits.pulseWritten(p, on, oldFleet, oldPulse)
		case c.tenants != nil:
			c.tenants.written(key, op.Value)
		case c.counterAt(key) != nil:
			c.limits.counterWritten(p, on, c.counterAt(key))
		}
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

// open returns the name of a new holder.
func (c *consul) open(ttl time.Duration) string {
	c.opened++
	name := fmt.Sprint("s", c.opened)
	c.holders[name] = holder{ttl: ttl}
	c.prolong(name)
	c.expireWhenDue(name)
	return name
}

// prolong restarts a holder's timer. One TTL is promised, and two are usual.
func (c *consul) prolong(name string) {
	ttl := c.holders[name].ttl
	c.holders[name] = holder{ttl, max(c.now, c.downUntil) + c.between(ttl, 2*ttl)}
}

func (c *consul) expireWhenDue(name string) {
	c.after(c.holders[name].expiry-c.now, func() {
		switch h, alive := c.holders[name]; {
		case !alive:
		case c.now < h.expiry:
			c.expireWhenDue(name)
		default:
			c.note(name, "hold expires")
			c.end(name)
		}
	})
}

func (c *consul) end(name string) {
	if _, alive := c.holders[name]; alive {
		delete(c.holders, name)
		c.table.LetGo(name)
		c.notify(false)
	}
}

func (c *consul) liveHolders() []string { return slices.Sorted(maps.Keys(c.holders)) }

// loseQuorum stops the store for d. The next leader restarts every timer.
func (c *consul) loseQuorum(d time.Duration) {
	c.logf("consul", "no quorum for %v", d)
	c.downUntil = max(c.downUntil, c.now+d)
	c.troubledUntil = max(c.troubledUntil, c.downUntil+aftermath)
	for _, name := range c.liveHolders() {
		c.prolong(name)
	}
}

func (c *consul) snapshot() *snapshot {
	c.logf("consul", "snapshot at #%d", c.table.Index)
	s := &snapshot{c.table.Clone(), maps.Clone(c.holders), c.now, c.beatAt, c.fastest}
	c.snapshots = append(c.snapshots, s)
	return s
}

// restore takes values and holds back to a snapshot, and the index too, so that later ones repeat.
func (c *consul) restore(s *snapshot) {
	c.logf("consul", "back from #%d to #%d", c.table.Index, s.table.Index)
	old, oldHolders := c.table, c.holders
	c.topIndex = max(c.topIndex, old.Index)
	c.table, c.holders, c.beatAt = s.table.Clone(), maps.Clone(s.holders), s.beatAt
	c.fleet = decoded[fleet.Record](c.table.Entries[fleet.Key].Value)
	c.pulse = decoded[pulseRecord](c.table.Entries[restore.PulseKey].Value)
	c.limits.wentBack(old, s)
	for _, name := range c.liveHolders() {
		c.prolong(name)
		if _, wasAlive := oldHolders[name]; !wasAlive {
			c.note(name, "hold brought back")
			c.expireWhenDue(name)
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

func (c *consul) wipe() {
	const longAgo = -1000 * time.Hour
	c.restore(&snapshot{table: store.NewTable(), holders: map[string]holder{}, takenAt: longAgo, beatAt: longAgo})
}
