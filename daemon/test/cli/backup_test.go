package cli_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestRetiringMovesAnEmbeddedStoreToConsul(t *testing.T) {
	t.Parallel()
	old := harness.StartDaemon(t, "--machines", "7")
	old.Run("sequence", "create", "orders", "--block", "1")
	old.Run("keys", "create", "links")
	keys, id := old.Run("keys", "next", "links", "-n", "100"), old.Run("next")
	wantOutput(t, old.Run("sequence", "next", "orders", "-n", "2"), "1\n2\n")
	wantFailure(t, old.Try("export", "--retire", "--state-dir", old.StateDir), 1, old.StateDir)
	old.Stop()
	final := old.Run("export", "--retire", "--state-dir", old.StateDir)

	moved := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags("--machines", "7")...)
	// An export may have passed through an editor on Windows.
	file := writeFile(t, moved, "final.json", "\uFEFF"+strings.ReplaceAll(final, "\n", "\r\n"))
	wantText(t, moved.Run("import", file), "sequences 1, pools 1")
	wantOutput(t, moved.Run("sequence", "next", "orders"), "3\n")
	wantLines(t, keys+moved.Run("keys", "next", "links", "-n", "100"), 200, `[\w-]{6}`)
	rising(t, id+moved.Run("next"), 2)
	wantText(t, moved.Run("recover"), "Nothing is blocked")

	if code := old.Start().Wait(); code == 0 || !strings.Contains(old.Log(), "retired") {
		t.Errorf("the retired folder gave the exit code %d", code)
	}
}

func TestABackupIsBlockedUntilRecovered(t *testing.T) {
	t.Parallel()
	lost := harness.StartDaemon(t)
	lost.Run("sequence", "create", "orders", "--block", "1")
	lost.Run("sequence", "next", "orders", "-n", "10")
	backup := lost.Run("export")

	d := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags("--lease-ttl", "6s")...)
	wantFailure(t, d.Exec(harness.Command{Args: []string{"import"}, Stdin: backup[:len(backup)/2]}), 2, "not the whole output")
	wantText(t, d.Exec(harness.Command{Args: []string{"import"}, Stdin: backup}).Stdout, "sequences 1", "idgen recover")
	wantText(t, d.Run("sequence", "show"), "BLOCKED")

	wantText(t, d.Run("recover", "--dry-run", "--margin", "500"), "without --dry-run", "sequence orders 11", " 511")
	if plan := parseJSON[protocol.Recovery](t, d.Run("recover", "--dry-run", "--json")); !plan.Blocked || plan.Applied {
		t.Errorf("got %+v", plan)
	}
	wantFailure(t, d.Try("sequence", "next", "orders"), 1, "BLOCKED", "idgen recover")

	wantText(t, d.Run("recover", "--margin", "500"), "Plan:", "Recovered")
	wantOutput(t, d.Run("sequence", "next", "orders"), "511\n")
}

func TestRecoverWaitsForOtherDaemonsAfterAWipe(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	// The wait is a third of this TTL, which leaves a slow machine time to start the command within it.
	d := harness.StartDaemon(t, consul.NewFleet().Flags("--lease-ttl", "24s")...)
	d.Run("sequence", "create", "orders", "--block", "1")
	d.Run("sequence", "next", "orders", "-n", "50")
	consul.Wipe()
	harness.Eventually(t, "the daemon notices", func() error {
		if !d.Status().Blocked {
			return errors.New("nothing is blocked")
		}
		return nil
	})
	wantText(t, d.Try("status").Stdout, "idgen recover")
	result := d.Try("recover", "--margin", "100")
	wantText(t, result.Stderr, "waiting", "every daemon has time to report")
	wantText(t, result.Stdout, "Plan:", "Recovered", "51 151")
	wantOutput(t, d.Run("sequence", "next", "orders"), "151\n")
}
