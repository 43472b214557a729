package chaos

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

var (
	size = flag.String("chaos", "", "run the chaos test: short or full")
	seed = flag.Uint64("seed", 0, "of the chaos test's faults; 0 picks one")
)

// goal is the minimum that a run must cover, in addition to every kind of fault, and its time limit.
type goal struct {
	values uint64
	faults int
	limit  time.Duration
}

var goals = map[string]goal{
	"short": {values: 1_000_000, faults: 1, limit: 4 * time.Minute},
	"full":  {values: 100_000_000, faults: 100, limit: 8 * time.Minute},
}

func TestChaos(t *testing.T) {
	if *size == "" {
		t.Skip("`make chaos` runs this, with -chaos")
	}
	goal, known := goals[*size]
	if !known {
		t.Fatalf("-chaos is %q; use short or full", *size)
	}
	for *seed == 0 {
		*seed = rand.Uint64N(1_000_000)
	}
	fmt.Printf("chaos: -chaos=%s -seed=%d\n", *size, *seed)

	w := newWorld(t, rand.New(rand.NewPCG(*seed, 0)))
	defer w.report()
	for !w.reached(goal) && !t.Failed() {
		if time.Since(w.began) > goal.limit {
			t.Fatalf("%v was not enough for %d values, %d faults and every kind of fault", goal.limit, goal.values, goal.faults)
		}
		w.round()
	}
}

// round applies one fault to Consul and one each to some daemons, all at once.
// Then it ends them, and demands that the fleets recover by themselves.
func (w *world) round() {
	const victims = 4
	hold := time.Second + time.Duration(w.random.Int64N(int64(3*leaseTTL)))
	var undo []func()
	var names []string
	for _, i := range w.random.Perm(len(w.hosts))[:victims] {
		fault := w.hostDeck.deal(w.random)
		names = append(names, fmt.Sprintf("%s (%s)", fault.name, w.hosts[i].name))
		undo = append(undo, fault.begin(w.hosts[i]))
		w.faults[fault.name]++
	}
	fault := w.consulDeck.deal(w.random)
	w.note("%s, %s, for %v", fault.name, strings.Join(names, ", "), hold.Round(100*time.Millisecond))
	undo = append(undo, fault.begin(w))
	w.faults[fault.name]++

	time.Sleep(hold)
	w.random.Shuffle(len(undo), func(i, j int) { undo[i], undo[j] = undo[j], undo[i] })
	for _, end := range undo {
		end()
	}
	w.waitRecovered()
	w.wantNoNewFence()

	// A restore runs with no other fault, because uniqueness then holds only if the clocks agree and a running daemon
	// notices it.
	if w.consulDeck.empty() {
		w.note(restoreName)
		w.restore()
		w.faults[restoreName]++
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
	return values >= g.values && faults >= g.faults && len(w.faults) == len(hostFaults)+len(consulFaults)+1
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
