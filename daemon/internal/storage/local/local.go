// Package local is the embedded store: a table in memory, written to one file before each commit returns.
package local

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"sync"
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

	mu       sync.Mutex
	table    *store.Table
	sessions int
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
	return &Store{path: path, table: table, saveFile: func(r record.Record) error { return durable.Save(path, r) }}, nil
}

// SaveWith makes the store write its file through save. Call it before the first commit.
func (s *Store) SaveWith(save func(record.Record) error) { s.saveFile = save }

// Read implements store.Store.
func (s *Store) Read(_ context.Context, keys ...string) ([]store.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table.Read(keys...), nil
}

// List implements store.Store.
func (s *Store) List(_ context.Context, folder string) ([]store.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.table.List(folder), nil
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
func (s *Store) Commit(_ context.Context, ops ...store.Op) (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.table.Clone()
	index, err := next.Commit(ops...)
	if err != nil {
		return 0, err
	}
	file := contents{Records: make(map[string]json.RawMessage, len(next.Entries))}
	for key, entry := range next.Entries {
		file.Records[key] = entry.Value
	}
	if err := s.saveFile(&file); err != nil {
		return 0, err
	}
	s.table = next
	return index, nil
}

// MaxOps implements store.Store.
func (s *Store) MaxOps() int { return math.MaxInt32 }

// OpenSession implements store.Store. Sessions last until they are ended or the process is.
func (s *Store) OpenSession(context.Context, time.Duration) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sessions++
	session := "local-" + strconv.Itoa(s.sessions)
	s.table.Sessions[session] = true
	return session, nil
}

// RenewSession implements store.Store.
func (s *Store) RenewSession(_ context.Context, session string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.table.Sessions[session] {
		return store.ErrGone
	}
	return nil
}

// EndSession implements store.Store.
func (s *Store) EndSession(_ context.Context, session string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.table.EndSession(session)
	return nil
}
