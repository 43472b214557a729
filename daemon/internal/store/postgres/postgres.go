// Package postgres keeps idgen's records in a table of PostgreSQL 13 or later. The rules are in schema.sql.
// Each call is one transaction in one round trip and leaves nothing in the session, so a pooler may stand in between.
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"encoding/binary"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/memlimit"
	"example.com/idgen/daemon/internal/store"
)

//go:embed schema.sql
var schemaSQL string

// pollInterval is how often Wait looks at its key. Every daemon waits for one all the time.
const pollInterval = time.Second

// Store is a store.Store on PostgreSQL. A hold is a name and an expiry by the server's clock.
// Its indexes are hashes: they have no order, and all change when the server restarts or is replaced.
type Store struct {
	pool    *pool
	address string
	schema  string // quoted
	timeout time.Duration

	holder  string
	holdTTL time.Duration
	hasHeld atomic.Bool
}

// New returns a store in a schema without contacting the server. What the URL leaves out comes from
// the PG* variables and the password file. Each call may take up to timeout, and holds last for holdTTL.
func New(url, schema string, timeout, holdTTL time.Duration) (*Store, error) {
	if err := CheckSchema(schema); err != nil {
		return nil, err
	}
	config, err := parseURL(url, timeout)
	if err != nil {
		return nil, err
	}
	return &Store{
		pool: newPool(url, timeout), address: describe(config), schema: `"` + schema + `"`, timeout: timeout,
		holder: rand.Text(), holdTTL: holdTTL,
	}, nil
}

// Address returns the server and the database, without the user or the password.
func (s *Store) Address() string { return s.address }

// Close drops idle connections.
func (s *Store) Close() { s.pool.closeIdle() }

// MaxOps implements store.Store. The limit only keeps a transaction's locks short.
func (s *Store) MaxOps() int { return 128 }

// Prepare creates the schema and what it holds. If they are there, it needs no right to create anything.
func (s *Store) Prepare(ctx context.Context) error {
	err := s.run(ctx, statement{sql: schemaSQL}, nil)
	if hasCode(err, insufficientPrivilege) {
		return fmt.Errorf("%w by PostgreSQL at %s (%w); run `idgen init` once against a daemon whose role may create the schema %s",
			store.ErrDenied, s.address, err, s.schema)
	}
	return s.explain(err)
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, keys ...string) ([]store.Entry, error) {
	names := make([][]byte, len(keys))
	for i, key := range keys {
		names[i] = []byte(key)
	}
	found := make(map[string]store.Entry, len(keys))
	err := s.run(ctx, statement{"SELECT * FROM " + s.schema + ".read_keys($1)", [][]byte{array(textOID, names)}}, func(row [][]byte) error {
		found[string(row[0])] = entry(row)
		return nil
	})
	if err != nil && !isUnprepared(err) {
		return nil, s.explain(err)
	}
	entries := make([]store.Entry, len(keys))
	for i, key := range keys {
		entries[i] = found[key]
		entries[i].Key = key
	}
	return entries, nil
}

// entry converts a row of the function entries.
func entry(row [][]byte) store.Entry {
	e := store.Entry{Key: string(row[0]), Value: slices.Clone(row[1]), Index: binary.BigEndian.Uint64(row[2]), Holder: string(row[3]), History: store.Broken}
	//safeguard:postgres-history
	if row[4][0] == 0 {
		return e
	}
	e.History = store.Unbroken
	return e
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, folder string) ([]store.Entry, error) {
	return list(ctx, s, "*", folder, entry)
}

// Keys implements store.KeyLister.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	return list(ctx, s, "key", prefix, func(row [][]byte) string { return string(row[0]) })
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`)

// list selects the rows whose keys start with prefix, in order, as far as the daemon has the memory for them.
func list[T any](ctx context.Context, s *Store, columns, prefix string, convert func(row [][]byte) T) ([]T, error) {
	const rowOverhead = 100 // what an entry takes beside its key and value
	var items []T
	room := memlimit.LargestDocument()
	query := "SELECT " + columns + " FROM " + s.schema + `.entries() WHERE key COLLATE "C" LIKE $1 ORDER BY key COLLATE "C"`
	err := s.run(ctx, statement{query, [][]byte{[]byte(likeEscaper.Replace(prefix) + "%")}}, func(row [][]byte) error {
		room -= rowOverhead
		for _, column := range row {
			room -= int64(len(column))
		}
		if room < 0 {
			return fmt.Errorf("a listing has more than the %d MiB that this daemon has the memory for; %s", memlimit.LargestDocument()>>20, memlimit.Remedy)
		}
		items = append(items, convert(row))
		return nil
	})
	if err != nil && !isUnprepared(err) {
		return nil, s.explain(err)
	}
	return items, nil
}

// Wait implements store.Store.
func (s *Store) Wait(ctx context.Context, key string, index uint64, limit time.Duration) error {
	for end := time.Now().Add(limit); time.Now().Before(end); {
		if entries, err := s.Read(ctx, key); err != nil || entries[0].Index != index {
			return err
		}
		select {
		case <-time.After(min(pollInterval, time.Until(end))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

var verbNames = map[store.Verb]string{store.Check: "check", store.Put: "put", store.Hold: "hold", store.Free: "free"}

// Commit implements store.Store. Indexes do not repeat, since each write has a random version.
func (s *Store) Commit(ctx context.Context, ops ...store.Op) (uint64, error) {
	var keys, verbs, indexes, values [][]byte
	for _, op := range slices.SortedFunc(slices.Values(ops), func(a, b store.Op) int { return cmp.Compare(a.Over.Key, b.Over.Key) }) {
		keys, verbs = append(keys, []byte(op.Over.Key)), append(verbs, []byte(verbNames[op.Verb]))
		indexes, values = append(indexes, bigint(op.Over.Index)), append(values, op.Value)
		if op.Verb == store.Hold {
			s.hasHeld.Store(true)
		}
	}
	var index uint64
	err := s.run(ctx, statement{"SELECT " + s.schema + ".commit_ops($1, $2, $3, $4, $5, $6, $7)", [][]byte{
		array(textOID, keys), array(textOID, verbs), array(bigintOID, indexes), array(byteaOID, values),
		bigint(mathrand.Uint64()), []byte(s.holder), interval(s.holdTTL),
	}}, func(row [][]byte) error {
		if row[0] != nil {
			index = binary.BigEndian.Uint64(row[0])
		}
		return nil
	})
	if err != nil {
		return 0, s.explain(err)
	}
	if index == 0 {
		return 0, store.ErrConflict
	}
	return index, nil
}

// LetGo implements store.Store. A hold that a restore brings back keeps its old expiry, and so runs out.
func (s *Store) LetGo(ctx context.Context) error {
	if !s.hasHeld.Load() {
		return nil
	}
	err := s.run(ctx, statement{"SELECT " + s.schema + ".let_go($1)", [][]byte{[]byte(s.holder)}}, nil)
	if isUnprepared(err) {
		return nil
	}
	return s.explain(err)
}
