// Package embedded is the store of a daemon that runs alone: a table in its state folder.
// Changes are on disk before a commit returns, and commits that arrive together share one write.
//
// Scopes, of which there can be millions, stay on disk until they are read. All other entries are in memory,
// so reading them never waits for the disk. The file is read with plain system calls and is not mapped into memory,
// because a page fault on a hung disk would stop the whole process at its next garbage collection.
package embedded

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"sync"
	"time"
	"unicode/utf8"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/store"
)

const (
	// holder names the one process that can have the store open. Holds are not on disk, since they end with that process.
	holder = "local"
	// diskLimit is the longest that a call waits for the disk.
	diskLimit = 5 * time.Second
	// maxDiskReads bounds the threads that a hung disk can tie up.
	maxDiskReads = 16
)

// Store is a store.Store for values that are JSON on one line.
type Store struct {
	folder    *state.Folder
	journal   *durable.Journal
	saved     *table
	diskReads chan struct{} // holds a token for each read of the disk that is under way

	mu      sync.Mutex
	queue   []*change // waiting for the next write
	writing bool      // whether the goroutine that writes is running
	closed  bool

	savingSince time.Time // zero unless the file is being written
	saveErr     error     // of the last write
}

// Read implements store.Store.
func (s *Store) Read(ctx context.Context, keys ...string) ([]store.Entry, error) {
	entries, complete := s.saved.read(keys)
	if complete == nil {
		return entries, nil
	}
	if err := s.readDisk(ctx, complete); err != nil {
		return nil, err
	}
	return entries, nil
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, folder string) ([]store.Entry, error) {
	return collect(ctx, s, folder, func(entry store.Entry) store.Entry { return entry })
}

// Keys implements store.KeyLister.
func (s *Store) Keys(ctx context.Context, prefix string) ([]string, error) {
	return collect(ctx, s, prefix, func(entry store.Entry) string { return entry.Key })
}

func collect[T any](ctx context.Context, s *Store, prefix string, part func(store.Entry) T) ([]T, error) {
	parts := []T{}
	walk := func() error {
		return s.saved.walk(prefix, func(entry store.Entry) { parts = append(parts, part(entry)) })
	}
	var err error
	if reachesScopes(prefix) {
		err = s.readDisk(ctx, walk)
	} else {
		err = walk()
	}
	if err != nil {
		return nil, err
	}
	return parts, nil
}

// readDisk runs read, and leaves it behind if the disk holds it up.
func (s *Store) readDisk(ctx context.Context, read func() error) error {
	turn, done, limit := s.diskReads, make(chan error, 1), time.After(diskLimit)
	for {
		select {
		case turn <- struct{}{}:
			turn = nil
			go func() {
				done <- read()
				<-s.diskReads
			}()
		case err := <-done:
			return err
		case <-ctx.Done():
			return s.gaveUp(ctx)
		case <-limit:
			return s.stalled()
		}
	}
}

func (s *Store) gaveUp(ctx context.Context) error {
	return fmt.Errorf("stopped waiting for the disk of the state folder %s: %w", s.folder.Path(), ctx.Err())
}

func (s *Store) stalled() error {
	return fmt.Errorf("the disk of the state folder %s has not answered within %v; check the disk and its mount", s.folder.Path(), diskLimit)
}

// Wait implements store.Store. It only looks once, as every writer is in this process and limits are short.
func (s *Store) Wait(ctx context.Context, key string, index uint64, limit time.Duration) error {
	if entries, err := s.Read(ctx, key); err != nil || entries[0].Index != index {
		return err
	}
	clock.Sleep(ctx, limit)
	return ctx.Err()
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, ops ...store.Op) (uint64, error) {
	for _, op := range ops {
		if op.Verb != store.Check && (!utf8.ValidString(op.Over.Key) || !json.Valid(op.Value) || bytes.ContainsRune(op.Value, '\n')) {
			return 0, fmt.Errorf("cannot write %q: the embedded store takes only keys in UTF-8 and values that are JSON on one line", op.Over.Key)
		}
	}
	return s.submit(ctx, &change{ops: ops, apply: func(table *store.Table) (uint64, error) {
		return table.Commit(holder, ops...)
	}})
}

// MaxOps implements store.Store.
func (s *Store) MaxOps() int { return math.MaxInt32 }

// LetGo implements store.Store.
func (s *Store) LetGo(ctx context.Context) error {
	_, err := s.submit(ctx, &change{apply: func(table *store.Table) (uint64, error) {
		table.LetGo(holder)
		return 0, nil
	}})
	return err
}
