// Package cli_test runs the built binary's commands as a user would.
package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		// Columns are as wide as their widest cell, so spacing is no part of the promise.
		if !strings.Contains(strings.Join(strings.Fields(got), " "), part) {
			t.Errorf("want %q in:\n%s", part, got)
		}
	}
}

func wantOutput(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

// wantFailure also checks that a failed command printed no result.
func wantFailure(t *testing.T, result harness.Result, code int, parts ...string) {
	t.Helper()
	if result.Code != code || result.Stdout != "" {
		t.Errorf("want exit code %d and no output, got %+v", code, result)
	}
	wantText(t, result.Stderr, parts...)
}

func parseJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

// rising returns the numbers of an output, which must be count rising ones.
func rising(t *testing.T, output string, count int) []uint64 {
	t.Helper()
	var numbers []uint64
	for line := range strings.Lines(output) {
		number, err := strconv.ParseUint(strings.TrimSuffix(line, "\n"), 10, 64)
		if err != nil || len(numbers) > 0 && number <= numbers[len(numbers)-1] {
			t.Fatalf("line %d, %q, is not a number above the last", len(numbers)+1, line)
		}
		numbers = append(numbers, number)
	}
	if len(numbers) != count {
		t.Fatalf("got %d numbers, want %d", len(numbers), count)
	}
	return numbers
}

func writeFile(t *testing.T, d *harness.Daemon, name, text string) string {
	t.Helper()
	path := filepath.Join(d.Dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}
