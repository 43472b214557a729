package load

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func fixed(ids ...uint64) Draw {
	return func(context.Context, []uint64) ([]uint64, error) { return ids, nil }
}

// counting draws from a counter that connections may share.
func counting(counter *atomic.Uint64) Draw {
	return OneByOne(func(context.Context) (uint64, error) { return counter.Add(1), nil })
}

func TestRunFindsADuplicateExactlyWhenThereIsOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var draws []Draw
		var all []uint64
		for range rapid.IntRange(1, 4).Draw(t, "connections") {
			ids := rapid.SliceOfNDistinct(rapid.Uint64Max(60), 1, 6, rapid.ID).Draw(t, "ids")
			slices.Sort(ids)
			draws, all = append(draws, fixed(ids...)), append(all, ids...)
		}
		unique := len(slices.Compact(slices.Sorted(slices.Values(all)))) == len(all)
		count, err := Run(context.Background(), draws, 0)
		if unique && (err != nil || count != uint64(len(all))) || !unique && (err == nil || !strings.Contains(err.Error(), "twice")) {
			t.Fatalf("checked %d of %v: %v", count, all, err)
		}
	})
}

func TestRunCountsEveryID(t *testing.T) {
	var counter atomic.Uint64
	count, err := Run(t.Context(), []Draw{counting(&counter), counting(&counter), counting(&counter)}, 50*time.Millisecond)
	if err != nil || count != counter.Load() {
		t.Fatalf("checked %d of %d: %v", count, counter.Load(), err)
	}
}

func TestRunStopsAtTheFirstFault(t *testing.T) {
	failing := func(context.Context, []uint64) ([]uint64, error) { return nil, errors.New("refused") }
	for want, draw := range map[string]Draw{
		"connection 2: refused":          failing,
		"connection 2: 0 came after 0":   fixed(0),
		"the ID 100001 was issued twice": counting(startingAt(100_000)),
	} {
		if _, err := Run(t.Context(), []Draw{counting(startingAt(0)), draw}, time.Hour); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func startingAt(value uint64) *atomic.Uint64 {
	var counter atomic.Uint64
	counter.Store(value)
	return &counter
}
