package chaos

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/test/internal/harness"
)

// A store is the real servers that a world's fleets share.
type store interface {
	newFleet() harness.Fleet
	// newLink returns a faulty network to the store. Links with different turns may take different ways.
	newLink(turn int) *harness.Proxy
	// read returns a record past all links, or nil if there is none.
	read(f harness.Fleet, key string) ([]byte, error)
	faults() []fault[*rand.Rand]
	waitHealthy()
	// snapshot returns what takes the store back to this moment.
	snapshot() (restore func())
	// blindSpot is how old a snapshot must be for a newcomer to distrust it.
	blindSpot() time.Duration
	wipe(harness.Fleet)
	remove(f harness.Fleet, key string)
}

func startStore(t *testing.T, random *rand.Rand) store {
	if *onPostgres || harness.SharedStore(t) == "postgres" {
		return &postgres{t: t, server: harness.StartPostgres(t, "max_connections=200"), backups: random.IntN(3)}
	}
	cluster := harness.StartCluster(t, harness.FastTuning)
	return &consul{t: t, cluster: cluster, agent: cluster.StartAgent()}
}

// consul is three servers and an agent.
type consul struct {
	t       *testing.T
	cluster *harness.Cluster
	agent   *harness.Consul
}

func (c *consul) newFleet() harness.Fleet { return c.agent.NewFleet() }

// newLink leads in turn to a balancer in front of the servers, and to the agent.
func (c *consul) newLink(turn int) *harness.Proxy {
	if turn%2 == 1 {
		return harness.StartProxy(c.t, c.agent.Addr)
	}
	return harness.StartProxy(c.t, c.cluster.Addrs()...)
}

func (c *consul) read(f harness.Fleet, key string) ([]byte, error) {
	pair, _, err := c.agent.API.KV().Get(f.Prefix+"/"+key, nil)
	if pair == nil {
		return nil, err
	}
	return pair.Value, nil
}

func (c *consul) waitHealthy() {
	c.cluster.WaitHealthy()
	c.agent.WaitReady()
}

func (c *consul) snapshot() (restore func()) {
	saved := c.cluster.Leader().Snapshot()
	return func() { c.cluster.Leader().Restore(saved) }
}

func (c *consul) blindSpot() time.Duration { return silence }

func (c *consul) wipe(f harness.Fleet) { c.remove(f, "") }

// remove deletes all keys that begin with key.
func (c *consul) remove(f harness.Fleet, key string) {
	harness.Eventually(c.t, "keys to be deleted", func() error {
		_, err := c.agent.API.KV().DeleteTree(f.Prefix+"/"+key, nil)
		return err
	})
}

func (c *consul) faults() []fault[*rand.Rand] {
	return []fault[*rand.Rand]{
		{"Consul: leader killed", func(*rand.Rand) func() {
			leader := c.cluster.Leader()
			leader.Kill()
			return leader.Start
		}},
		{"Consul: leader frozen", func(*rand.Rand) func() {
			leader := c.cluster.Leader()
			leader.Signal(syscall.SIGSTOP)
			return func() { leader.Signal(syscall.SIGCONT) }
		}},
		{"Consul: quorum lost", func(random *rand.Rand) func() {
			order := random.Perm(len(c.cluster.Servers))
			first, second := c.cluster.Servers[order[0]], c.cluster.Servers[order[1]]
			first.Kill()
			second.Kill()
			return func() { first.Start(); second.Start() }
		}},
		{"Consul: agent restarted", func(*rand.Rand) func() { c.agent.Stop(); return c.agent.Start }},
		{"Consul: all sessions destroyed", func(*rand.Rand) func() {
			harness.Eventually(c.t, "sessions to be destroyed", func() error {
				sessions, _, err := c.agent.API.Session().List(nil)
				for _, session := range sessions {
					_, failure := c.agent.API.Session().Destroy(session.ID, nil)
					err = errors.Join(err, failure)
				}
				return err
			})
			return func() {}
		}},
	}
}

// loneConsul is one server, which suffers no faults of its own.
type loneConsul struct{ consul }

func startLoneConsul(t *testing.T) *loneConsul {
	return &loneConsul{consul{t: t, agent: harness.StartConsul(t, harness.ConsulOptions{})}}
}

func (c *loneConsul) newLink(int) *harness.Proxy { return harness.StartProxy(c.t, c.agent.Addr) }

func (c *loneConsul) snapshot() (restore func()) {
	saved := c.agent.Snapshot()
	return func() { c.agent.Restore(saved) }
}

// countUpTo makes writes that concern no fleet, until one of them gets at least the given index.
func (c *loneConsul) countUpTo(index uint64) {
	for reached := uint64(0); reached < index; {
		write := &api.KVTxnOp{Verb: api.KVSet, Key: "filler", Flags: reached + 1}
		_, response, _, err := c.agent.API.KV().Txn(api.KVTxnOps{write}, nil)
		if err != nil {
			c.t.Fatal(err)
		}
		reached = response.Results[0].ModifyIndex
	}
}

// postgres is one server, whose place is taken by its backups and standbys.
type postgres struct {
	t       *testing.T
	server  *harness.Postgres
	backups int // decides the kind of the next one
}

func (p *postgres) url() string { return p.server.URL("postgres") }

func (p *postgres) newFleet() harness.Fleet { return p.server.NewFleet(p.t) }

func (p *postgres) newLink(int) *harness.Proxy { return harness.StartPostgresProxy(p.t, p.server.Addr) }

func (p *postgres) read(f harness.Fleet, key string) ([]byte, error) {
	value, err := p.server.Query(p.url(), fmt.Sprintf("SELECT convert_from(value, 'UTF8') FROM %s.records WHERE key = '%s'", f.Prefix, key))
	if value == "" {
		return nil, err
	}
	return []byte(value), nil
}

func (p *postgres) waitHealthy() {} // Start has waited.

// snapshot is in turn a dump, a base backup, and a standby that stops following and is promoted later.
func (p *postgres) snapshot() (restore func()) {
	p.backups++
	switch p.backups % 3 {
	case 0:
		dump := p.server.Tool("pg_dump", "--clean", p.url())
		return func() { p.exec("BEGIN;\n" + dump + "COMMIT;") }
	case 1:
		backup := p.server.BaseBackup()
		return func() { p.server = backup.Replace(p.server).Start() }
	default:
		standby := p.server.StartStandby()
		standby.StopFollowing()
		standby.Stop()
		return func() {
			p.server = standby.Replace(p.server).Start()
			p.server.Promote()
		}
	}
}

// exec runs a script, again if it loses a deadlock with a daemon.
func (p *postgres) exec(script string) {
	harness.Eventually(p.t, "a script", func() error {
		_, err := p.server.Query(p.url(), script)
		return err
	})
}

func (p *postgres) blindSpot() time.Duration { return 0 }

func (p *postgres) wipe(f harness.Fleet) { p.exec("TRUNCATE " + f.Prefix + ".records") }

func (p *postgres) remove(f harness.Fleet, key string) {
	p.exec(fmt.Sprintf("DELETE FROM %s.records WHERE key = '%s'", f.Prefix, key))
}

func (p *postgres) faults() []fault[*rand.Rand] {
	start := func() { p.server.Start() }
	return []fault[*rand.Rand]{
		{"PostgreSQL: killed", func(*rand.Rand) func() { p.server.Kill(); return start }},
		{"PostgreSQL: stopped", func(*rand.Rand) func() { p.server.Stop(); return start }},
		{"PostgreSQL: all connections ended", func(*rand.Rand) func() {
			p.exec("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()")
			return func() {}
		}},
		{"PostgreSQL: read-only", func(*rand.Rand) func() {
			set := func(value string) {
				p.exec("ALTER SYSTEM SET default_transaction_read_only = " + value + "; SELECT pg_reload_conf()")
			}
			set("on")
			return func() { set("off") }
		}},
	}
}
