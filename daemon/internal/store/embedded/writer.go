package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/store"
)

// maxScopesInMemory is how many scopes may gather in memory, as in an import, before the next write archives them.
const maxScopesInMemory = 20_000

var errClosed = errors.New("the embedded store has been closed")

// change is one call's change to the table. One goroutine applies all changes in their order of arrival.
// It takes everything that has arrived as one batch, and writes the file once for it. A change
// therefore waits for at most two writes, the one under way and its own, however many others there are.
type change struct {
	apply func(*store.Table) (uint64, error) // leaves the table as it was if it fails
	ops   []store.Op                         // that apply commits; none for LetGo, since holds are not on disk
	done  chan outcome
}

type outcome struct {
	index uint64
	err   error
}

// submit queues a change and waits until reads show it. If submit gives up on a change
// whose write has begun, that change may still land, as store.Store allows.
func (s *Store) submit(ctx context.Context, c *change) (uint64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	c.done = make(chan outcome, 1)
	if err := s.enqueue(c); err != nil {
		return 0, err
	}
	var err error
	select {
	case result := <-c.done:
		return result.index, result.err
	case <-ctx.Done():
		err = s.gaveUp(ctx)
	case <-time.After(diskLimit):
		err = s.stalled()
	}
	s.withdraw(c)
	return 0, err
}

func (s *Store) enqueue(c *change) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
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
	return batch
}

// Close refuses further changes, and does not wait for the disk.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

// writeBatch applies changes to a draft, saves what they wrote, and only then lets reads see it.
func (s *Store) writeBatch(batch []*change) []outcome {
	draft := s.saved.newDraft()
	outcomes := make([]outcome, len(batch))
	written := map[string]json.RawMessage{}
	committed := false
	for i, c := range batch {
		if outcomes[i].err = s.saved.extend(draft, c.ops); outcomes[i].err == nil {
			outcomes[i].index, outcomes[i].err = c.apply(draft)
		}
		if outcomes[i].err != nil {
			continue
		}
		for _, op := range c.ops {
			committed = true
			if op.Verb != store.Check {
				written[op.Over.Key] = op.Value
			}
		}
	}
	if committed {
		if err := s.save(written); err != nil {
			// Each outcome may rest on an earlier change of the batch, so none of them stands.
			return slices.Repeat([]outcome{{err: err}}, len(batch))
		}
	}
	s.saved.adopt(draft, written)
	return outcomes
}

// save writes values to the disk. Without any, it only makes sure that the folder is still this daemon's.
func (s *Store) save(written map[string]json.RawMessage) error {
	if len(written) == 0 {
		return s.folder.Write(func(*os.Root) error { return nil })
	}
	change := durable.Change{
		Entries: written, Table: s.saved.contents, Compact: len(s.saved.folders[scopes]) > maxScopesInMemory,
		Head: func(recent map[string]json.RawMessage, log *durable.Log) any { return head{Records: recent, Log: log} },
	}
	s.mu.Lock()
	s.savingSince = time.Now()
	s.mu.Unlock()
	err := s.folder.Write(func(folder *os.Root) error { return s.journal.Save(folder, change) })
	s.saved.useArchive(s.journal.Archive())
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
