package counter_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/protocol"
)

func numbered(kind *counter.Kind, prefix string, count int) (all []counter.Named) {
	for i := range count {
		all = append(all, counter.Named{Kind: kind, Name: fmt.Sprintf("%s%05d", prefix, i)})
	}
	return all
}

func newSequence(counter.Record) counter.Record {
	return &sequence.Record{Start: 1, Stride: 1, Max: math.MaxInt64}
}

// skip returns the change that passes over some positions, as an advance does.
func skip(positions uint64) func(counter.Record) counter.Record {
	return func(r counter.Record) counter.Record {
		r.Common().Next += positions
		r.Common().Floor = r.Common().Next
		return r
	}
}

func TestCountersShareTransactionsAndSayHowFarTheyAre(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		var shown []int
		h.update(numbered(sequence.Kind, "s", 1000), func(r counter.Record) counter.Record {
			if work := h.Counters.Work(); work != nil && work.Step == "updating" && work.Total == 1000 {
				shown = append(shown, work.Done)
			}
			return newSequence(r)
		})
		if h.committed.Load() > 45 || len(shown) < 2 || shown[len(shown)-1] < 950 || h.Counters.Work() != nil {
			t.Errorf("in %d transactions, the progress was %v, and is now %v", h.committed.Load(), slices.Compact(shown), h.Counters.Work())
		}
	})
}

func TestABusyCounterIsSkippedOnceAndHoldsUpNoOther(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h, other, all := r.startHost("a"), r.startHost("b"), numbered(sequence.Kind, "s", 60)
		h.update(all, newSequence)
		other.update(all[10:11], skip(1))
		races := uint64(1)
		h.update(all, func(r counter.Record) counter.Record {
			if r.Common().Next > 0 && races < 12 {
				races++
				other.update(all[10:11], skip(1))
			}
			return skip(1000)(r)
		})
		for i, c := range all {
			if next := r.stored(c.Kind, c.Name).Common().Next; next != 1000 && i != 10 || next != 1012 && i == 10 {
				t.Errorf("%s is at %d", c.Name, next)
			}
		}
	})
}

func TestLargeRecordsGoInSmallerBatches(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.update(numbered(keys.Kind, "p", 30), func(counter.Record) counter.Record {
			pool, err := keys.New(protocol.PoolSettings{TTLMS: time.Hour.Milliseconds()})
			nodetest.Check(t, err)
			for range 500 {
				pool.Next++
				pool.Marks = append(pool.Marks, keys.Mark{TimeMS: time.Now().UnixMilli(), Next: pool.Next})
			}
			return pool
		})
		if listed, err := h.Counters.List(t.Context(), keys.Kind); err != nil || len(listed) != 30 {
			t.Errorf("%d pools were written: %v", len(listed), err)
		}
	})
}

func TestPagingListsTheKeysOnce(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h, all := r.startHost("a"), numbered(sequence.ScopeKind, "chats/", 5000)
		h.update(all, newSequence)
		var got []string
		for after, more := "chats/", true; more; {
			onPage := 0
			more = false
			nodetest.Check(t, h.Counters.Walk(t.Context(), sequence.ScopeKind, "chats/", after, func(c counter.Named) bool {
				if more = onPage == 500; !more {
					got, after, onPage = append(got, c.Name), c.Name, onPage+1
				}
				return !more
			}))
		}
		if listed := h.listed.Load(); listed != 5000 || len(got) != 5000 || !slices.EqualFunc(got, all, func(name string, c counter.Named) bool {
			return name == c.Name
		}) {
			t.Errorf("the pages had %d scopes, for which %d keys were listed", len(got), listed)
		}
	})
}
