package compat

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// callTimeout outlasts a restart on a busy machine, but not a roll call or a fence on default settings.
const callTimeout = 14 * time.Second

// host is a daemon under load.
type host struct {
	*harness.Daemon
	number int          // also its shard, in a sharded fleet
	rounds atomic.Int64 // in which the load got a value of every kind
}

// mixedFleet is a fleet under load whose daemons change their version. No operator attends to it.
// A call that fails, or a value that comes twice, fails the test.
type mixedFleet struct {
	harness.Fleet
	t           *testing.T
	sharded     bool
	renewsOften bool // whether it is quick to wait for renewals after each change
	hosts       []*host

	ids      harness.Ledger
	counters atomic.Pointer[[]*counters]
	loaded   bool
}

// counters is a sequence, a family of scopes and a pool, with what was drawn from each.
type counters struct {
	suffix               string // of their names
	hasFamily            bool
	values, scoped, keys harness.Ledger
}

func newMixedFleet(t *testing.T, fleet harness.Fleet) *mixedFleet {
	f := &mixedFleet{Fleet: fleet, t: t}
	f.counters.Store(&[]*counters{})
	return f
}

// add starts a daemon, and waits until it is ready. Call it before startLoad.
func (f *mixedFleet) add(v version, flags []string) *host {
	f.t.Helper()
	h := &host{Daemon: v.newDaemon(f.t, flags...), number: len(f.hosts)}
	h.Unattended = true
	h.Start().WaitReady()
	f.hosts = append(f.hosts, h)
	return h
}

// createCounters has a host create counters of each kind, from which the load on every host then draws too.
func (f *mixedFleet) createCounters(h *host) {
	f.t.Helper()
	earlier := *f.counters.Load()
	c := &counters{suffix: fmt.Sprint(len(earlier)), hasFamily: h.Status().FleetFormat > 1}
	// Small blocks have the versions write the same counter in turn, many times a second.
	h.Run("sequence", "create", "orders"+c.suffix, "--block", "500")
	if c.hasFamily {
		h.Run("sequence", "create", "invoices"+c.suffix, "--scoped", "--block", "50")
	}
	h.Run("keys", "create", "links"+c.suffix)
	f.counters.Store(new(append(earlier, c)))
	if f.loaded {
		f.waitServing()
	}
}

// startLoad draws from every host until the test ends.
func (f *mixedFleet) startLoad() {
	f.t.Helper()
	ctx := f.t.Context()
	var callers sync.WaitGroup
	for _, h := range f.hosts {
		client := &idgen.Client{Socket: h.Socket, Timeout: callTimeout}
		callers.Go(func() {
			defer client.Close()
			for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) { // The pause leaves the processor to the daemons.
				if err := f.drawRound(ctx, client, h); err != nil && ctx.Err() == nil {
					f.t.Errorf("a call to host %d failed: %v", h.number, err)
				}
				h.rounds.Add(1)
			}
		})
	}
	f.loaded = true
	f.t.Cleanup(func() {
		callers.Wait()
		check(f.t, f.ids.Check())
		for _, c := range *f.counters.Load() {
			check(f.t, c.values.Check(), c.scoped.Check(), c.keys.Check())
		}
	})
	f.waitServing()
}

func (f *mixedFleet) drawRound(ctx context.Context, client *idgen.Client, h *host) error {
	source := fmt.Sprint("host ", h.number)
	var errs []error
	into := func(ledger *harness.Ledger) func([]int64, error) {
		return func(values []int64, err error) {
			ledger.Add(source, runsOf(values)...)
			errs = append(errs, err)
		}
	}
	if f.sharded {
		into(&f.ids)(client.ShardIDs(ctx, uint32(h.number), 2000))
	} else {
		into(&f.ids)(client.Take(ctx, 2000))
		id, err := client.Next(ctx) // which comes from a lane once the client has one
		if errs = append(errs, err); err == nil {
			into(&f.ids)([]int64{id}, nil)
		}
	}
	for _, c := range *f.counters.Load() {
		into(&c.values)(client.Sequence(ctx, "orders"+c.suffix, 100))
		if c.hasFamily {
			into(&c.scoped)(client.ScopedSequence(ctx, "invoices"+c.suffix, "acme", 10))
		}
		keys, err := client.Keys(ctx, "links"+c.suffix, 20)
		errs = append(errs, err)
		for _, key := range keys {
			c.keys.AddKeys(source, key.Text)
		}
	}
	return errors.Join(errs...)
}

func runsOf(values []int64) (runs []protocol.Run) {
	for _, value := range values {
		if last := len(runs) - 1; last >= 0 && runs[last].Last()+1 == uint64(value) {
			runs[last].Length++
		} else {
			runs = append(runs, protocol.Run{First: uint64(value), Length: 1})
		}
	}
	return runs
}

// replace ends a host's daemon, starts the given version in its place, and waits until every host serves.
func (f *mixedFleet) replace(h *host, end func(), next version) {
	f.t.Helper()
	binary := next.binary(f.t)
	end()
	h.Binary = binary
	h.Start().WaitReady()
	if f.renewsOften {
		f.waitRenewed(f.hosts...)
	}
	f.waitServing()
}

// waitRenewed waits until each host has written its lease again.
func (f *mixedFleet) waitRenewed(hosts ...*host) {
	f.t.Helper()
	values := map[string]string{}
	for _, h := range hosts {
		key := fmt.Sprint("machines/", h.number)
		if machine := h.Status().Machine; machine != nil {
			key = fmt.Sprint("machines/", *machine)
		}
		values[key] = string(f.Record(key).Value)
	}
	for key, value := range values {
		harness.Eventually(f.t, "a renewal of "+key, func() error {
			if string(f.Record(key).Value) == value {
				return fmt.Errorf("it is still %s", value)
			}
			return nil
		})
	}
}

// waitServing waits until every host has served the load some more, and checks that none took the store for restored.
func (f *mixedFleet) waitServing() {
	f.t.Helper()
	var goals []int64
	for _, h := range f.hosts {
		goals = append(goals, h.rounds.Load()+15)
	}
	for i, h := range f.hosts {
		harness.Eventually(f.t, fmt.Sprintf("host %d to serve", h.number), func() error {
			status := h.Status()
			if status.Blocked || !status.FenceUntil.IsZero() || f.t.Failed() {
				f.t.Fatalf("want no failed call, no fence and no block; host %d has the status %+v", h.number, status)
			}
			if h.rounds.Load() < goals[i] {
				return fmt.Errorf("its status is %+v", status)
			}
			return nil
		})
	}
}
