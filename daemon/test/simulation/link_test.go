package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

// aftermath is how long a fault of the store can outlast its end: a call's time limit, and the pause before the next.
const aftermath = 7 * time.Second

var errUnknown = errors.New("no usable answer from the store")

// link is one process's store.Store: the network between it and Consul.
type link struct{ *process }

// A fate is what the network and the servers do with one call.
type fate struct {
	lands    bool
	landing  time.Duration // after sending
	answered bool
	mishap   error         // what the caller is told if it is not answered, other than that the outcome is unknown
	ending   time.Duration // when the caller goes on, with the answer or an error
}

func (l link) fate(kind string) fate {
	c, limit := l.consul, min(max(l.host.ttl/6, 2*time.Second), 5*time.Second)
	writes := kind == "commit" || kind == "let go"
	out, failure := c.latency(), oneOf(l.rand, c.latency(), limit, limit)
	late := func(landing time.Duration) fate {
		l.host.trouble(landing)
		if kind == "commit" {
			l.note(l.name, "commit delayed past its error")
		}
		return fate{lands: true, landing: landing, ending: failure}
	}
	switch {
	case kind == "commit" && l.now < l.host.retriedUntil:
		return l.retriedByProxy()
	case l.now < l.host.cutUntil, kind == "commit" && l.now < l.host.readOnlyUntil:
		return fate{ending: failure}
	case l.now < l.host.deniedUntil:
		return fate{ending: out, mishap: store.ErrDenied}
	case l.now < c.downUntil:
		if writes && l.chance(0.5) {
			return late(max(c.downUntil-l.now, failure) + l.upTo(time.Second))
		}
		return fate{ending: failure}
	case l.now >= l.host.flakyUntil || l.chance(0.6):
		return fate{lands: true, landing: out, answered: true, ending: out + c.latency()}
	}
	switch l.rand.IntN(5) {
	case 0:
		l.note(l.name, "request lost")
		return fate{ending: failure}
	case 1:
		l.note(l.name, "reply to "+kind+" lost")
		return fate{lands: true, landing: out, ending: max(failure, out)}
	case 2:
		if writes {
			return late(failure + l.upTo(2*l.host.ttl))
		}
	case 3:
		if kind == "commit" {
			return l.retriedByProxy()
		}
	}
	l.note(l.name, "slow call")
	out = l.upTo(limit / 2)
	return fate{lands: true, landing: out, answered: true, ending: out + l.upTo(limit/2)}
}

// retriedByProxy is the fate of a commit that lands, and is then sent again and refused.
func (l link) retriedByProxy() fate {
	l.note(l.name, "conflict reported for a write that landed")
	out := l.consul.latency()
	return fate{lands: true, landing: out, mishap: store.ErrConflict, ending: out + l.consul.latency()}
}

// approach lets a trap spring just before a call, and then holds the running task up if it has to.
func (l link) approach(kind string) {
	if l.reach("before", kind); l.dead || l.now < l.pausedUntil {
		l.running.wakeAfter(0)
		l.running.park()
	}
}

func call[T any](ctx context.Context, l link, kind string, apply func() (T, error)) (T, error) {
	l.approach(kind)
	return send(ctx, l, kind, apply)
}

// send parks the running task while apply travels to the servers and its outcome back.
func send[T any](ctx context.Context, l link, kind string, apply func() (T, error)) (T, error) {
	var none, result T
	t, err := l.running, errUnknown
	if ctx.Err() != nil {
		return none, ctx.Err()
	}
	l.consul.calls[kind]++
	f, turn := l.fate(kind), t.turn
	if f.lands {
		l.world.after(f.landing, func() {
			if result, err = apply(); kind == "commit" && err == nil && t.turn != turn {
				l.note(l.name, "commit lands late")
			}
		})
	}
	l.reach("during", kind)
	schedule.Sleep(ctx, l.process, f.ending)
	switch {
	case ctx.Err() != nil:
		result, err = none, ctx.Err()
	case !f.answered:
		l.logf(l.name, "%s: no true answer", kind)
		return none, cmp.Or(f.mishap, errUnknown)
	case err != nil:
		l.logf(l.name, "%s: %v", kind, err)
	}
	return result, err
}

func (l link) MaxOps() int { return l.consul.maxOps }

func (l link) checkSize(ops int) {
	if ops > l.MaxOps() {
		panic(fmt.Sprintf("%d operations in one transaction", ops))
	}
}

func (l link) Read(ctx context.Context, keys ...string) ([]store.Entry, error) {
	l.checkSize(len(keys))
	var stored fleet.Record
	var pulse uint64
	l.running.basis.knew = l.knows
	entries, err := call(ctx, l, "read", func() ([]store.Entry, error) {
		stored, pulse = l.consul.fleet, l.consul.pulse.Count
		return l.consul.table.Read(keys...), nil
	})
	if err == nil && slices.Contains(keys, restore.PulseKey) {
		l.host.runFolder.duty.contactAt = l.now
		l.knows.see(stored, pulse)
	}
	return entries, err
}

func (l link) List(ctx context.Context, folder string) ([]store.Entry, error) {
	return call(ctx, l, "list", func() ([]store.Entry, error) { return l.consul.table.List(folder), nil })
}

func (l link) Commit(ctx context.Context, ops ...store.Op) (uint64, error) {
	l.checkSize(len(ops))
	c, on, sent, holding := l.consul, l.running.basis, l.clock.Now(), ""
	on.sentAt, on.clock = l.now, sent.Time
	l.approach("commit")
	if slices.ContainsFunc(ops, func(op store.Op) bool { return op.Verb == store.Hold }) {
		if _, alive := c.holders[l.holder]; !alive {
			l.holder = c.open(l.host.ttl)
		}
		holding = l.holder
	}
	var stored fleet.Record
	var pulse uint64
	index, err := send(ctx, l, "commit", func() (uint64, error) {
		defer func() { stored, pulse = c.fleet, c.pulse.Count }()
		return c.commit(l.process, holding, on, ops)
	})
	if err != nil {
		return 0, err
	}
	l.knows.see(stored, pulse)
	for _, op := range ops {
		if op.Verb != store.Check {
			l.learn(on, op, sent.Mono)
		}
	}
	return index, nil
}

func (l link) Wait(ctx context.Context, key string, index uint64, limit time.Duration) error {
	c, changed := l.consul, schedule.NewSignal()
	c.calls["watch"]++
	if l.now >= l.host.cutUntil && l.now >= c.downUntil {
		c.watches = append(c.watches, watch{l.host, key, index, func(delay time.Duration) { l.after(delay, changed.Raise) }, l.now + limit})
		if c.table.Entries[key].Index > index {
			c.notify(false)
		}
	}
	l.process.Wait(ctx, limit, changed)
	return ctx.Err()
}

func (l link) LetGo(ctx context.Context) error {
	if l.holder != "" {
		l.oldHolders, l.holder = append(l.oldHolders, l.holder), ""
	}
	ending := l.oldHolders
	if len(ending) == 0 {
		return nil
	}
	_, err := call(ctx, l, "let go", func() (any, error) {
		for _, name := range ending {
			l.consul.end(name)
		}
		return nil, nil
	})
	if err == nil {
		l.oldHolders = nil
	}
	return err
}
