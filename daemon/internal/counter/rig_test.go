package counter_test

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// A rig is whole nodes with their loops, in simulated time, on a table with the limits of Consul and a round trip of 5 ms.
type rig struct {
	t     *testing.T
	hosts uint64

	mu      sync.Mutex
	table   *store.Table
	written chan struct{} // closed at the next commit
}

func inRig(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
		test(t, &rig{t: t, table: store.NewTable(), written: make(chan struct{})})
	})
}

func (r *rig) edit(change func(*store.Table)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(r.table)
}

func (r *rig) stored(kind *counter.Kind, name string) (found counter.Record) {
	r.edit(func(table *store.Table) {
		var err error
		found, err = kind.Decode(name, table.Entries[kind.Folder+name].Value)
		nodetest.Check(r.t, err)
	})
	return found
}

// A host is a daemon's state folder, resume record and link to the store, and the node that runs there.
type host struct {
	*rig
	*node.Node
	name    string
	number  uint64
	binding resume.Binding
	pages   [][]uint64
	booted  time.Time
	saved   memory.Snapshot

	ahead                   atomic.Int64 // of the wall clock, in nanoseconds
	cutOff, hung            atomic.Bool
	read, listed, committed atomic.Int64 // records of counters, keys of scopes, and transactions with counters
}

// startHost starts a node on a new host. The first founds the fleet.
func (r *rig) startHost(name string) *host {
	h := &host{rig: r, name: name, number: r.hosts, binding: resume.Binding{Boot: "boot", File: "file"}, booted: time.Now()}
	h.saved = memory.Snapshot{Member: name, Counters: map[string]memory.Counter{}}
	r.hosts++
	h.start()
	r.t.Cleanup(h.stop)
	_, err := h.Guard.Found(r.t.Context())
	nodetest.Check(r.t, err)
	time.Sleep(2 * time.Second)
	return h
}

func (h *host) start() {
	config := nodetest.Config(h.t, link{h})
	record, err := resume.Load(h, h.binding)
	nodetest.Check(h.t, err)
	config.Resume, config.Past.Memory, config.Numbers, config.Host = record, h.saved, lease.Of(h.number), h.name
	config.Clock = clock.New(func() (time.Time, time.Duration) {
		return time.Now().Round(0).Add(time.Duration(h.ahead.Load())), h.Uptime()
	}, time.Second)
	config.Save = func(update memory.Update) error {
		h.saved = update.Snapshot
		h.saved.Counters = maps.Collect(update.AllCounters)
		return nil
	}
	h.Node = node.New(config)
	h.Start(func(err error) { h.t.Error(err) })
}

func (h *host) stop() {
	if h.Node != nil {
		_ = h.Stop() // It fails if the host is cut off.
		h.Node = nil
	}
}

func (h *host) Existing() [][]uint64  { return h.pages }
func (h *host) Uptime() time.Duration { return time.Since(h.booted) }

func (h *host) Add() ([]uint64, error) {
	h.pages = append(h.pages, make([]uint64, 512))
	return h.pages[len(h.pages)-1], nil
}

// take waits for up to a second, as the daemon does by default.
func (h *host) take(kind *counter.Kind, name string, count uint64) (counter.Block, error) {
	block, waiter, err := h.Counters.Take(kind, name, count)
	if waiter == nil {
		return block, err
	}
	select {
	case <-waiter.Done():
	case <-time.After(time.Second):
	}
	return waiter.Result()
}

// next draws one value of a sequence or scope.
func (h *host) next(name string) uint64 {
	h.t.Helper()
	block, err := h.take(sequence.KindOf(name), name, 1)
	nodetest.Check(h.t, err)
	return sequence.Run(block).First
}

func (h *host) create(name string, settings protocol.SequenceSettings) {
	h.t.Helper()
	_, err := h.Counters.Create(h.t.Context(), sequence.Kind, name, sequence.Declared(settings))
	nodetest.Check(h.t, err)
}

func (h *host) createPool(name string, settings protocol.PoolSettings) {
	h.t.Helper()
	_, err := h.Counters.Create(h.t.Context(), keys.Kind, name, keys.Declared(settings))
	nodetest.Check(h.t, err)
}

func (h *host) advance(name string, value uint64) {
	h.t.Helper()
	update := h.Counters.Update
	if sequence.KindOf(name) == sequence.ScopeKind {
		update = h.Counters.UpdateScope
	}
	_, err := update(h.t.Context(), sequence.KindOf(name), name, sequence.Advance(name, value))
	nodetest.Check(h.t, err)
}

// update writes what change makes of each record, which is nil for a new counter.
func (h *host) update(counters []counter.Named, change func(counter.Record) counter.Record) {
	h.t.Helper()
	nodetest.Check(h.t, h.Counters.UpdateAll(h.t.Context(), "updating", counters, func(_ int, r counter.Record, _ restore.View) (counter.Record, error) {
		return change(r), nil
	}))
}

var scoped = protocol.SequenceSettings{Scoped: new(true)}

func hasStatus(err error, status protocol.Status) bool {
	refusal, ok := errors.AsType[*protocol.Error](err)
	return ok && refusal.Status == status
}

// link is a host's store.Store.
type link struct{ *host }

func (l link) call(ctx context.Context, do func(*store.Table)) error {
	if l.hung.Load() {
		clock.Sleep(ctx, 5*time.Second)
	}
	clock.Sleep(ctx, 5*time.Millisecond)
	if l.cutOff.Load() || l.hung.Load() || ctx.Err() != nil {
		return errors.New("the store does not answer")
	}
	l.edit(do)
	return nil
}

func isCounter(key string) bool {
	return strings.HasPrefix(key, "sequences/") || strings.HasPrefix(key, "scopes/") || strings.HasPrefix(key, "pools/")
}

func (l link) MaxOps() int { return 31 }

func (l link) Read(ctx context.Context, keys ...string) (entries []store.Entry, err error) {
	if len(keys) > l.MaxOps() {
		l.t.Errorf("a read has %d keys", len(keys))
	}
	for _, key := range keys {
		if isCounter(key) {
			l.read.Add(1)
		}
	}
	err = l.call(ctx, func(table *store.Table) { entries = table.Read(keys...) })
	return entries, err
}

func (l link) List(ctx context.Context, folder string) (entries []store.Entry, err error) {
	err = l.call(ctx, func(table *store.Table) { entries = table.List(folder) })
	if isCounter(folder) {
		l.read.Add(int64(len(entries)))
	}
	return entries, err
}

func (l link) Keys(ctx context.Context, prefix string) (keys []string, err error) {
	err = l.call(ctx, func(table *store.Table) {
		for _, entry := range table.List(prefix) {
			keys = append(keys, entry.Key)
		}
	})
	if strings.HasPrefix(prefix, "scopes/") {
		l.listed.Add(int64(len(keys)))
	}
	return keys, err
}

func (l link) Wait(ctx context.Context, key string, index uint64, limit time.Duration) error {
	for end := time.After(limit); ; {
		var moved bool
		var written chan struct{}
		if err := l.call(ctx, func(table *store.Table) { moved, written = table.Entries[key].Index != index, l.written }); err != nil || moved {
			return err
		}
		select {
		case <-written:
		case <-end:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l link) Commit(ctx context.Context, ops ...store.Op) (index uint64, conflict error) {
	size := 0
	for _, op := range ops {
		size += len(op.Value)
	}
	if len(ops) > l.MaxOps() || size > 390_000 {
		l.t.Errorf("a transaction has %d operations and %d bytes", len(ops), size)
	}
	if isCounter(ops[len(ops)-1].Over.Key) {
		l.committed.Add(1)
	}
	err := l.call(ctx, func(table *store.Table) {
		index, conflict = table.Commit(l.name, ops...)
		close(l.written)
		l.written = make(chan struct{})
	})
	return index, errors.Join(err, conflict)
}

func (l link) LetGo(ctx context.Context) error {
	return l.call(ctx, func(table *store.Table) { table.LetGo(l.name) })
}
