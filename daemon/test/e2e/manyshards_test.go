package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/test/internal/harness"
)

// Not parallel: so many writes would starve the tests that hold short leases.
func TestCleanStopLeavesNoneOfManyShardsBehind(t *testing.T) {
	const shards, all = 8192, "0-8191"
	for format, founder := range map[int]func(testing.TB) string{1: harness.ReleasedBinary, 2: harness.PlainBinary} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			fleet := harness.StartConsul(t, harness.ConsulOptions{}).NewFleet()
			proxy, distant := proxied(t, fleet)
			d := harness.NewDaemon(t, distant.Flags("--layout", "instagram", "--shards", "0")...)
			d.Binary = founder(t)
			d.Start().WaitReady().Stop()

			proxy.Delay(15 * time.Millisecond)
			d.Binary = harness.PlainBinary(t)
			d.Flags[len(d.Flags)-1] = all
			d.Start().WaitReady().WaitHolding(all)
			if got := d.Status().FleetFormat; got != format {
				t.Fatalf("the fleet is in format %d", got)
			}
			began := time.Now()
			d.Stop()
			took := time.Since(began)
			locked := slices.DeleteFunc(fleet.Records("machines/"), func(pair *api.KVPair) bool { return pair.Session == "" })
			t.Logf("the stop took %v, and left %d shards locked", took, len(locked))
			if format == 1 && len(locked) > 0 {
				t.Error("a fleet in format 1 cannot resume them")
			}

			// A shard that was neither released nor resumed would be refused for most of a minute.
			d.Start().WaitReady().WaitHolding(all)
			conn := d.Dial()
			for shard := range uint32(shards) {
				if _, err := conn.ShardIDs(shard, 1); err != nil {
					t.Fatalf("after the restart, shard %d: %v", shard, err)
				}
			}
		})
	}
}
