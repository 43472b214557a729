package faults

import (
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// This is the remedy that docs/recovery.md gives.
func TestAFenceFromAClockFarAheadIsLeftBehindUnderANewPrefix(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	fleet := consul.NewFleet()
	flags := fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")
	ahead := harness.NewDaemon(t, flags...)
	ahead.Clock = harness.NewClock(t, 1000*time.Hour)
	v := newValues(t)
	createCounters(ahead.Start().WaitReady())
	v.drawAll(ahead)
	consul.Wipe()
	waitFenced(t, fleet)
	v.wantBlocked(ahead)
	ahead.Run("recover")
	ahead.Stop()

	waiting := harness.NewDaemon(t, flags...).Start().WaitListening()
	conn := waiting.Dial()
	harness.Eventually(t, "the fence to hold the newcomer", func() error {
		_, err := conn.IDs(1)
		return refusal(err, protocol.NoLease, "fence")
	})
	export := waiting.Run("export")
	waiting.Stop()

	moved := harness.StartDaemon(t, consul.NewFleet().Flags()...)
	moved.Import(export)
	moved.Run("recover")
	v.drawAll(moved.WaitReady())
}
