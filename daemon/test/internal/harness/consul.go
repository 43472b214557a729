package harness

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"
)

// ConsulOptions selects the kind of a single server. The zero value is a dev
// server, which keeps its data in memory. Every server allows TTLs from 100 ms.
type ConsulOptions struct {
	Durable bool // keep data on disk, so that it outlasts a restart
	ACL     bool // deny by default; see NewToken
	Limited bool // keep Consul's own limit on connections from one address
	TLS     bool // speak only HTTPS, and demand a client certificate; see Env
}

// Consul is one Consul agent: a single server, or a member of a Cluster.
type Consul struct {
	Addr string      // of its HTTP API, as host:port
	API  *api.Client // with every right
	// Env holds the CONSUL_* variables with which a daemon reaches it over TLS.
	Env []string

	t testing.TB
	*agent
}

// agent is the part of a Consul that tests can share.
type agent struct {
	dir      string
	args     []string
	serfAddr string
	raftAddr string
	ports    portClaims
	process  *process
	volatile bool         // whether it comes back empty from a restart
	wentBack *atomic.Bool // whether it, or another server of its cluster, was restored or wiped
}

// StartConsul starts a server for this test alone, and waits until it is ready.
func StartConsul(t testing.TB, options ConsulOptions) *Consul {
	t.Helper()
	role := []string{"-dev"}
	if options.Durable {
		role = []string{"-server", "-bootstrap", "-hcl", fastRaft}
	}
	c := newConsul(t, options, role...)
	t.Cleanup(c.close)
	c.Start()
	c.WaitReady()
	return c
}

var shared struct {
	sync.Mutex
	consul *Consul
	users  int
}

// SharedConsul returns a dev server that lives for as long as any test uses it.
// Take a NewFleet, and put faults in a Proxy: never stop, wipe or restore it.
func SharedConsul(t testing.TB) *Consul {
	t.Helper()
	shared.Lock()
	defer shared.Unlock()
	first := shared.users == 0
	if first {
		shared.consul = newConsul(t, ConsulOptions{}, "-dev")
		pasts.Delete(shared.consul.Addr) // Its address alone names no fleet.
	}
	view := *shared.consul
	view.t = t
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			view.close()
		}
	})
	if first {
		view.Start()
		view.WaitReady()
	}
	return &view
}

const fastRaft = "performance{raft_multiplier=1}"

func newConsul(t testing.TB, options ConsulOptions, role ...string) *Consul {
	t.Helper()
	ConsulBinary(t)
	dir, err := os.MkdirTemp("", "consul")
	must(t, err)
	c := &Consul{t: t, agent: &agent{dir: dir, volatile: role[0] == "-dev", wentBack: &atomic.Bool{}}}
	apiPort, raftPort, serfPort := c.ports.claim(t), c.ports.claim(t), c.ports.claim(t)
	c.Addr, c.raftAddr, c.serfAddr = loopback(apiPort), loopback(raftPort), loopback(serfPort)
	pasts.Store(c.Addr, &past{wentBack: c.wentBack}) // for the fleet on the default prefix
	c.args = append([]string{
		"agent", "-bind", "127.0.0.1", "-client", "127.0.0.1", "-log-level", "info",
		"-node", fmt.Sprint("node-", apiPort),
		"-hcl", `disable_update_check=true session_ttl_min="100ms" connect{enabled=false}`,
		"-hcl", fmt.Sprintf("ports{server=%d,serf_lan=%d,serf_wan=-1,dns=-1,grpc=-1}", raftPort, serfPort),
	}, role...)
	if !options.Limited {
		c.args = append(c.args, "-hcl", "limits{http_max_conns_per_client=10000}") // here every daemon has the same address
	}
	if !c.volatile {
		c.args = append(c.args, "-data-dir", filepath.Join(dir, "data"))
	}

	// With its own HttpClient and token, the client takes neither from the environment.
	transport := &http.Transport{}
	config := &api.Config{Address: c.Addr, Scheme: "http", Token: "anonymous",
		HttpClient: &http.Client{Transport: transport, Timeout: Patience}}
	if options.TLS {
		config.Scheme, transport.TLSClientConfig = "https", c.secure(apiPort)
	} else {
		c.args = append(c.args, "-hcl", fmt.Sprintf("ports{http=%d}", apiPort))
	}
	if options.ACL {
		config.Token = rand.Text()
		c.args = append(c.args, "-hcl", fmt.Sprintf(
			`primary_datacenter="dc1" acl{enabled=true,default_policy="deny",tokens{master=%[1]q,agent=%[1]q}}`, config.Token))
	}
	c.API, err = api.NewClient(config)
	must(t, err)
	return c
}

func (c *Consul) logPath() string { return filepath.Join(c.dir, "log") }

func (c *Consul) close() {
	c.process.kill()
	if c.t.Failed() {
		c.t.Logf("end of the log of Consul at %s:\n%s", c.Addr, lastLines(readLog(c.logPath()), 10))
	}
	pasts.Delete(c.Addr)
	c.ports.release()
	_ = os.RemoveAll(c.dir)
}

// Start starts a stopped agent on the same ports and data, and does not wait for it.
func (c *Consul) Start() {
	c.t.Helper()
	if c.Running() {
		c.t.Fatalf("Consul at %s is running already", c.Addr)
	}
	if c.volatile && c.process != nil {
		c.wentBack.Store(true)
	}
	var err error
	c.process, err = spawnLogged(command(0, nil, ConsulBinary(c.t), c.args...), nil, c.logPath(), c.logPath())
	must(c.t, err)
}

// WaitReady waits until a session can be created through this agent. Having a leader is not enough.
func (c *Consul) WaitReady() {
	c.t.Helper()
	Eventually(c.t, "Consul at "+c.Addr, func() error {
		if !c.Running() {
			c.t.Fatalf("Consul exited:\n%s", readLog(c.logPath()))
		}
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		options := (&api.WriteOptions{}).WithContext(ctx)
		id, _, err := c.API.Session().CreateNoChecks(&api.SessionEntry{TTL: "10s"}, options)
		if err == nil {
			_, err = c.API.Session().Destroy(id, options)
		}
		return err
	})
}

// Running reports whether the agent's process is alive.
func (c *Consul) Running() bool { return c.process.running() }

// Signal sends the agent a signal, such as SIGSTOP.
func (c *Consul) Signal(signal syscall.Signal) {
	c.t.Helper()
	must(c.t, c.process.handle.Signal(signal))
}

// Kill ends the agent as a crash would.
func (c *Consul) Kill() { c.process.kill() }

// Stop ends the agent with SIGTERM, on which a client agent leaves the cluster and so ends its sessions.
func (c *Consul) Stop() {
	c.t.Helper()
	c.Signal(syscall.SIGTERM)
	_, err := c.process.wait()
	must(c.t, err)
}

// Restart kills the agent if it runs, starts it and waits until it is ready. A dev server comes back empty.
func (c *Consul) Restart() {
	c.t.Helper()
	c.Kill()
	c.Start()
	c.WaitReady()
}

// Wipe restarts a single server with no data.
func (c *Consul) Wipe() {
	c.t.Helper()
	c.erase()
	c.Restart()
}

func (c *Consul) erase() {
	c.t.Helper()
	c.Kill()
	c.wentBack.Store(true)
	must(c.t, os.RemoveAll(filepath.Join(c.dir, "data")))
}

// Snapshot saves the servers' state, for Restore.
func (c *Consul) Snapshot() []byte {
	c.t.Helper()
	stream, _, err := c.API.Snapshot().Save(nil)
	must(c.t, err)
	defer stream.Close()
	snapshot, err := io.ReadAll(stream)
	must(c.t, err)
	return snapshot
}

// Restore takes the servers back to a snapshot.
func (c *Consul) Restore(snapshot []byte) {
	c.t.Helper()
	c.wentBack.Store(true)
	must(c.t, c.API.Snapshot().Restore(nil, bytes.NewReader(snapshot)))
}

// NewToken creates an ACL token with the given rules alone. Its SecretID is what a daemon presents.
func (c *Consul) NewToken(rules string) *api.ACLToken {
	c.t.Helper()
	var policy *api.ACLPolicy
	// A new server is in legacy ACL mode for a moment.
	Eventually(c.t, "Consul to take a policy", func() (err error) {
		policy, _, err = c.API.ACL().PolicyCreate(&api.ACLPolicy{Name: rand.Text(), Rules: rules}, nil)
		return err
	})
	token, _, err := c.API.ACL().TokenCreate(&api.ACLToken{Policies: []*api.ACLTokenPolicyLink{{ID: policy.ID}}}, nil)
	must(c.t, err)
	return token
}
