package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/store"
)

// diskLimit is the longest that a call waits for the disk.
const diskLimit = 5 * time.Second

var errClosed = errors.New("the embedded store has been closed")

// change is one call's change to the table. One goroutine applies all changes in their order of arrival.
// It takes everything that has arrived as one batch, and writes the file once for it. A change
// therefore waits for at most two writes, the one under way and its own, however many others there are.
type change struct {
	apply func(*store.Table) (store.Receipt, error) // leaves the table as it was if it fails
	ops   []store.Op                                // that apply commits; none for sessions, which are not on disk
	done  chan outcome
}

type outcome struct {
	receipt store.Receipt
	err     error
}

// submit queues a change and waits until reads show it. If submit gives up on a change
// whose write has begun, that change may still land, as store.Store allows.
func (s *Store) submit(ctx context.Context, c *change) (store.Receipt, error) {
	if err := ctx.Err(); err != nil {
		return store.Receipt{}, err
	}
	c.done = make(chan outcome, 1)
	if err := s.enqueue(c); err != nil {
		return store.Receipt{}, err
	}
	var err error
	select {
	case result := <-c.done:
		return result.receipt, result.err
	case <-ctx.Done():
		err = fmt.Errorf("stopped waiting for the disk of the state folder %s: %w", filepath.Dir(s.path), ctx.Err())
	case <-time.After(diskLimit):
		err = s.stalled()
	}
	s.withdraw(c)
	return store.Receipt{}, err
}

func (s *Store) enqueue(c *change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.unlock != nil {
		return errClosed
	}
	s.queue = append(s.queue, c)
	if !s.writing {
		s.writing = true
		go s.writeBatches()
	}
	return nil
}

// withdraw takes a change out of the queue if it is still there, so that the queue does not grow while the disk hangs.
func (s *Store) withdraw(c *change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = slices.DeleteFunc(s.queue, func(queued *change) bool { return queued == c })
}

func (s *Store) writeBatches() {
	for batch := s.takeBatch(); len(batch) > 0; batch = s.takeBatch() {
		// Even a conflict is answered only now, when a new read shows the change that caused it.
		for i, result := range s.writeBatch(batch) {
			batch[i].done <- result
		}
	}
}

// takeBatch empties the queue. If that was empty already, the goroutine that writes must end.
func (s *Store) takeBatch() []*change {
	s.mu.Lock()
	defer s.mu.Unlock()
	batch := s.queue
	s.queue, s.writing = nil, len(batch) > 0
	if !s.writing && s.unlock != nil {
		s.unlock()
	}
	return batch
}

// Close refuses further changes, and does not wait for the disk. It calls unlock once no write is under way,
// which may be after it has returned. Until then, the caller must keep others from the file:
// a write that ended late would put old counters in the place of theirs.
func (s *Store) Close(unlock func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unlock = unlock
	if !s.writing {
		unlock()
	}
}

// writeBatch applies changes to a draft, saves what they wrote, and only then lets reads see it.
func (s *Store) writeBatch(batch []*change) []outcome {
	draft := s.saved.draft(batch)
	outcomes := make([]outcome, len(batch))
	written := map[string]json.RawMessage{}
	needsWrite := false
	for i, c := range batch {
		receipt, err := c.apply(draft)
		outcomes[i] = outcome{receipt, err}
		if err != nil {
			continue
		}
		for _, op := range c.ops {
			needsWrite = true
			if op.Verb != store.Check {
				written[op.Key] = op.Value
			}
		}
	}
	if needsWrite {
		if err := s.save(written); err != nil {
			// Each outcome may rest on an earlier change of the batch, so none of them stands.
			return slices.Repeat([]outcome{{err: err}}, len(batch))
		}
	}
	s.saved.adopt(draft)
	return outcomes
}

func (s *Store) save(written map[string]json.RawMessage) error {
	head := func(recent map[string]json.RawMessage, log *durable.Log) record.Record {
		return &contents{Records: recent, Log: log}
	}
	s.mu.Lock()
	s.savingSince = time.Now()
	s.mu.Unlock()
	err := s.inFolder(func(folder *os.Root) error {
		return s.journal.Save(folder, durable.Change{Entries: written, All: s.saved.all, Head: head})
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.savingSince, s.saveErr = time.Time{}, err
	return err
}

// SaveError says what is wrong with the disk, if anything: the last write failed, or the present one has stalled.
func (s *Store) SaveError() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.savingSince.IsZero() && time.Since(s.savingSince) > diskLimit {
		return s.stalled()
	}
	return s.saveErr
}

func (s *Store) stalled() error {
	return fmt.Errorf("the disk of the state folder %s has not finished a write within %v; check the disk and its mount", filepath.Dir(s.path), diskLimit)
}
