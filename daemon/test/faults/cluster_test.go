package faults

import (
	"slices"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// Both Consul and the daemons have their default timing here, which makes this the longest test.
func TestConsulMaintenanceFailsNoCallForIDs(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.DefaultTuning)
	agent := cluster.StartAgent()
	fleet := agent.NewFleet()
	viaAgent := harness.StartDaemon(t, fleet.Flags()...)
	viaBalancer := harness.StartDaemon(t, fleet.Via(harness.StartProxy(t, cluster.Addrs()...).Addr).Flags()...)
	keys := []string{numberKey(t, viaAgent), numberKey(t, viaBalancer)}
	v := newValues(t)
	streams := []*stream{v.stream(viaAgent.WaitReserved(time.Minute)), v.stream(viaBalancer.WaitReserved(time.Minute))}

	// A fault is over once both leases have been renewed. Until then a daemon could still be serving from the
	// reservation that it made before the fault.
	survive := func(fault string) {
		t.Helper()
		waitRenewed(t, fleet, keys...)
		for _, s := range streams {
			s.wantUnbroken(fault)
		}
		t.Logf("%s: %d calls so far, none failed", fault, streams[0].served.Load()+streams[1].served.Load())
	}

	leader := cluster.Leader()
	leader.Kill()
	cluster.Leader()
	leader.Start()
	cluster.WaitHealthy()
	agent.WaitReady()
	survive("an election")

	session := fleet.Record(keys[0]).Session
	agent.Stop()
	agent.Restart()
	survive("an agent restart")
	if fleet.Record(keys[0]).Session == session {
		t.Error("the session outlived its agent, so the test showed nothing")
	}

	leader = cluster.Leader()
	followers := slices.DeleteFunc(slices.Clone(cluster.Servers), func(server *harness.Consul) bool { return server == leader })
	for _, server := range append(followers, leader) {
		server.Stop()
		server.Start()
		cluster.WaitHealthy()
	}
	agent.WaitReady()
	survive("a rolling restart")

	if now := []string{numberKey(t, viaAgent), numberKey(t, viaBalancer)}; !slices.Equal(now, keys) {
		t.Errorf("the daemons went from %v to %v", keys, now)
	}
	wantNoFence(t, fleet, viaAgent, viaBalancer)
}
