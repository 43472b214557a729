// Package local is the embedded store: a table in memory, written to one file before each commit returns.
// Commits that arrive together share one write, and reads never wait for the disk.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/storage/durable"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
)

// contents is the file. Locks are not in it, since they end with the one process that may open it.
type contents struct {
	record.Header
	Records map[string]json.RawMessage `json:"records"`
}

func (c *contents) Validate() error {
	if c.Records == nil {
		return errors.New("it has no records field")
	}
	return nil
}

// Store is a store.Store for values that are JSON. Its caller must keep other processes from the file.
type Store struct {
	path     string
	saveFile func(record.Record) error

	// saved is the table as it is on disk. A table that has been stored here is never changed again.
	saved    atomic.Pointer[store.Table]
	sessions atomic.Int64 // how many have been opened

	mu      sync.Mutex
	queue   []*change // waiting for the next write
	writing bool      // whether the goroutine that writes is running
	unlock  func()    // from Close; nil while the store is open

	savingSince time.Time // zero unless the file is being written
	saveErr     error     // of the last write
}

// Create writes an empty store.
func Create(path string) error {
	return durable.Save(path, &contents{Records: map[string]json.RawMessage{}})
}

// Open reads a store. A missing file gives fs.ErrNotExist.
func Open(path string) (*Store, error) {
	var file contents
	if err := durable.Load(path, &file); err != nil {
		return nil, err
	}
	table := store.NewTable()
	table.Index = 1
	for key, value := range file.Records {
		table.Entries[key] = store.Entry{Key: key, Value: value, Index: table.Index}
	}
	s := &Store{path: path, saveFile: func(r record.Record) error { return durable.Save(path, r) }}
	s.saved.Store(table)
	return s, nil
}

// SaveWith makes the store write its file through save. Call it before the first commit.
func (s *Store) SaveWith(save func(record.Record) error) { s.saveFile = save }

// Read implements store.Store.
func (s *Store) Read(_ context.Context, keys ...string) ([]store.Entry, error) {
	return s.saved.Load().Read(keys...), nil
}

// List implements store.Store.
func (s *Store) List(_ context.Context, folder string) ([]store.Entry, error) {
	return s.saved.Load().List(folder), nil
}

// Wait implements store.Store. It only looks once, as every writer is in this process and limits are short.
func (s *Store) Wait(ctx context.Context, key string, index uint64, limit time.Duration) error {
	if entries, _ := s.Read(ctx, key); entries[0].Index != index {
		return nil
	}
	clock.Sleep(ctx, limit)
	return ctx.Err()
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, ops ...store.Op) (store.Receipt, error) {
	return s.submit(ctx, &change{needsWrite: true, apply: func(table *store.Table) (store.Receipt, error) {
		return table.Commit(ops...)
	}})
}

// MaxOps implements store.Store.
func (s *Store) MaxOps() int { return math.MaxInt32 }

// OpenSession implements store.Store. Sessions last until they are ended or the process is.
func (s *Store) OpenSession(ctx context.Context, _ time.Duration) (string, error) {
	session := "local-" + strconv.FormatInt(s.sessions.Add(1), 10)
	_, err := s.submit(ctx, &change{apply: func(table *store.Table) (store.Receipt, error) {
		table.Sessions[session] = true
		return store.Receipt{}, nil
	}})
	if err != nil {
		return "", err
	}
	return session, nil
}

// RenewSession implements store.Store.
func (s *Store) RenewSession(_ context.Context, session string) error {
	if !s.saved.Load().Sessions[session] {
		return store.ErrGone
	}
	return nil
}

// EndSession implements store.Store.
func (s *Store) EndSession(ctx context.Context, session string) error {
	_, err := s.submit(ctx, &change{apply: func(table *store.Table) (store.Receipt, error) {
		table.EndSession(session)
		return store.Receipt{}, nil
	}})
	return err
}
