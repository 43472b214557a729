package ring

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

func newSet(t rapid.TB, text string, spread Spread) (*Set, layout.Layout) {
	l, err := layout.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return NewShape(l, int(l.Size(layout.Thread)), 10*time.Millisecond, spread, 1).NewSet(), l
}

func values(runs []protocol.Run) (all []uint64) {
	for _, run := range runs {
		for i := range run.Length {
			all = append(all, run.At(i))
		}
	}
	return all
}

func TestIDsAreUniqueRisingFreshAndInTheirFieldsUnderAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := "time:20"
		for _, name := range rapid.Permutation([]string{layout.Machine, layout.Thread, layout.Counter}).Draw(t, "order") {
			bits := rapid.IntRange(0, 5).Draw(t, name)
			if name == layout.Machine && bits == 5 {
				bits = 33 // below the counter, this makes a step that no run can name
			}
			if bits > 0 {
				text += fmt.Sprintf(",%s:%d", name, bits)
			}
		}
		set, l := newSet(t, text, rapid.SampledFrom([]Spread{NoSpread, LowerHalf, WholeCounter}).Draw(t, "spread"))
		machine := l.Size(layout.Machine) - 1
		floor, tick := int64(100), int64(100)
		seen, last := map[uint64]bool{}, make([]uint64, 3)
		for range 60 {
			tick += rapid.SampledFrom([]int64{0, 0, 1, 3, 16, 40}).Draw(t, "ticks")
			at := max(tick-rapid.SampledFrom([]int64{0, 0, 0, 1, 16}).Draw(t, "held up"), floor)
			caller, count := rapid.IntRange(0, 2).Draw(t, "caller"), rapid.Uint32Range(1, 300).Draw(t, "count")
			got := values(set.Take(nil, Request{
				Count: count, Burst: count > SmallCount, Worker: caller % set.workers, After: last[caller], Fixed: machine << l.Shift(layout.Machine),
			}, floor, at))
			if len(got) > int(count) {
				t.Fatalf("asked for %d and got %d", count, len(got))
			}
			for _, id := range got {
				idTick := int64(l.Value(id, layout.Time))
				if seen[id] || id <= last[caller] || l.Value(id, layout.Machine) != machine || idTick > at || idTick < max(at-9, floor) {
					t.Fatalf("%s: in tick %d, after %d, got %d of tick %d; seen before: %t", text, at, last[caller], id, idTick, seen[id])
				}
				seen[id], last[caller] = true, id
			}
		}
	})
}

func TestOneCallerWhoOversleepsStillDrawsEveryID(t *testing.T) {
	set, _ := newSet(t, "thread", WholeCounter)
	var last uint64
	total := 0
	for tick := int64(100); tick <= 1099; tick += 3 {
		for {
			runs := set.Take(nil, Request{Count: 1000, Burst: true, After: last}, 100, tick)
			if len(runs) == 0 {
				break
			}
			total, last = total+len(values(runs)), runs[len(runs)-1].Last()
		}
	}
	if want := 1000*8192 - maxReserve; total != want {
		t.Errorf("drew %d IDs in 1,000 ticks, want %d", total, want)
	}
}

func TestABurstLeavesTheReserveToSmallRequestsOfAnyWorker(t *testing.T) {
	set, _ := newSet(t, "thread", WholeCounter)
	burst := values(set.Take(nil, Request{Count: protocol.MaxCount, Burst: true}, 100, 100))
	last := burst[len(burst)-1]
	for i := range maxReserve {
		runs := set.Take(nil, Request{Count: 1, Worker: i % 8, After: last}, 0, 100)
		if len(runs) != 1 {
			t.Fatalf("small request %d got nothing", i)
		}
		last = runs[0].First
	}
}

func TestConcurrentCallersShareNoID(t *testing.T) {
	set, _ := newSet(t, "compact56", WholeCounter)
	var calls atomic.Int64
	got := make([][]uint64, 8)
	var callers sync.WaitGroup
	for i := range got {
		callers.Go(func() {
			for range 5000 {
				got[i] = append(got[i], values(set.Take(nil, Request{Count: 3, Burst: i%2 == 0, Worker: i % 4}, 0, 20+calls.Add(1)/16))...)
			}
		})
	}
	callers.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(got...)))
	if total := len(all); total < 50_000 || len(slices.Compact(all)) != total {
		t.Errorf("of %d IDs, only %d differ", total, len(slices.Compact(all)))
	}
}

func TestTakeDoesNotAllocate(t *testing.T) {
	set, _ := newSet(t, "thread", WholeCounter)
	runs, tick := make([]protocol.Run, 0, 128), int64(100)
	if allocations := testing.AllocsPerRun(100, func() {
		tick++
		runs = set.Take(runs[:0], Request{Count: 9000, Burst: true}, 0, tick)
	}); allocations != 0 || len(runs) == 0 {
		t.Errorf("%v allocations for %d runs", allocations, len(runs))
	}
}
