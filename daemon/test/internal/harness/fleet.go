package harness

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"
)

// Fleet is a prefix in Consul or a schema in PostgreSQL, and the address at which daemons reach it.
type Fleet struct {
	Addr   string
	Prefix string

	server fleetServer
}

// A fleetServer is a shared store's part of a Fleet.
type fleetServer interface {
	kind() string
	flags(addr, prefix string) []string
	startProxy(t testing.TB, addr string) *Proxy
	record(prefix, key string) *api.KVPair
	records(prefix, folder string) api.KVPairs
	wipe(prefix string)
}

// SharedStore returns the store on which NewFleet puts fleets: consul, or postgres if IDGEN_TEST_STORE says so.
func SharedStore(t testing.TB) string {
	t.Helper()
	switch name := os.Getenv("IDGEN_TEST_STORE"); name {
	case "", "consul":
		return "consul"
	case "postgres":
		return name
	default:
		t.Fatalf("IDGEN_TEST_STORE is %q; set it to consul or postgres", name)
		return ""
	}
}

// NewFleet returns a fleet that no other test uses, on a server of the SharedStore that others do. Put faults in Proxied.
func NewFleet(t testing.TB) Fleet {
	t.Helper()
	if SharedStore(t) == "postgres" {
		return newPostgresFleet(t, SharedPostgres(t))
	}
	return SharedConsul(t).NewFleet()
}

// NewFleetOnItsOwnServer is NewFleet for a test whose load would slow down the others.
func NewFleetOnItsOwnServer(t testing.TB) Fleet {
	t.Helper()
	if SharedStore(t) == "postgres" {
		return newPostgresFleet(t, StartPostgres(t))
	}
	return StartConsul(t, ConsulOptions{}).NewFleet()
}

// NewFleet returns a prefix that no other test uses.
func (c *Consul) NewFleet() Fleet {
	prefix := "test-" + randomName()
	pasts.Store(prefix, &past{wentBack: c.wentBack})
	return Fleet{Addr: c.Addr, Prefix: prefix, server: consulServer{c}}
}

func randomName() string { return strings.ToLower(rand.Text()[:10]) }

// Store returns the fleet's store, as the setting of that name has it.
func (f Fleet) Store() string { return f.server.kind() }

// Via returns the same fleet as reached at another address: a Proxy's, or another agent's.
func (f Fleet) Via(addr string) Fleet {
	f.Addr = addr
	return f
}

// Proxied returns a faulty network, and the same fleet as reached through it.
func (f Fleet) Proxied(t testing.TB) (*Proxy, Fleet) {
	t.Helper()
	proxy := f.server.startProxy(t, f.Addr)
	return proxy, f.Via(proxy.Addr)
}

// Flags returns the flags of serve that make a daemon a member, and then more.
func (f Fleet) Flags(more ...string) []string {
	return append(f.server.flags(f.Addr, f.Prefix), more...)
}

// Record reads a key below the prefix, such as machines/5, past any proxy. It is nil if absent.
// On PostgreSQL its Session is the holder, and its ModifyIndex changes with each write but has no order.
func (f Fleet) Record(key string) *api.KVPair { return f.server.record(f.Prefix, key) }

// Records reads all keys in a folder below the prefix, such as machines/, past any proxy.
func (f Fleet) Records(folder string) api.KVPairs { return f.server.records(f.Prefix, folder) }

// Wipe deletes all the fleet's keys, and leaves the rest of its server alone.
func (f Fleet) Wipe() {
	if known, found := pasts.Load(f.Prefix); found {
		known.(*past).wiped.Store(true)
	}
	f.server.wipe(f.Prefix)
}

type consulServer struct{ *Consul }

func (consulServer) kind() string { return "consul" }

func (consulServer) flags(addr, prefix string) []string {
	return []string{"--consul", addr, "--consul-prefix", prefix}
}

func (consulServer) startProxy(t testing.TB, addr string) *Proxy { return StartProxy(t, addr) }

func (c consulServer) wipe(prefix string) {
	c.t.Helper()
	_, err := c.API.KV().DeleteTree(prefix+"/", nil)
	must(c.t, err)
}

func (c consulServer) record(prefix, key string) *api.KVPair {
	c.t.Helper()
	pair, _, err := c.API.KV().Get(prefix+"/"+key, &api.QueryOptions{RequireConsistent: true})
	must(c.t, err)
	return pair
}

func (c consulServer) records(prefix, folder string) api.KVPairs {
	c.t.Helper()
	pairs, _, err := c.API.KV().List(prefix+"/"+folder, &api.QueryOptions{RequireConsistent: true})
	must(c.t, err)
	return pairs
}
