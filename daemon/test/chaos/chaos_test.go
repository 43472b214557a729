package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	size = flag.String("chaos", "", "run the chaos test: restore, short, full or billion")
	seed = flag.Uint64("seed", 0, "of the chaos test's faults; 0 picks one")
)

// goal is the minimum that a run must cover, and its time limit. Every run has restores,
// and one with rounds has every other kind of fault too.
type goal struct {
	values uint64
	faults int
	round  time.Duration // how long the faults of a round last; 0 for a run without rounds
	limit  time.Duration
}

var goals = map[string]goal{
	"restore": {values: 1, faults: 1, limit: 2 * time.Minute},
	"short":   {values: 1_000_000, faults: 1, round: 4 * time.Second, limit: 4 * time.Minute},
	"full":    {values: 100_000_000, faults: 300, round: 15 * time.Second, limit: 8 * time.Minute},
	"billion": {values: 1_000_000_000, faults: 1000, round: 15 * time.Second, limit: 15 * time.Minute},
}

func TestChaos(t *testing.T) {
	if *size == "" {
		t.Skip("`make chaos` runs this, with -chaos")
	}
	goal, known := goals[*size]
	if !known {
		t.Fatalf("-chaos is %q; use restore, short, full or billion", *size)
	}
	for *seed == 0 {
		*seed = rand.Uint64N(1_000_000)
	}
	fmt.Printf("chaos: -chaos=%s -seed=%d\n", *size, *seed)

	w := newWorld(t, rand.New(rand.NewPCG(*seed, 0)))
	defer w.report()
	for !w.reached(goal) && !t.Failed() {
		if goal.round > 0 {
			w.round(goal.round)
		}
		if w.consulDeck.empty() {
			w.restoreTwice()
		}
		if time.Since(w.began) > goal.limit {
			t.Fatalf("%v was not enough for %d values, %d faults and every kind of fault", goal.limit, goal.values, goal.faults)
		}
	}
}

func (w *world) note(format string, args ...any) {
	w.t.Helper()
	w.t.Logf("%4.0f s: %s", time.Since(w.began).Seconds(), fmt.Sprintf(format, args...))
}

func (w *world) totals() (values uint64, faults int) {
	for _, b := range w.ledgers {
		values += b.Count()
	}
	for _, count := range w.faults {
		faults += count
	}
	return values, faults
}

func (w *world) reached(g goal) bool {
	values, faults := w.totals()
	kinds := 1
	if g.round > 0 {
		kinds += len(hostFaults) + len(consulFaults)
	}
	return values >= g.values && faults >= g.faults && len(w.faults) == kinds
}

// report ends the load, checks every value, and prints what the run covered.
func (w *world) report() {
	w.traffic.stop()
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer out.Flush()
	fmt.Fprintln(out, "\nVALUES\tCOUNT\tDUPLICATES")
	for _, b := range w.ledgers {
		verdict := "none"
		if err := b.Check(); err != nil {
			verdict = "FOUND"
			w.t.Errorf("%s: %v", b.name, err)
		}
		fmt.Fprintf(out, "%s\t%d\t%s\n", b.name, b.Count(), verdict)
	}
	for _, table := range []struct {
		title  string
		counts map[string]int
	}{{"FAULTS", w.faults}, {"FAILED CALLS", w.traffic.failures}} {
		fmt.Fprintf(out, "\n%s\tCOUNT\n", table.title)
		for _, name := range slices.Sorted(maps.Keys(table.counts)) {
			fmt.Fprintf(out, "%s\t%d\n", name, table.counts[name])
		}
	}
	values, faults := w.totals()
	fmt.Fprintf(out, "\n%d values and %d faults in %v, with -seed=%d\n", values, faults, time.Since(w.began).Round(time.Second), *seed)
}
