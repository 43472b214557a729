package compat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// host is a daemon under load. It leases one number, which is a machine number or a shard.
type host struct {
	*harness.Daemon
	number int
	rounds atomic.Int64 // in which the load got a value of every kind
}

// mixedFleet is a fleet under load whose daemons change their version.
type mixedFleet struct {
	harness.Fleet
	t       *testing.T
	sharded bool
	hosts   []*host

	expectBlocked atomic.Bool // whether the test has restored Consul

	ids, sequence, keys harness.Ledger
}

func TestRollingUpgrade(t *testing.T) {
	t.Parallel()
	for name, sharded := range map[string]bool{"machines": false, "shards": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := &mixedFleet{Fleet: harness.SharedConsul(t).NewFleet(), t: t, sharded: sharded}
			f.found()
			stopLoad := f.startLoad()
			defer stopLoad()
			f.settle()

			first, second, third := f.hosts[0], f.hosts[1], f.hosts[2]
			f.replace(first, first.Stop, today)
			f.replace(second, second.Kill, today)
			// The release must also start on records that today's daemons have written, and take a number over from one.
			f.replace(third, third.Stop, released)
			first.StateDir += "-new"
			f.replace(first, first.Stop, released)
			f.replace(first, first.Stop, today)
			f.replace(third, third.Stop, today)

			stopLoad()
			check(t, f.ids.Check(), f.sequence.Check(), f.keys.Check())
			t.Logf("drew %d IDs, %d sequence values and %d keys", f.ids.Count(), f.sequence.Count(), f.keys.Count())
		})
	}
}

// found starts three daemons of the release, so that the fleet's stored format is one that both versions know.
func (f *mixedFleet) found() {
	for number := range 3 {
		// Without spread, two holders of a number in one tick would issue the very same IDs.
		flags := f.Flags("--lease-ttl", "2s", "--spread=false", "--machines", fmt.Sprint(number))
		if f.sharded {
			flags = f.Flags("--lease-ttl", "2s", "--spread=false", "--layout", "instagram", "--shards", fmt.Sprint(number))
		}
		f.hosts = append(f.hosts, &host{Daemon: released.newDaemon(f.t, flags...).Start().WaitReady(), number: number})
	}
	f.createCounters()
}

func (f *mixedFleet) createCounters() {
	// Small blocks have the versions write the same counter in turn, many times a second.
	f.hosts[0].Run("sequence", "create", "orders", "--block", "500")
	f.hosts[0].Run("keys", "create", "links")
}

// startLoad draws from every host until the function that it returns is called.
func (f *mixedFleet) startLoad() (stop func()) {
	ctx, cancel := context.WithCancel(f.t.Context())
	var callers sync.WaitGroup
	for _, h := range f.hosts {
		callers.Go(func() {
			for ctx.Err() == nil {
				err := f.drawRound(h)
				if err == nil {
					h.rounds.Add(1)
				}
				if refusal, ok := errors.AsType[*protocol.Error](err); ok && !f.mayRefuse(refusal.Status) {
					f.t.Errorf("host %d: %v", h.number, err)
					return
				}
				time.Sleep(5 * time.Millisecond) // leaves the processor to the daemons
			}
		})
	}
	return func() {
		cancel()
		callers.Wait()
	}
}

// passing holds the refusals that a caller may meet around a restart, and that clients retry.
var passing = map[protocol.Status]bool{protocol.NoLease: true, protocol.Busy: true, protocol.Store: true}

func (f *mixedFleet) mayRefuse(status protocol.Status) bool {
	return passing[status] || f.expectBlocked.Load() && status == protocol.Blocked
}

func (f *mixedFleet) drawRound(h *host) error {
	conn, err := harness.Dial(h.Socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	source := fmt.Sprint("host ", h.number)
	var ids []protocol.Run
	var idsErr error
	if f.sharded {
		ids, idsErr = conn.ShardIDs(uint32(h.number), 5000)
	} else {
		ids, idsErr = conn.IDs(5000)
	}
	values, valuesErr := conn.Sequence("orders", 100)
	keys, _, keysErr := conn.Keys("links", 20)
	f.ids.Add(source, ids...)
	f.sequence.Add(source, values...)
	f.keys.AddKeys(source, keys...)
	return errors.Join(keysErr, valuesErr, idsErr)
}

// replace ends a host's daemon, and starts the given version in its place.
func (f *mixedFleet) replace(h *host, end func(), next version) {
	f.t.Helper()
	end()
	h.Binary = next.binary(f.t)
	h.Start().WaitReady()
	f.settle()
}

// settle waits until every host has renewed its lease and served the load, and checks that none took the fleet for restored.
func (f *mixedFleet) settle() {
	f.t.Helper()
	indexes := map[string]uint64{}
	for _, h := range f.hosts {
		key := f.keyOf(h)
		indexes[key] = f.Record(key).ModifyIndex
	}
	for key, index := range indexes {
		harness.Eventually(f.t, "a renewal of "+key, func() error {
			if pair := f.Record(key); pair.ModifyIndex == index {
				return fmt.Errorf("it is still %s", pair.Value)
			}
			return nil
		})
	}
	f.waitServing()
}

// keyOf returns the key of the number that a host holds.
func (f *mixedFleet) keyOf(h *host) string {
	if machine := h.Status().Machine; machine != nil {
		return fmt.Sprint("machines/", *machine)
	}
	return fmt.Sprint("machines/", h.number)
}

// waitServing is settle without the wait for renewals.
func (f *mixedFleet) waitServing() {
	f.t.Helper()
	var goals []int64
	for _, h := range f.hosts {
		goals = append(goals, h.rounds.Load()+20)
	}
	for i, h := range f.hosts {
		harness.Eventually(f.t, fmt.Sprintf("host %d to serve", h.number), func() error {
			f.wantNoFence(h)
			if h.rounds.Load() < goals[i] {
				return fmt.Errorf("its status is %+v", h.Status())
			}
			return nil
		})
	}
}

func (f *mixedFleet) wantNoFence(h *host) {
	f.t.Helper()
	var record struct{ Fence int64 }
	value := f.Record("fleet").Value
	check(f.t, json.Unmarshal(value, &record))
	if status := h.Status(); record.Fence != 0 || status.Blocked {
		f.t.Fatalf("want no fence and no block; the fleet record is %s, and host %d has the status %+v", value, h.number, status)
	}
}
