package harness

import (
	"crypto/rand"
	"strings"

	"github.com/hashicorp/consul/api"
)

// Fleet is a prefix in Consul, and the address at which daemons reach it.
type Fleet struct {
	Addr   string
	Prefix string

	consul *Consul
}

// NewFleet returns a prefix that no other test uses.
func (c *Consul) NewFleet() Fleet {
	prefix := "test-" + strings.ToLower(rand.Text()[:10])
	pasts.Store(prefix, &past{wentBack: c.wentBack})
	return Fleet{Addr: c.Addr, Prefix: prefix, consul: c}
}

// Via returns the same fleet as reached at another address: a Proxy's, or another agent's.
func (f Fleet) Via(addr string) Fleet {
	f.Addr = addr
	return f
}

// Flags returns the flags of serve that make a daemon a member, and then more.
func (f Fleet) Flags(more ...string) []string {
	return append([]string{"--consul", f.Addr, "--consul-prefix", f.Prefix}, more...)
}

// Record reads a key below the prefix, such as machines/5, past any proxy. It is nil if absent.
func (f Fleet) Record(key string) *api.KVPair {
	f.consul.t.Helper()
	pair, _, err := f.consul.API.KV().Get(f.Prefix+"/"+key, &api.QueryOptions{RequireConsistent: true})
	must(f.consul.t, err)
	return pair
}

// Records reads all keys in a folder below the prefix, such as machines/, past any proxy.
func (f Fleet) Records(folder string) api.KVPairs {
	f.consul.t.Helper()
	pairs, _, err := f.consul.API.KV().List(f.Prefix+"/"+folder, &api.QueryOptions{RequireConsistent: true})
	must(f.consul.t, err)
	return pairs
}
