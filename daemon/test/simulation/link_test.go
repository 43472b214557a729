package simulation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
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
	ending   time.Duration // when the caller goes on, with the answer or an error
}

func (l link) fate(kind string) fate {
	c, limit := l.consul, min(max(l.host.ttl/6, 2*time.Second), 5*time.Second)
	writes := kind == "commit" || kind == "open" || kind == "end"
	out, failure := c.latency(), oneOf(l.rand, c.latency(), limit, limit)
	late := func(landing time.Duration) fate {
		l.host.trouble(landing)
		if kind == "commit" {
			l.note(l.name, "commit delayed past its error")
		}
		return fate{lands: true, landing: landing, ending: failure}
	}
	switch {
	case l.now < l.host.cutUntil, kind == "commit" && l.now < l.host.readOnlyUntil:
		return fate{ending: failure}
	case l.now < c.downUntil && (kind != "renew" || l.now >= c.deposedUntil):
		if writes && l.chance(0.5) {
			return late(max(c.downUntil-l.now, failure) + l.upTo(time.Second))
		}
		return fate{ending: failure}
	case l.now >= l.host.flakyUntil || l.chance(0.6):
		return fate{true, out, true, out + c.latency()}
	}
	switch l.rand.IntN(4) {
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
	}
	l.note(l.name, "slow call")
	out = l.upTo(limit / 2)
	return fate{true, out, true, out + l.upTo(limit/2)}
}

// call parks the running task while apply travels to the servers and its outcome back.
func call[T any](ctx context.Context, l link, kind string, apply func() (T, error)) (T, error) {
	var none, result T
	t, err := l.running, errUnknown
	if l.reach("before", kind); l.dead || l.now < l.pausedUntil {
		t.wakeAfter(0)
		t.park()
	}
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
		l.logf(l.name, "%s: no answer", kind)
		return none, errUnknown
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
	t, on := l.running, basis{knew: l.knows}
	entries, err := call(ctx, l, "read", func() ([]store.Entry, error) {
		on.fleet, on.rollbacks = l.consul.fleet, l.limits.rollbacks
		return l.consul.table.Read(keys...), nil
	})
	if err == nil {
		l.knows.see(on.fleet)
		on.knew.see(on.fleet)
		if t.name == leaseTask && t.listedUnder == on.fleet.Fence {
			l.watch(append(t.listed, entries...))
		}
	}
	t.basis, t.listed, t.listedUnder = on, nil, on.fleet.Fence
	return entries, err
}

func (l link) List(ctx context.Context, folder string) ([]store.Entry, error) {
	t := l.running
	entries, err := call(ctx, l, "list", func() ([]store.Entry, error) { return l.consul.table.List(folder), nil })
	t.listed = entries
	return entries, err
}

func (l link) Commit(ctx context.Context, ops ...store.Op) (store.Receipt, error) {
	l.checkSize(len(ops))
	on, sent := l.running.basis, l.clock.Now()
	on.clock = sent.Time
	receipt, err := call(ctx, l, "commit", func() (store.Receipt, error) { return l.consul.commit(l.process, on, ops) })
	if err == nil && decoded[fleet.Record](receipt.FirstValue) == on.fleet {
		l.learn(on, ops[len(ops)-1], sent.Mono)
		for _, op := range ops {
			if slices.ContainsFunc(l.counters, func(c *tracked) bool { return c.key() == op.Key }) && op.Verb == store.Put {
				l.learnCounter(op)
			}
		}
	}
	return receipt, err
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

func (l link) OpenSession(ctx context.Context, ttl time.Duration) (string, error) {
	return call(ctx, l, "open", func() (string, error) { return l.consul.open(ttl), nil })
}

func (l link) RenewSession(ctx context.Context, id string) error {
	_, err := call(ctx, l, "renew", func() (any, error) { return nil, l.consul.renew(id) })
	return err
}

func (l link) EndSession(ctx context.Context, id string) error {
	_, err := call(ctx, l, "end", func() (any, error) {
		l.consul.end(id)
		return nil, nil
	})
	return err
}
