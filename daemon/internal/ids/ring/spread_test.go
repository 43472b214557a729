package ring

import (
	"testing"
)

// unevenness returns chi-squared modulo n, divided by n, for the IDs of a caller that draws one in every fifth tick.
// For even IDs that is about 1.
func unevenness(set *Set, n uint64) float64 {
	const perResidue = 20
	counts := make([]float64, n)
	var last uint64
	for i := range int64(n * perResidue) {
		last = set.Take(nil, Request{Count: 1, After: last}, 0, 100+5*i)[0].First
		counts[last%n]++
	}
	var sum float64
	for _, count := range counts {
		sum += (count - perResidue) * (count - perResidue) / perResidue
	}
	return sum / float64(n)
}

func TestSlowlyDrawnIDsAreEvenExactlyAsFarAsIsSaid(t *testing.T) {
	for name, want := range map[string]uint64{
		"thread": 1024, "snowflake": 4096, "instagram": 1024, "pods": 512, "compact56": 16, "js53": 256, "sonyflake": 1,
	} {
		measure := func(n uint64) float64 {
			set, _ := newSet(t, name, WholeCounter)
			return unevenness(set, n)
		}
		set, _ := newSet(t, name, WholeCounter)
		if said, _ := set.EvenUpTo(); said != want || measure(want) > 2 || measure(2*want) < 10 {
			t.Errorf("%s is said to be even up to %d; modulo %d it measures %.1f, and modulo twice that %.1f", name, said, want, measure(want), measure(2*want))
		}
	}
}

func TestSpreadCostsNoCapacityUnderLoad(t *testing.T) {
	for _, name := range []string{"thread", "snowflake", "pods", "compact56", "js53"} {
		for _, percent := range []uint64{10, 40, 60, 90, 100} {
			set, _ := newSet(t, name, WholeCounter)
			var last uint64
			// The first ticks show the demand. After them, no request may come away empty.
			for tick := int64(100); tick < 200; tick++ {
				for range set.PerTick() * percent / 100 {
					runs := set.Take(nil, Request{Count: 1, After: last}, 0, tick)
					if len(runs) > 0 {
						last = runs[0].First
					} else if tick > 102 {
						t.Fatalf("%s at %d%% of its capacity ran out in tick %d", name, percent, tick)
					}
				}
			}
		}
	}
}
