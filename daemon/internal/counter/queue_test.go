package counter_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// flood asks for one value each of perMS new scopes in every millisecond, and counts the outcomes.
func (h *host) flood(prefix string, perMS int, span time.Duration) (served, busy, failed int64) {
	var counts [3]atomic.Int64
	var callers sync.WaitGroup
	for i := range perMS * int(span.Milliseconds()) {
		callers.Go(func() {
			start := time.Now()
			switch _, err := h.take(sequence.ScopeKind, fmt.Sprint(prefix, i), 1); {
			case err == nil:
				counts[0].Add(1)
			case hasStatus(err, protocol.Busy) && time.Since(start) == 0:
				counts[1].Add(1)
			default:
				counts[2].Add(1)
			}
		})
		if i%perMS == 0 {
			time.Sleep(time.Millisecond)
		}
	}
	callers.Wait()
	return counts[0].Load(), counts[1].Load(), counts[2].Load()
}

func TestAFloodOfNewScopesIsServedAtTheStoresPaceAndStarvesNobody(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("flooded", scoped)
		h.create("quiet", scoped)
		h.next("flooded/old")
		var beside sync.WaitGroup
		beside.Go(func() {
			for i := range 50 {
				start := time.Now()
				_, otherFamily := h.take(sequence.ScopeKind, fmt.Sprint("quiet/", i), 1)
				_, oldScope := h.take(sequence.ScopeKind, "flooded/old", 1)
				if took := time.Since(start); otherFamily != nil || oldScope != nil || took > 30*time.Millisecond {
					t.Errorf("beside the flood, got %v and %v after %v", otherFamily, oldScope, took)
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
		const capacity = 2600 // A read and a commit take 10 ms, and hold 26 scopes.
		served, busy, failed := h.flood("flooded/", 5, 3*time.Second)
		beside.Wait()
		if served < 3*capacity*8/10 || busy == 0 || failed > 0 {
			t.Errorf("%d were served, %d were refused at once, and %d failed", served, busy, failed)
		}
		if count := r.stored(sequence.Kind, "flooded").Common().Scopes.Count; count != uint64(served)+1 {
			t.Errorf("the family counts %d scopes, of %d", count, served+1)
		}
	})
}

func TestDaemonsThatStartScopesTogetherShareTheStoreAndKeepToMaxScopes(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		hosts := []*host{r.startHost("a"), r.startHost("b"), r.startHost("c")}
		const most = 2000
		hosts[0].create("chats", protocol.SequenceSettings{Scoped: new(true), MaxScopes: new(uint64(most))})
		var total atomic.Int64
		var floods sync.WaitGroup
		for _, h := range hosts {
			floods.Go(func() {
				served, _, _ := h.flood("chats/"+h.name, 1, 3*time.Second)
				if total.Add(served); served < most/10 {
					t.Errorf("the daemon %s has started %d scopes", h.name, served)
				}
			})
		}
		floods.Wait()
		r.edit(func(table *store.Table) {
			if stored := len(table.List("scopes/")); stored != most || total.Load() < most*9/10 {
				t.Errorf("%d scopes are stored, and %d were served", stored, total.Load())
			}
		})
	})
}

func TestCallersWaitOutARollCall(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		h.cutOff.Store(true)
		time.Sleep(time.Minute)
		h.cutOff.Store(false)
		start := time.Now()
		_, waiter, _ := h.Counters.Take(sequence.Kind, "orders", 1)
		<-waiter.Done()
		if block, err := waiter.Result(); err != nil || block.Count != 1 || time.Since(start) < 10*time.Second {
			t.Errorf("got %+v, %v after %v", block, err, time.Since(start))
		}
	})
}

func TestOnlyTheFirstCallerOfAFailingCounterWaits(t *testing.T) {
	for name, settings := range map[string]protocol.SequenceSettings{"plain": {}, "strict": {Block: new(uint64(1))}, "family/scope": scoped} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(t *testing.T, r *rig) {
				h := r.startHost("a")
				h.create(strings.TrimSuffix(name, "/scope"), settings)
				h.cutOff.Store(true)
				for _, want := range []time.Duration{time.Second, 0, 0, 0} {
					start := time.Now()
					if _, err := h.take(sequence.KindOf(name), name, 1); !hasStatus(err, protocol.Store) || time.Since(start) != want {
						t.Fatalf("got %v after %v, want STORE after %v", err, time.Since(start), want)
					}
					time.Sleep(3 * time.Second)
				}
				h.cutOff.Store(false)
				time.Sleep(600 * time.Millisecond)
				if value := h.next(name); value != 1 {
					t.Errorf("the first value after the outage is %d, want 1", value)
				}
			})
		})
	}
}

func TestACounterThatNobodyAsksForAnyMoreLeavesAFailingStoreAlone(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.cutOff.Store(true)
		if _, err := h.take(sequence.Kind, "mistyped", 1); !hasStatus(err, protocol.Store) {
			t.Fatalf("got %v, want STORE", err)
		}
		time.Sleep(62 * time.Second)
		before := h.read.Load()
		time.Sleep(time.Minute)
		if reads := h.read.Load() - before; reads != 0 {
			t.Errorf("the counter was read %d more times", reads)
		}
	})
}
