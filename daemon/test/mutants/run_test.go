package mutants

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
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

// Evidence runs tests against the build that an overlay describes. It returns their output, and what a failure looks like there.
type evidence func(t *testing.T, overlay string) (output []byte, failure string)

// seeds is the simulation's usual seeds, checking one promise. The real code passes these very seeds.
func seeds(promise string) evidence {
	return func(t *testing.T, overlay string) ([]byte, string) {
		return goTest(t, nil, "-overlay", overlay, "./daemon/test/simulation", "-run", "Seeds", "-only", promise),
			fmt.Sprintf(`seed \d+ broke %q.*`, promise)
	}
}

// test is one test that runs the daemon's code in its own process. The folder lies below daemon.
func test(folder, name string) evidence {
	return func(t *testing.T, overlay string) ([]byte, string) {
		return goTest(t, nil, "-overlay", overlay, "./daemon/"+folder, "-run", "^"+name+"$"), "--- FAIL: " + name + `.*`
	}
}

// testOfBinary is one test that runs the built daemon. The folder lies below daemon.
func testOfBinary(folder, name string) evidence {
	return func(t *testing.T, overlay string) ([]byte, string) {
		return goTest(t, withBinary(t, overlay), "./daemon/"+folder, "-run", "^"+name+"$"), "--- FAIL: " + name + `.*`
	}
}

// chaos is the restores of the chaos run, with the handovers around them. The built binary must issue some ID twice there.
func chaos(t *testing.T, overlay string) ([]byte, string) {
	return goTest(t, withBinary(t, overlay), "./daemon/test/chaos", "-run", "^TestChaos$", "-chaos", "restore"),
		`IDs by \w+: \d+ was issued twice.*`
}

// withBinary builds the mutant, and returns the environment that makes tests run it.
func withBinary(t *testing.T, overlay string) []string {
	binary := filepath.Join(t.TempDir(), "idgen")
	must(t, harness.RunIn(harness.Root(t), "go", "build", "-overlay", overlay, "-o", binary, "./cmd/idgen"))
	return []string{"IDGEN_TEST_BINARY=" + binary}
}

func goTest(t *testing.T, env []string, args ...string) []byte {
	command := exec.CommandContext(t.Context(), "go", append([]string{"test", "-count=1", "-vet=off", "-ldflags=-s -w"}, args...)...)
	command.Dir, command.Env = harness.Root(t), append(append(os.Environ(), "RAPID_NOFAILFILE=true"), env...)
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
		if s, ok := sites[m.safeguard]; !ok || m.change(s) == s.source {
			t.Errorf("no code is marked %s%s, or its mutant changes nothing", markPrefix, m.safeguard)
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
	sites := findSites(t)
	for _, m := range mutants {
		t.Run(m.safeguard, func(t *testing.T) {
			t.Parallel()
			overlay := writeOverlay(t, sites[m.safeguard], m.change)
			for _, run := range m.caughtBy {
				output, failure := run(t, overlay)
				found := regexp.MustCompile(failure).Find(output)
				if found == nil {
					t.Fatalf("nothing matches %s in:\n%s", failure, output[max(len(output)-3000, 0):])
				}
				t.Logf("%.300s", found)
			}
		})
	}
}

// writeOverlay returns the path of a file for the go command's -overlay flag.
func writeOverlay(t *testing.T, s site, mutate change) string {
	folder := t.TempDir()
	changed, overlay := filepath.Join(folder, "mutant.go"), filepath.Join(folder, "overlay.json")
	description, err := json.Marshal(map[string]any{"Replace": map[string]string{s.path: changed}})
	must(t, err)
	must(t, os.WriteFile(changed, []byte(mutate(s)), 0o600))
	must(t, os.WriteFile(overlay, description, 0o600))
	return overlay
}
