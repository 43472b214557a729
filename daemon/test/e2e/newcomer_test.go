package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// lastBeat returns the time that a fleet's pulse shows.
func lastBeat(t *testing.T, fleet harness.Fleet) time.Time {
	t.Helper()
	var pulse struct {
		TimeMS int64 `json:"time_ms"`
	}
	must(t, json.Unmarshal(fleet.Record("pulse").Value, &pulse))
	return time.UnixMilli(pulse.TimeMS)
}

// waitForBeats waits until a fleet's daemons have kept its pulse beating for so long.
func waitForBeats(t *testing.T, fleet harness.Fleet, length time.Duration) {
	t.Helper()
	goal := time.Now().Add(length)
	harness.Eventually(t, "the pulse", func() error {
		if last := lastBeat(t, fleet); last.Before(goal) {
			return fmt.Errorf("its last beat was at %v", last)
		}
		return nil
	})
}

func wantUnfenced(t *testing.T, d *harness.Daemon) {
	t.Helper()
	if status := d.Status(); status.Blocked || !status.FenceUntil.IsZero() {
		t.Errorf("want no block and no fence; the status is %+v", status)
	}
}

func TestANewcomerBesideARunningDaemonStartsAtOnce(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	// With this tolerance, a newcomer that took the store for silent would wait for longer than the test does.
	flags := fleet.Flags("--lease-ttl", "6s", "--reservation", "1h", "--clock-tolerance", "5m")
	createCounters(t, harness.StartDaemon(t, flags...))
	waitForBeats(t, fleet, 4*time.Second) // by when init no longer vouches for the store

	d := startUnattended(t, flags...).WaitReady()
	nextID(t, d.Dial())
	d.Run("sequence", "next", "orders")
	d.Run("keys", "next", "links")
	if wantUnfenced(t, d); *d.Status().Machine%2 == 0 {
		t.Errorf("it took an even number: %+v", d.Status())
	}
}
