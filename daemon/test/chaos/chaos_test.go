package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	size       = flag.String("chaos", "", "run the chaos test: restore, unwitnessed, aimed, short, full or billion")
	onlyLosses = flag.String("loss", "", "leave out the losses whose names lack this text")
	onPostgres = flag.Bool("postgres", false, "run the chaos test on PostgreSQL, as IDGEN_TEST_STORE=postgres does")
	seed       = flag.Uint64("seed", 0, "of the chaos test's faults; 0 picks one")
)

// goal is the minimum that one world must cover, and its time limit. It has each
// of its losses, and if it has rounds, every other kind of fault too.
type goal struct {
	values uint64
	faults int
	round  time.Duration // how long the faults of a round last; 0 for a world without rounds
	losses []loss
	limit  time.Duration

	trueClocks bool // whether it does without clocks that can be stepped, which cost much of the processor
}

var (
	allLosses   = slices.Concat(witnessedLosses, unwitnessedLosses)
	unwitnessed = goal{values: 1, faults: 1, losses: unwitnessedLosses, limit: 3 * time.Minute, trueClocks: true}
	// Each of these losses is aimed at a few safeguards, which random faults would hardly ever leave on their own.
	aimedLosses = slices.Concat(strangerLosses, signLosses, doubtLosses, flightLosses, nameLosses, copyLosses, operatorLosses)
	aimed       = goal{values: 1, faults: 1, losses: aimedLosses, limit: 12 * time.Minute, trueClocks: true}
)

// goals holds the worlds of each size of run. They run side by side, since they mostly wait.
var goals = map[string][]goal{
	"restore":     {{values: 1, faults: 1, losses: witnessedLosses, limit: 2 * time.Minute}},
	"unwitnessed": {unwitnessed},
	"aimed":       {aimed},
	"short":       {{values: 1_000_000, faults: 1, round: 4 * time.Second, losses: witnessedLosses, limit: 4 * time.Minute}, unwitnessed},
	"full":        {{values: 100_000_000, faults: 300, round: 15 * time.Second, losses: allLosses, limit: 12 * time.Minute}, aimed},
	"billion":     {{values: 1_000_000_000, faults: 1000, round: 15 * time.Second, losses: allLosses, limit: 25 * time.Minute}, aimed},
}

func TestChaos(t *testing.T) {
	if *size == "" {
		t.Skip("`make chaos` runs this, with -chaos")
	}
	worlds, known := goals[*size]
	if !known {
		t.Fatalf("-chaos is %q; use restore, unwitnessed, aimed, short, full or billion", *size)
	}
	for *seed == 0 {
		*seed = rand.Uint64N(1_000_000)
	}
	fmt.Printf("chaos: -chaos=%s -seed=%d\n", *size, *seed)

	var running sync.WaitGroup
	for i, goal := range worlds {
		goal.losses = slices.DeleteFunc(slices.Clone(goal.losses), func(l loss) bool { return !strings.Contains(l.name, *onlyLosses) })
		if len(goal.losses) == 0 {
			t.Fatalf("world %d has no loss whose name holds %q", i+1, *onlyLosses)
		}
		running.Go(func() {
			t.Run(fmt.Sprint("world-", i+1), func(t *testing.T) { newWorld(t, rand.New(rand.NewPCG(*seed, uint64(i))), goal.trueClocks).run(goal) })
		})
	}
	running.Wait()
}

// run goes through all the store's faults, one in each round, and then through the losses, until the goal is reached.
func (w *world) run(g goal) {
	defer w.report()
	for !w.reached(g) && !w.t.Failed() {
		if w.restoreOld == nil {
			w.restoreOld = w.store.snapshot()
		}
		if g.round > 0 {
			w.round(g.round)
		}
		if w.storeDeck.empty() {
			for _, l := range g.losses {
				w.suffer(l)
			}
		}
		if time.Since(w.began) > g.limit {
			w.t.Fatalf("%v was not enough for %d values, %d faults and every kind of fault", g.limit, g.values, g.faults)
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
	kinds := len(g.losses)
	if g.round > 0 {
		kinds += len(hostFaults) + len(w.storeDeck.all)
	}
	return values >= g.values && faults >= g.faults && len(w.faults) == kinds
}

// report ends the load, checks every value, and prints what the run covered.
func (w *world) report() {
	w.traffic.stop()
	var text strings.Builder
	defer func() { fmt.Print(text.String()) }() // in one piece, since another world may be reporting too
	out := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	defer out.Flush()
	counts, verdicts := map[string]uint64{}, map[string]string{}
	for _, b := range w.ledgers {
		counts[b.name] += b.Count()
		if err := b.Check(); err != nil {
			verdicts[b.name] = "FOUND"
			w.t.Errorf("%s: %v", b.name, err)
		}
	}
	fmt.Fprintln(out, "\nVALUES\tCOUNT\tDUPLICATES")
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "%s\t%d\t%s\n", name, counts[name], cmp.Or(verdicts[name], "none"))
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
	fmt.Fprintf(out, "\nAn operator had to vouch for a fleet %d times, after a round had left it no witness.\n", w.vouched)
	values, faults := w.totals()
	fmt.Fprintf(out, "\n%d values and %d faults in %v, with -seed=%d\n", values, faults, time.Since(w.began).Round(time.Second), *seed)
}
