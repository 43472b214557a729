package e2e

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

func TestMain(m *testing.M) {
	// The tests mostly wait for leases to run out, so more can run at once than
	// there are cores. The command line is parsed later, and overrides this.
	if err := flag.Set("test.parallel", "6"); err != nil {
		log.Fatal(err)
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFleet(t *testing.T) harness.Fleet {
	t.Helper()
	return harness.NewFleet(t)
}

// onEachStore runs a test twice, with the flags that select the embedded store and the shared one.
func onEachStore(t *testing.T, test func(t *testing.T, store []string)) {
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		test(t, nil)
	})
	t.Run(harness.SharedStore(t), func(t *testing.T) {
		t.Parallel()
		test(t, newFleet(t).Flags())
	})
}

func mustLayout(t *testing.T, text string) layout.Layout {
	t.Helper()
	parsed, err := layout.Parse(text)
	must(t, err)
	return parsed
}

func timeOf(l layout.Layout, id uint64) time.Time {
	return l.TimeOf(int64(l.Value(id, layout.Time)))
}

func nextID(t *testing.T, conn *harness.Conn) uint64 {
	t.Helper()
	runs, err := conn.IDs(1)
	must(t, err)
	return runs[0].First
}

func numbers(t *testing.T, texts []string) []uint64 {
	t.Helper()
	values := make([]uint64, len(texts))
	for i, text := range texts {
		var err error
		values[i], err = strconv.ParseUint(text, 10, 64)
		must(t, err)
	}
	return values
}

// statusOf returns the status of a refusal. It returns OK for nil and for a broken connection.
func statusOf(err error) protocol.Status {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return refusal.Status
	}
	return protocol.OK
}

// refusedWith is for harness.Eventually: it returns nil if err has the status.
func refusedWith(err error, status protocol.Status) error {
	if statusOf(err) != status {
		return fmt.Errorf("got %s, want %v", fmt.Sprint(err), status)
	}
	return nil
}

func wantRefusal(t *testing.T, err error, status protocol.Status, mentions ...string) {
	t.Helper()
	must(t, refusedWith(err, status))
	wantMentions(t, err.Error(), mentions...)
}

func wantMentions(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(strings.ToLower(text), strings.ToLower(mention)) {
			t.Errorf("no mention of %q in: %.2000s", mention, text)
		}
	}
}

func wantFailure(t *testing.T, result harness.Result, mentions ...string) {
	t.Helper()
	if result.Code == 0 {
		t.Errorf("the command succeeded: %+v", result)
	}
	wantMentions(t, result.Stdout+result.Stderr, mentions...)
}

// wantNoStart starts a daemon that must give up, and returns its exit code.
func wantNoStart(t *testing.T, d *harness.Daemon, mentions ...string) int {
	t.Helper()
	result := d.StartAndWait()
	wantFailure(t, result, mentions...)
	return result.Code
}

// waitNotReady waits until a daemon gives a reason for not being ready that holds the text.
func waitNotReady(t *testing.T, d *harness.Daemon, text string) protocol.DaemonStatus {
	t.Helper()
	var status protocol.DaemonStatus
	d.WaitListening()
	harness.Eventually(t, "a reason that mentions "+text, func() error {
		if status = d.Status(); status.Ready || !strings.Contains(strings.ToLower(status.Reason), strings.ToLower(text)) {
			return fmt.Errorf("ready is %v, and the reason %q", status.Ready, status.Reason)
		}
		return nil
	})
	return status
}

func wantNoRecords(t *testing.T, fleet harness.Fleet) {
	t.Helper()
	if records := fleet.Records(""); len(records) > 0 {
		t.Errorf("%s was written", records[0].Key)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}
