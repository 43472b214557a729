//go:build !race

package simulation

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

const usualSeeds, shortSeeds = 1000, 50

// daringEvery is how many usual seeds there are for each daring one.
const daringEvery = 10

var (
	oneSeed   = flag.Uint64("seed", 0, "replay this seed and print its trace")
	firstSeed = flag.Uint64("first", 1, "the seed to start from")
	seeds     = flag.Uint64("seeds", usualSeeds, "how many seeds to run")
	daring    = flag.Bool("daring", false, "make the world of -seed a daring one")
	onlyFlag  = flag.String("only", "", "check only this promise, such as unique-ids, and stop at its first violation")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // worlds are small and short-lived
	m.Run()
}

// A survey is the outcome of many seeds.
type survey struct {
	seeds     uint64
	simulated time.Duration
	reached   map[string]int // in how many seeds
	failures  []string
}

// explore runs seeds from first on, on all processors, for as long as more says so and few have failed.
func explore(first uint64, daring bool, more func(done uint64) bool) survey {
	s, only, mostFailures := survey{reached: map[string]int{}}, promise(*onlyFlag), 20
	if only != "" {
		mostFailures = 1
	}
	var mu sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			mu.Lock()
			defer mu.Unlock()
			for more(s.seeds) && len(s.failures) < mostFailures {
				seed := first + s.seeds
				s.seeds++
				mu.Unlock()
				w := simulate(seed, daring, only, nil)
				mu.Lock()
				s.simulated += w.now
				for what := range w.reached {
					s.reached[what]++
				}
				if w.broken != nil {
					s.failures = append(s.failures, describe(seed, w))
				}
			}
		})
	}
	workers.Wait()
	return s
}

func describe(seed uint64, w *world) string {
	replay := fmt.Sprintf("go test ./daemon/test/simulation -run Seeds -v -seed %d", seed)
	if w.daring {
		replay += " -daring"
	}
	if *onlyFlag != "" {
		replay += " -only " + *onlyFlag
	}
	return fmt.Sprintf("seed %d %v\nreplay: %s", seed, w.broken, replay)
}

func (s survey) report(t *testing.T) {
	t.Helper()
	var table strings.Builder
	for _, what := range slices.Sorted(maps.Keys(s.reached)) {
		fmt.Fprintf(&table, "\n%7d  %s", s.reached[what], what)
	}
	t.Logf("%d seeds, %.0f hours of a fleet's time; the seeds that reached each case:%s", s.seeds, s.simulated.Hours(), &table)
	t.Logf("of %d seeds, %d were excused for a limit, and %d repeated anything", s.seeds, s.reached[anyLimit], s.reached[anyRepeat])
	for _, failure := range s.failures {
		t.Error(failure)
	}
}

func seedCount() uint64 {
	if testing.Short() {
		return shortSeeds
	}
	return *seeds
}

func (s survey) wantReached(t *testing.T, cases []string) {
	t.Helper()
	for _, what := range cases {
		if s.reached[what] == 0 {
			t.Errorf("no seed reached %q", what)
		}
	}
}

func (s survey) wantFewExcused(t *testing.T) {
	t.Helper()
	if excused := s.reached[anyLimit]; uint64(excused)*100 >= s.seeds {
		t.Errorf("%d of %d seeds were excused for a limit, want fewer than 1 in 100", excused, s.seeds)
	}
}

func TestSeedsKeepEveryPromise(t *testing.T) {
	if *oneSeed != 0 {
		if w := simulate(*oneSeed, *daring, promise(*onlyFlag), os.Stdout); w.broken != nil {
			t.Fatal(describe(*oneSeed, w))
		}
		return
	}
	s := explore(*firstSeed, false, func(done uint64) bool { return done < seedCount() })
	if s.report(t); t.Failed() || *onlyFlag != "" || seedCount() < usualSeeds {
		return
	}
	s.wantReached(t, mustReach())
	s.wantFewExcused(t)
}

func TestDaringWorldsRepeatOnlyWhatTheLimitsAllow(t *testing.T) {
	s := explore(*firstSeed, true, func(done uint64) bool { return done < seedCount()/daringEvery })
	if s.report(t); !t.Failed() && *onlyFlag == "" && seedCount() >= usualSeeds {
		s.wantReached(t, []string{string(youngSnapshot), string(wrongClocks), string(smallMargin), string(clonedMemory)})
	}
}

// mustReach lists each fault, and the effects that show that faults bite.
func mustReach() []string {
	cases := []string{
		"drift", "more daemons than numbers", "clean stop", "hold expires", "hold brought back",
		"request lost", "slow call", "reply to commit lost", "commit lands late", "conflict reported for a write that landed",
		"resume", "kept block served", "resume in an outage", "long reservation", "renewal across a fence", "lease kept at a fence",
		"fence", "doubt", "doubt lifted by a witness", "recover", "recover --nothing-lost", "init after a wipe", "watch woken by a restore", "index repeats",
		lastBlocksUnseen.name, "import", "advance", "recovery with nothing blocked", "recovery refuses a counter", "skip into a longer length",
		"set", "delete a sequence", "delete a scope", "delete a pool", "use of a deleted name", "rollback after a delete", "scope forgotten",
		"scope refused with EXHAUSTED",
		"pool grown", "key back after its quarantine",
	}
	cases = append(cases, laneCases...)
	for _, f := range slices.Concat(faults, rollbacks, []fault{longOutage, termsRaised}) {
		cases = append(cases, f.name)
	}
	for kind, statuses := range map[string][]string{
		"IDs":      {"NO_LEASE", "CLOCK", "BUSY", "EXHAUSTED", "NOT_FOUND"},
		"sequence": {"STORE", "BLOCKED", "EXHAUSTED", "NOT_FOUND"},
		"pool":     {"STORE", "BLOCKED", "EXHAUSTED", "NOT_FOUND"},
	} {
		for _, status := range statuses {
			cases = append(cases, kind+" refused with "+status)
		}
	}
	return cases
}

func TestSeedReplaysIdentically(t *testing.T) {
	skipIfShort(t)
	var previous string
	for seed := uint64(1); seed <= 20; seed++ {
		var first, second strings.Builder
		traced := simulate(seed, seed%4 == 1, "", &first)
		simulate(seed, seed%4 == 1, "", &second)
		if first.String() != second.String() || first.String() == previous {
			t.Fatalf("seed %d: want the same trace twice, and not that of the seed before", seed)
		}
		previous = first.String()
		// Failures are found without a trace, so taking one must change nothing.
		if quiet := simulate(seed, seed%4 == 1, "", nil); quiet.serial != traced.serial || quiet.latestID != traced.latestID || !maps.Equal(quiet.reached, traced.reached) {
			t.Fatalf("seed %d runs differently when it is traced", seed)
		}
	}
}
