//go:build !race

package simulation

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A mutant is the daemon's source with one safeguard taken out.
type mutant struct {
	safeguard string
	file      string // under daemon/internal
	text      string
	becomes   string
	breaks    []promise
}

var mutants = []mutant{
	{
		"floor", "lease/seat.go",
		"c.floor = max(c.floor, w.found.Ceiling)", "", []promise{uniqueIDs},
	},
	{
		"confirmed ceiling", "lease/round.go",
		"index, err := k.Store.Commit(ctx, ops...)",
		`index, err := k.Store.Commit(ctx, ops...)
		if !errors.Is(err, store.ErrConflict) && !errors.Is(err, store.ErrGone) {
			err = nil
		}`, []promise{uniqueIDs},
	},
	{
		"index check", "store/table.go",
		"case entry.Index != op.Index:", "case false:", []promise{uniqueIDs, uniqueValues},
	},
	{
		"look-back bound", "ring/ring.go",
		"max(tick-s.lookBack, span.Floor,", "max(span.Floor,", []promise{fresh},
	},
	{
		"fence", "lease/seat.go",
		"Floor: max(c.floor, fence)", "Floor: c.floor", []promise{uniqueIDs},
	},
	{
		"block on counters", "counter/bank.go",
		"case view.Fleet.Blocked:\n\t\treturn ErrBlocked", "", []promise{uniqueValues},
	},
	{
		"quarantine", "keys/marks.go",
		"r.HoldMS + r.TTLMS + r.QuarantineMS", "r.HoldMS + r.TTLMS", []promise{keysRest},
	},
	{
		"second look at the span", "lease/grant.go",
		"return g.span.Load() == span", "return true", []promise{failsClosed},
	},
	{
		"strict order", "counter/record.go",
		"return p.Block == 1", "return false", []promise{strictOrder},
	},
	{
		"early renewal", "lease/keeper.go",
		"k.reservation(now)/6", "k.reservation(now)/2", []promise{available},
	},
}

// build compiles this package's tests against the mutant, which exists only as an overlay, and returns the program.
func (m mutant) build(t *testing.T) string {
	t.Helper()
	path := must(filepath.Abs(filepath.Join("..", m.file)))
	source := string(must(os.ReadFile(path)))
	if count := strings.Count(source, m.text); count != 1 {
		t.Fatalf("%s has %q %d times, not once; make this mutant remove the safeguard as it is now written", m.file, m.text, count)
	}
	folder := t.TempDir()
	changed, overlay, program := filepath.Join(folder, "mutant.go"), filepath.Join(folder, "overlay.json"), filepath.Join(folder, "sim.test")
	for name, content := range map[string][]byte{
		changed: []byte(strings.Replace(source, m.text, m.becomes, 1)),
		overlay: must(json.Marshal(map[string]any{"Replace": map[string]string{path: changed}})),
	} {
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlay, "-o", program, ".")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("the mutant does not build: %v\n%s", err, out)
	}
	return program
}

// The mutants run the very seeds that the real code passes, so each violation is due to the missing safeguard.
func TestEachMissingSafeguardIsFound(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.safeguard, func(t *testing.T) {
			program := m.build(t)
			for _, broken := range m.breaks {
				out, _ := exec.CommandContext(t.Context(), program, "-test.run", "Seeds", "-only", string(broken)).CombinedOutput()
				found := ""
				for line := range strings.Lines(string(out)) {
					if found == "" && strings.Contains(line, fmt.Sprintf("broke %q", broken)) {
						found = line[strings.Index(line, "seed "):]
					}
				}
				if found == "" {
					t.Fatalf("no seed broke %q:\n%s", broken, out)
				}
				t.Log(strings.TrimSpace(found))
			}
		})
	}
}
