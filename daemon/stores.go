//go:build unix

package daemon

import (
	"cmp"
	"strings"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/internal/store/consul"
	"example.com/idgen/daemon/internal/store/embedded"
	"example.com/idgen/daemon/internal/store/postgres"
	"example.com/idgen/daemon/internal/tokenfile"
)

// closableStore is a store that the daemon has opened.
type closableStore interface {
	store.Store
	Close()
}

// sharedStore is a fleet's store, with all else about it that depends on its kind.
type sharedStore struct {
	records   closableStore
	address   string
	fleet     string          // what tells this fleet from others at the address, as the state folder remembers it
	shown     string          // both, for the status
	logFields []zap.Field     // both, for the log
	token     *tokenfile.File // nil for none
}

func (p *plan) isEmbedded() bool { return p.shared.records == nil }

func (p *plan) openStore(folder *state.Folder) (closableStore, error) {
	if p.isEmbedded() {
		return embedded.Open(folder)
	}
	return p.shared.records, nil
}

func (p *plan) checkStore() (err error) {
	if err := p.chooseStore(); err != nil {
		return err
	}
	if p.Store == StoreLocal {
		p.LeaseTTL = lease.ShortReservation
		return nil
	}
	if p.Reservation < p.LeaseTTL {
		return wrong("reservation", "%v is shorter than the lease-ttl, %v; raise the one or lower the other", p.Reservation, p.LeaseTTL)
	}
	// The timeout of a call is long enough for a slow server, and short enough to allow several tries within one lease.
	timeout := min(max(p.LeaseTTL/6, 2*time.Second), 5*time.Second)
	if p.Store == StoreConsul {
		p.shared, err = p.onConsul(timeout)
	} else {
		p.shared, err = p.onPostgres(timeout)
	}
	return err
}

// chooseStore settles p.Store, and refuses settings that point to different stores.
func (p *plan) chooseStore() error {
	addressed := StoreLocal
	switch {
	case p.Consul != "" && p.Postgres != "":
		return wrong("postgres", "a Consul address is set too, and a daemon has one store; leave one of them out")
	case p.Consul != "":
		addressed = StoreConsul
	case p.Postgres != "":
		addressed = StorePostgres
	}
	switch {
	case p.Store == "":
		p.Store = addressed
		return checkDefaultStore(p.Store)
	case strings.Contains(p.Store, "://"): // which may hold a password, and so is not quoted
		return wrong("store", "this takes consul, postgres or local; give an address with --consul or --postgres")
	case p.Store != StoreConsul && p.Store != StorePostgres && p.Store != StoreLocal:
		return wrong("store", "%q is not a store; use consul, postgres or local", p.Store)
	case addressed == StoreConsul && p.Store != addressed:
		return wrong("store", "the store is %s, but a Consul address is set too; leave one of them out", p.Store)
	case addressed == StorePostgres && p.Store != addressed:
		return wrong("store", "the store is %s, but a PostgreSQL URL is set too; leave one of them out", p.Store)
	}
	return nil
}

func (p *plan) onConsul(timeout time.Duration) (sharedStore, error) {
	p.ConsulPrefix = strings.Trim(p.ConsulPrefix, "/")
	if err := consul.CheckPrefix(p.ConsulPrefix); err != nil {
		return sharedStore{}, wrong("consul-prefix", "%w", err)
	}
	s, err := consul.New(p.Consul, p.ConsulPrefix, timeout, p.LeaseTTL)
	if err != nil {
		return sharedStore{}, wrong("consul", "%w", err)
	}
	return sharedStore{
		records: s, address: s.Address(), fleet: p.ConsulPrefix, shown: s.Address() + ", prefix " + p.ConsulPrefix, token: s.TokenFile(),
		logFields: []zap.Field{zap.String("consul", s.Address()), zap.String("consul_prefix", p.ConsulPrefix)},
	}, nil
}

func (p *plan) onPostgres(timeout time.Duration) (sharedStore, error) {
	if err := postgres.CheckSchema(p.PostgresSchema); err != nil {
		return sharedStore{}, wrong("postgres-schema", "%w", err)
	}
	s, err := postgres.New(cmp.Or(p.Postgres, "postgres://"), p.PostgresSchema, timeout, p.LeaseTTL)
	if err != nil {
		return sharedStore{}, wrong("postgres", "%w", err)
	}
	return sharedStore{
		records: s, address: s.Address(), shown: s.Address() + ", schema " + p.PostgresSchema,
		fleet:     "postgres:" + p.PostgresSchema, // No prefix in Consul has a colon.
		logFields: []zap.Field{zap.String("postgres", s.Address()), zap.String("postgres_schema", p.PostgresSchema)},
	}, nil
}
