package mutants

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

var enabled = flag.Bool("mutants", false, "build and run the mutants")

// A mutant is the daemon without one safeguard, and the evidence that must then fail.
type mutant struct {
	safeguard string
	change    change
	caughtBy  []evidence
}

// Evidence is a run of one package's tests.
type evidence struct {
	folder      string // below daemon
	args        []string
	failure     string // a pattern of what the output must then show
	needsDaemon bool   // whether the tests start the built daemon
}

// seeds is the simulation's usual seeds, checking one promise. The real code passes these very seeds.
func seeds(promise string) evidence {
	return evidence{folder: "test/simulation", args: []string{"-test.run=Seeds", "-only", promise}, failure: fmt.Sprintf(`seed \d+ broke %q.*`, promise)}
}

// test is one test, or one subtest, that runs the daemon's code in its own process.
func test(folder, name string) evidence {
	return evidence{folder: folder, args: []string{"-test.run=^" + name + "$"}, failure: "--- FAIL: " + name + ` .*`}
}

func story(name string) evidence { return test("test/simulation", name) }

func scenario(name string) evidence { return story("TestScenarios/" + name) }

// testOfBinary is one test that runs the built daemon.
func testOfBinary(folder, name string) evidence {
	e := test(folder, name)
	e.needsDaemon = true
	return e
}

// chaos is the restores of the chaos run, with the handovers around them. The built binary must issue some ID twice there.
var chaos = evidence{"test/chaos", []string{"-test.run=^TestChaos$", "-chaos", "restore"}, `IDs by \w+: \d+ was issued twice.*`, true}

// unwitnessedChaos is the losses of the chaos run that a newcomer meets first. The built binary must issue some value twice there.
func unwitnessedChaos(flags ...string) evidence {
	return evidence{"test/chaos", append([]string{"-test.run=^TestChaos$", "-chaos", "unwitnessed"}, flags...), `\S+ was issued twice.*`, true}
}

// aimedChaos is the one aimed loss of the chaos run whose name holds a text. The built binary must issue some value twice there.
func aimedChaos(loss string) evidence {
	return evidence{"test/chaos", []string{"-test.run=^TestChaos$", "-chaos", "aimed", "-loss", loss}, `\S+ was issued twice.*`, true}
}

// saying returns the same evidence for a safeguard whose absence it notices before anything repeats.
func (e evidence) saying(failure string) evidence {
	e.failure = failure
	return e
}

func by(all ...evidence) []evidence { return all }

// A workshop builds each program once, with all mutants in it.
type workshop struct {
	root, folder, overlay string
	builds                sync.Map // of func() error, by the program's path
}

// build returns the path of what the go command makes of a package.
func (w *workshop) build(t *testing.T, pkg string, command ...string) string {
	t.Helper()
	path := filepath.Join(w.folder, strings.ReplaceAll(pkg, "/", "_"))
	once, _ := w.builds.LoadOrStore(path, sync.OnceValue(func() error {
		return harness.RunIn(w.root, "go", append(command, "-overlay", w.overlay, "-ldflags=-s -w", "-o", path, pkg)...)
	}))
	must(t, once.(func() error)())
	return path
}

// run returns the output of the evidence while a safeguard is missing.
func (w *workshop) run(t *testing.T, e evidence, safeguard string) []byte {
	tests := w.build(t, "./daemon/"+e.folder, "test", "-c", "-vet=off")
	command := exec.CommandContext(t.Context(), tests, append([]string{"-test.failfast"}, e.args...)...)
	command.Dir, command.Env = filepath.Join(w.root, "daemon", e.folder), append(os.Environ(), "RAPID_NOFAILFILE=true", "RAPID_SHRINKTIME=0s", "MUTANT="+safeguard)
	if e.needsDaemon {
		command.Env = append(command.Env, "IDGEN_TEST_BINARY="+w.build(t, "./cmd/idgen", "build"))
	}
	output, _ := command.CombinedOutput() // The output must show the expected failure, which says more than the exit code.
	return output
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachMarkHasItsMutant(t *testing.T) {
	sites := findSites(t)
	for _, m := range mutants {
		if s, ok := sites[m.safeguard]; !ok || len(m.change(s)) == 0 || len(m.caughtBy) == 0 {
			t.Errorf("no code is marked %s%s, or its mutant lacks a change or evidence", markPrefix, m.safeguard)
		}
		delete(sites, m.safeguard)
	}
	for name, s := range sites {
		t.Errorf("the safeguard %s in %s has no mutant", name, s.path)
	}
}

func TestEachMissingSafeguardIsFound(t *testing.T) {
	if !*enabled {
		t.Skip("this takes minutes; run `make mutants`")
	}
	w := &workshop{root: harness.Root(t), folder: t.TempDir()}
	w.overlay = writeOverlay(t, w.folder)
	for _, m := range mutants {
		t.Run(m.safeguard, func(t *testing.T) {
			t.Parallel()
			evidence := m.caughtBy
			if testing.Short() {
				evidence = evidence[:1] // The first is the quickest. A chaos run takes a minute.
			}
			for _, e := range evidence {
				output := w.run(t, e, m.safeguard)
				found := regexp.MustCompile(e.failure).Find(output)
				if found == nil {
					t.Fatalf("nothing matches %s in:\n%s", e.failure, output[max(len(output)-3000, 0):])
				}
				t.Logf("%.300s", found)
			}
		})
	}
}
