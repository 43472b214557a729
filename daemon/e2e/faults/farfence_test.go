package faults

import (
	"regexp"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/rig"
	"example.com/idgen/protocol"
)

// This is the remedy that docs/operations.md gives.
func TestAFenceFromAClockFarAheadCanBeLoweredByHand(t *testing.T) {
	t.Parallel()
	consul := rig.StartConsul(t, rig.ConsulOptions{})
	fleet := consul.NewFleet()
	flags := fleet.Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")
	ahead := rig.NewDaemon(t, flags...)
	ahead.Clock = rig.NewClock(t, 1000*time.Hour)
	ahead.Start().WaitReady()
	consul.Wipe()
	waitFenced(t, fleet)
	ahead.Stop()

	waiting := rig.NewDaemon(t, flags...).Start().WaitListening()
	conn := waiting.Dial()
	rig.Eventually(t, "the fence to hold the newcomer", func() error {
		_, err := conn.IDs(1)
		return refusal(err, protocol.NoLease, "fence")
	})
	record := fleet.Record("fleet")
	record.Value = regexp.MustCompile(`"fence":\d+`).ReplaceAll(record.Value, []byte(`"fence":1`))
	_, err := consul.API.KV().Put(record, nil)
	check(t, err)
	waiting.WaitReady()
}
