// Package embedded is the embedded store: a table in memory, whose changes are on disk before each commit returns.
// Commits that arrive together share one write, and reads never wait for the disk.
package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/store"
)

// contents is the head file of the journal. Locks are not in it, since they end with the one process that may open it.
type contents struct {
	record.Header
	Records map[string]json.RawMessage `json:"records"`
	Log     *durable.Log               `json:"log,omitempty"`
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
	journal  *durable.Journal
	inFolder func(write func(*os.Root) error) error

	saved    *table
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
	saved := newTable()
	journal, err := durable.OpenJournal(path, file.Records, file.Log, func(key string, value json.RawMessage) error {
		saved.put(store.Entry{Key: key, Value: value, Index: saved.index})
		return nil
	})
	if err != nil {
		return nil, err
	}
	inFolder := func(write func(*os.Root) error) error { return durable.Beside(path, write) }
	return &Store{path: path, journal: journal, inFolder: inFolder, saved: saved}, nil
}

// SaveWith makes the store reach its folder through inFolder. Call it before the first commit.
func (s *Store) SaveWith(inFolder func(write func(*os.Root) error) error) { s.inFolder = inFolder }

// Read implements store.Store.
func (s *Store) Read(_ context.Context, keys ...string) ([]store.Entry, error) {
	return s.saved.read(keys), nil
}

// List implements store.Store.
func (s *Store) List(_ context.Context, folder string) ([]store.Entry, error) {
	return s.saved.list(folder), nil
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
	return s.submit(ctx, &change{ops: ops, apply: func(table *store.Table) (store.Receipt, error) {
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
	if !s.saved.hasSession(session) {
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
