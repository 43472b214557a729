package harness

import (
	"fmt"
	"slices"
	"testing"
)

// Tuning is the timing of a cluster's elections.
type Tuning int

// The tunings.
const (
	DefaultTuning Tuning = iota // Consul's own: writes fail for up to 20 s after the leader is killed
	FastTuning                  // raft_multiplier=1: some 3 s
)

// Cluster is three Consul servers that keep their data on disk.
// Kill, Start and Restart them one by one, with WaitHealthy in between to keep the quorum.
type Cluster struct {
	Servers []*Consul

	t testing.TB
}

// StartCluster starts three servers, and waits until all are voters.
func StartCluster(t testing.TB, tuning Tuning) *Cluster {
	t.Helper()
	role := []string{"-server", "-bootstrap-expect", "3"}
	if tuning == FastTuning {
		role = append(role, "-hcl", fastRaft)
	}
	c := &Cluster{t: t}
	for range 3 {
		server := newConsul(t, ConsulOptions{}, role...)
		t.Cleanup(server.close)
		c.Servers = append(c.Servers, server)
	}
	for _, server := range c.Servers {
		c.join(server)
	}
	c.WaitHealthy()
	return c
}

func (c *Cluster) join(member *Consul) {
	c.t.Helper()
	member.wentBack = c.Servers[0].wentBack
	onDefaultPrefix, _ := pasts.Load(c.Servers[0].Addr)
	pasts.Store(member.Addr, onDefaultPrefix)
	// Autopilot would drop a killed server from Raft, and take 10 s to let it vote again.
	member.args = append(member.args, "-retry-interval", "1s",
		"-hcl", `autopilot{cleanup_dead_servers=false,server_stabilization_time="1s"}`)
	for _, server := range c.Servers {
		if server != member {
			member.args = append(member.args, "-retry-join", server.serfAddr)
		}
	}
	member.Start()
}

// StartAgent adds a client agent, such as each host of a real fleet runs, and waits until it is ready.
func (c *Cluster) StartAgent() *Consul {
	c.t.Helper()
	client := newConsul(c.t, ConsulOptions{}, "-server=false")
	c.t.Cleanup(client.close)
	c.join(client)
	client.WaitReady()
	return client
}

// Addrs returns the servers' HTTP addresses, for StartProxy.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, server := range c.Servers {
		addrs = append(addrs, server.Addr)
	}
	return addrs
}

// Leader waits for a running server that takes itself for the leader.
func (c *Cluster) Leader() *Consul {
	c.t.Helper()
	var index int
	Eventually(c.t, "a leader", func() error {
		index = slices.IndexFunc(c.Servers, func(server *Consul) bool {
			leader, err := server.API.Status().Leader()
			return err == nil && leader == server.raftAddr
		})
		if index < 0 {
			return fmt.Errorf("none of %v leads", c.Addrs())
		}
		return nil
	})
	return c.Servers[index]
}

// WaitHealthy waits until every server is ready and votes.
func (c *Cluster) WaitHealthy() {
	c.t.Helper()
	for _, server := range c.Servers {
		server.WaitReady()
	}
	Eventually(c.t, "three voters", func() error {
		voters, err := c.Leader().API.Status().Peers()
		if err == nil && len(voters) != len(c.Servers) {
			err = fmt.Errorf("the voters are %v", voters)
		}
		return err
	})
}
