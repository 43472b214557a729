package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/test/internal/harness"
)

// Not parallel: so many writes would starve the tests that hold short leases.
func TestCleanStopLeavesNoneOfManyShardsBehind(t *testing.T) {
	const shards, all = 8192, "0-8191"
	fleet := harness.NewFleetOnItsOwnServer(t)
	proxy, distant := fleet.Proxied(t)
	proxy.Delay(15 * time.Millisecond)
	d := harness.NewDaemon(t, distant.Flags("--layout", "instagram", "--shards", all)...)
	d.Binary = harness.PlainBinary(t)
	d.Start().WaitReady().WaitHolding(all)
	began := time.Now()
	d.Stop()
	took := time.Since(began)
	locked := slices.DeleteFunc(fleet.Records("machines/"), func(pair *api.KVPair) bool { return pair.Session == "" })
	t.Logf("the stop took %v, and left %d shards locked", took, len(locked))

	// A shard that was neither released nor resumed would be refused for most of a minute.
	d.Start().WaitReady().WaitHolding(all)
	conn := d.Dial()
	for shard := range uint32(shards) {
		if _, err := conn.ShardIDs(shard, 1); err != nil {
			t.Fatalf("after the restart, shard %d: %v", shard, err)
		}
	}
}
