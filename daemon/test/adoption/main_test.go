package adoption

import (
	"flag"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

var long = flag.Bool("long", false, "run at full size")

// size returns the size of a run.
func size(usual, full int) int {
	if *long {
		return full
	}
	return usual
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func wantRefusal(t *testing.T, result harness.Result, part string) {
	t.Helper()
	if result.Code == 0 || result.Stdout != "" || !strings.Contains(result.Stderr, part) {
		t.Fatalf("want a failure with %q and no output, got %.500v", part, result)
	}
}

// idsIn returns the last cell of each line.
func idsIn(output string) (runs []protocol.Run) {
	for line := range strings.Lines(output) {
		if id, err := strconv.ParseUint(strings.TrimSpace(line[strings.LastIndex(line, ",")+1:]), 10, 64); err == nil {
			runs = append(runs, protocol.Run{First: id, Length: 1})
		}
	}
	return runs
}

// backfill runs one of the same 300 rows as every other.
func backfill(d *harness.Daemon, flags ...string) harness.Result {
	return d.Exec(harness.Command{Args: append([]string{"backfill"}, flags...), Stdin: strings.Repeat("2026-03-01\n2026-02-01 09:00\n", 150)})
}

// record enters the IDs of a backfill, which must have succeeded and must repeat none.
func record(t *testing.T, ledger *harness.Ledger, result harness.Result) {
	t.Helper()
	check(t, result.Err())
	ids := idsIn(result.Stdout)
	wantEqual(t, "rows", len(ids), 300)
	ledger.Add("a backfill", ids...)
	check(t, ledger.Check())
}

func generator(d *harness.Daemon, name string, flags ...string) harness.Result {
	return d.Try(append([]string{"sql", "postgres", "--generator", name}, flags...)...)
}

// numberOf returns the machine number in a generator's script.
func numberOf(t *testing.T, result harness.Result) string {
	t.Helper()
	check(t, result.Err())
	return regexp.MustCompile(`has machine (\d+)`).FindStringSubmatch(result.Stdout)[1]
}

// setAside returns for what each number is set aside.
func setAside(d *harness.Daemon) map[string]string {
	found := map[string]string{}
	for _, machine := range d.Machines().Machines {
		if machine.State == "aside" {
			found[strconv.FormatUint(machine.Number, 10)] = machine.Note
		}
	}
	return found
}
