package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestInitFoundsOnlyUntilItsTime(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	d := startUnattended(t, fleet.Flags()...)
	in := func(ahead time.Duration) string { return time.Now().Add(ahead).Format(time.RFC3339) }

	expired := d.Try("init", "--until", in(-time.Minute))
	must(t, expired.Err())
	wantMentions(t, expired.Stderr, "nothing was founded", "idgen init")
	wantFailure(t, d.Try("fleet", "wait", "--timeout", "1s"), "no-fleet")
	wantNoRecords(t, fleet)

	wantMentions(t, d.Run("init", "--until", in(time.Hour)), "Founded the fleet")
	d.Run("fleet", "wait")
}

func TestAWipeDoesNotCrowdOutTheScheduledExports(t *testing.T) {
	t.Parallel()
	fleet, folder := newFleet(t), t.TempDir()
	d := harness.StartDaemon(t, fleet.Flags()...)
	createCounters(t, d)
	sound := strings.TrimSpace(d.Run("export", "--to", folder, "--keep", "1"))

	fleet.Wipe()
	harness.Eventually(t, "the fleet to be put back", func() error {
		if d.Try("export"); !d.Status().Blocked || d.Status().Trust != "trusted" {
			return errors.New("it is not both trusted and blocked")
		}
		return nil
	})
	wantFailure(t, d.Try("export", "--to", folder, "--keep", "1"), "nothing was exported", "idgen recover")
	wantFailure(t, d.Try("fleet", "wait", "--timeout", "1s"), "idgen recover")
	for _, path := range []string{sound, filepath.Join(folder, "latest.json")} {
		contents, err := os.ReadFile(path)
		must(t, err)
		wantMentions(t, string(contents), "orders", "links")
	}
}
