package faults

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/rig"
	"example.com/idgen/protocol"
)

// This is the remedy that docs/operations.md gives.
func TestAFenceFromAClockFarAheadIsLeftBehindUnderANewPrefix(t *testing.T) {
	t.Parallel()
	consul := rig.StartConsul(t, rig.ConsulOptions{})
	fleet := consul.NewFleet()
	flags := fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")
	ahead := rig.NewDaemon(t, flags...)
	ahead.Clock = rig.NewClock(t, 1000*time.Hour)
	v := newValues(t)
	createCounters(ahead.Start().WaitReady())
	v.drawAll(ahead)
	consul.Wipe()
	waitFenced(t, fleet)
	v.wantBlocked(ahead)
	ahead.Run("recover")
	ahead.Stop()

	waiting := rig.NewDaemon(t, flags...).Start().WaitListening()
	conn := waiting.Dial()
	rig.Eventually(t, "the fence to hold the newcomer", func() error {
		_, err := conn.IDs(1)
		return refusal(err, protocol.NoLease, "fence")
	})
	export := waiting.Run("export")
	waiting.Stop()

	moved := rig.StartDaemon(t, consul.NewFleet().Flags()...)
	moved.Import(export)
	moved.Run("recover")
	v.drawAll(moved.WaitReady())
}
