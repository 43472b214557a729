package harness

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/hashicorp/consul/api"
	"github.com/jackc/pgx/v5/pgconn"
)

// outliving collects the cleanups of what may outlive the test that started it.
type outliving struct {
	testing.TB
	cleanups []func()
}

func (o *outliving) Cleanup(cleanup func()) { o.cleanups = append(o.cleanups, cleanup) }

var sharedServer struct {
	sync.Mutex
	postgres *Postgres
	owner    *outliving
	users    int
}

// SharedPostgres returns a server that lives for as long as any test uses it.
func SharedPostgres(t testing.TB) *Postgres {
	t.Helper()
	s := &sharedServer
	s.Lock()
	defer s.Unlock()
	s.users++
	t.Cleanup(func() {
		s.Lock()
		defer s.Unlock()
		if s.users--; s.users == 0 {
			for _, cleanup := range slices.Backward(s.owner.cleanups) {
				cleanup()
			}
			s.postgres = nil
		}
	})
	if s.postgres == nil {
		s.owner = &outliving{TB: t}
		s.postgres = StartPostgres(s.owner)
	}
	return s.postgres
}

func newPostgresFleet(t testing.TB, p *Postgres) Fleet {
	schema := "test_" + randomName()
	pasts.Store(schema, &past{}) // PostgreSQL vouches for itself.
	return Fleet{Addr: p.Addr, Prefix: schema, server: postgresServer{t, p}}
}

type postgresServer struct {
	t      testing.TB
	server *Postgres
}

func (postgresServer) kind() string { return "postgres" }

func (postgresServer) flags(addr, schema string) []string {
	return []string{"--postgres", "postgres://postgres@" + addr + "/postgres?sslmode=disable", "--postgres-schema", schema}
}

func (postgresServer) startProxy(t testing.TB, addr string) *Proxy {
	return StartPostgresProxy(t, addr)
}

func (p postgresServer) wipe(schema string) {
	p.t.Helper()
	_, err := p.server.Query(p.server.URL("postgres"), "DELETE FROM "+schema+".records")
	must(p.t, err)
}

func (p postgresServer) record(schema, key string) *api.KVPair {
	p.t.Helper()
	if pairs := p.selectRecords(schema, "key = $1", key); len(pairs) > 0 {
		return pairs[0]
	}
	return nil
}

func (p postgresServer) records(schema, folder string) api.KVPairs {
	p.t.Helper()
	return p.selectRecords(schema, "starts_with(key, $1)", folder)
}

func (p postgresServer) selectRecords(schema, condition, argument string) (pairs api.KVPairs) {
	p.t.Helper()
	const undefinedTable = "42P01"
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	conn, err := pgconn.Connect(ctx, p.server.URL("postgres")+"?sslmode=disable")
	must(p.t, err)
	defer conn.Close(ctx)
	result := conn.ExecParams(ctx, "SELECT key, convert_from(value, 'UTF8'), version, CASE WHEN held_until > now() THEN holder END FROM "+
		schema+".records WHERE version IS NOT NULL AND "+condition+" ORDER BY key", [][]byte{[]byte(argument)}, nil, nil, nil).Read()
	if refusal, ok := errors.AsType[*pgconn.PgError](result.Err); ok && refusal.Code == undefinedTable {
		return nil // Nobody has run `idgen init`.
	}
	must(p.t, result.Err)
	for _, row := range result.Rows {
		version, err := strconv.ParseInt(string(row[2]), 10, 64)
		must(p.t, err)
		pairs = append(pairs, &api.KVPair{Key: schema + "/" + string(row[0]), Value: row[1], ModifyIndex: uint64(version), Session: string(row[3])})
	}
	return pairs
}

// NewFleet returns a schema that no other test uses, in the database postgres.
func (p *Postgres) NewFleet(t testing.TB) Fleet { return newPostgresFleet(t, p) }
