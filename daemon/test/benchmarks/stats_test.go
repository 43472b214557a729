package benchmarks

import (
	"math"
	"slices"
	"testing"
)

// quantile interpolates between the two values nearest to the fraction q of their order. It sorts values.
func quantile(values []float64, q float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	slices.Sort(values)
	whole, part := math.Modf(q * float64(len(values)-1))
	below := values[int(whole)]
	if part == 0 {
		return below
	}
	return below + part*(values[int(whole)+1]-below)
}

// spread is a median between its quartiles.
type spread struct{ low, median, high float64 }

func spreadOf(values []float64) spread {
	values = slices.Clone(values)
	return spread{quantile(values, 0.25), quantile(values, 0.5), quantile(values, 0.75)}
}

// rotated returns items from number by on, and then those before it.
func rotated[T any](items []T, by int) []T {
	cut := by % max(len(items), 1)
	return slices.Concat(items[cut:], items[:cut])
}

func TestQuantile(t *testing.T) {
	for _, c := range []struct {
		values  []float64
		q, want float64
	}{
		{[]float64{7}, 0.99, 7},
		{[]float64{9, 1, 5}, 0.5, 5},
		{[]float64{4, 1, 3, 2}, 0.5, 2.5},
		{[]float64{4, 1, 3, 2}, 0, 1},
		{[]float64{4, 1, 3, 2}, 1, 4},
		{[]float64{100, 0}, 0.75, 75},
	} {
		if got := quantile(c.values, c.q); got != c.want {
			t.Errorf("quantile %v of %v is %v, not %v", c.q, c.values, got, c.want)
		}
	}
	if got := quantile(nil, 0.5); !math.IsNaN(got) {
		t.Errorf("the median of nothing is %v", got)
	}
}

func TestSpreadIgnoresAnOutlierAndKeepsTheRoundsInOrder(t *testing.T) {
	rounds := []float64{1000, 2, 4, 1, 3}
	if got, want := spreadOf(rounds), (spread{2, 3, 4}); got != want || rounds[0] != 1000 {
		t.Errorf("got %v, not %v, and left %v", got, want, rounds)
	}
}

func TestRotationGivesEachItsTurnAtTheFront(t *testing.T) {
	for round, want := range []string{"abc", "bca", "cab", "abc"} {
		if got := string(rotated([]byte("abc"), round)); got != want {
			t.Errorf("round %d has the order %s, not %s", round, got, want)
		}
	}
}
