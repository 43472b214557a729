package mutants

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

var clientsEnabled = flag.Bool("clients", false, "build the mutants of each client, and run the conformance suite on them")

const conformance = "daemon/test/conformance"

// A clientMutant is an entry of clients/LANGUAGE/test/mutants.json: one text of one file, and what replaces it.
type clientMutant struct{ Name, File, Find, Replace string }

// eachClient runs test for each folder of clients/, with its mutants.
func eachClient(t *testing.T, test func(t *testing.T, language string, mutants []clientMutant)) {
	folders, err := os.ReadDir(filepath.Join(harness.Root(t), "clients"))
	must(t, err)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(filepath.Join(harness.Root(t), "clients", folder.Name(), "test", "mutants.json"))
			must(t, err)
			var mutants []clientMutant
			must(t, json.Unmarshal(text, &mutants))
			test(t, folder.Name(), mutants)
		})
	}
}

func TestEachClientMutantFitsItsSource(t *testing.T) {
	eachClient(t, func(t *testing.T, language string, mutants []clientMutant) {
		missing := []string{"reuses-a-tick", "ignores-the-lanes-end"}
		if language != "java" && language != "node" { // which can neither fork nor copy a client
			missing = append(missing, "survives-a-fork")
		}
		for _, m := range mutants {
			source, err := os.ReadFile(filepath.Join(harness.Root(t), "clients", language, m.File))
			must(t, err)
			if times := strings.Count(string(source), m.Find); times != 1 || m.Find == m.Replace {
				t.Errorf("%s: %s has %q %d times; it must be there once, and differ from its replacement", m.Name, m.File, m.Find, times)
			}
			missing = slices.DeleteFunc(missing, func(name string) bool { return name == m.Name })
		}
		if len(missing) > 0 {
			t.Errorf("these mutants are missing: %v", missing)
		}
	})
}

// TestEachClientMutantIsFound changes a copy of the checkout. Some scenario must fail there, and pass once the change is undone.
func TestEachClientMutantIsFound(t *testing.T) {
	if !*clientsEnabled {
		t.Skip("this takes minutes; pass -clients")
	}
	suite := filepath.Join(t.TempDir(), "conformance")
	must(t, harness.RunIn(harness.Root(t), "go", "test", "-c", "-vet=off", "-o", suite, "./"+conformance))
	eachClient(t, func(t *testing.T, language string, mutants []clientMutant) {
		checkout := copyCheckout(t)
		run := func(t *testing.T, pattern string) ([]byte, error) {
			command := exec.CommandContext(t.Context(), suite, "-test.failfast", "-test.v", "-test.timeout=15m", "-test.run", pattern)
			command.Dir, command.Env = filepath.Join(checkout, conformance), append(os.Environ(), "IDGEN_TEST_BINARY="+harness.PlainBinary(t))
			return command.CombinedOutput()
		}
		for _, m := range mutants {
			t.Run(m.Name, func(t *testing.T) {
				undo := m.apply(t, filepath.Join(checkout, "clients", language))
				t.Cleanup(undo)
				scenario := findFailure(t, language, run)
				undo()
				output, err := run(t, exactly(scenario))
				if err != nil || !strings.Contains(string(output), "--- PASS: "+scenario) {
					t.Fatalf("%s does not pass without the mutant either:\n%s", scenario, output)
				}
				t.Log("found by", scenario)
			})
		}
	})
}

// findFailure returns a scenario about lanes or forks that fails twice in a row. One failure may be due to a stalled machine.
func findFailure(t *testing.T, language string, run func(t *testing.T, pattern string) ([]byte, error)) string {
	var output []byte
	for range 3 {
		output, _ = run(t, fmt.Sprintf("^Test(Scripted|RandomValues|Copies)$/^%s(-|$)/(lane|fork|look)", language))
		// A driver that does not build fails its language's test, but no scenario below that.
		failed := regexp.MustCompile(`--- FAIL: (Test\w+/[\w-]+/\S+)`).FindSubmatch(output)
		if failed == nil {
			break
		}
		if _, err := run(t, exactly(string(failed[1]))); err != nil {
			return string(failed[1])
		}
	}
	t.Fatalf("no scenario fails reliably:\n%s", output[max(len(output)-3000, 0):])
	return ""
}

// exactly returns the pattern for -test.run that selects one subtest.
func exactly(name string) string {
	return "^" + strings.ReplaceAll(regexp.QuoteMeta(name), "/", "$/^") + "$"
}

// copyCheckout returns a copy of all files that git does not ignore.
func copyCheckout(t *testing.T) string {
	folder := t.TempDir()
	must(t, harness.RunIn(harness.Root(t), "bash", "-o", "pipefail", "-c",
		`git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$0"`, folder))
	return folder
}

func (m clientMutant) apply(t *testing.T, client string) (undo func()) {
	path := filepath.Join(client, m.File)
	source, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(source), m.Find, m.Replace, 1)), 0o644))
	return func() { must(t, os.WriteFile(path, source, 0o644)) }
}
