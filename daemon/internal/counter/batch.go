package counter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

const (
	updateAttempts = 100

	mostBatch = 250 // counters in one transaction, where the store allows more
)

// errLargeBatch counts as a conflict, because the remedy is the same: a smaller batch.
var errLargeBatch = fmt.Errorf("the records are too large for one transaction: %w", store.ErrConflict)

// A slot is one counter of a batch.
type slot struct {
	address
	entry  store.Entry // as it was read
	record Record      // nil if there is none, or if it is damaged
	damage error
}

// A batch is some counters as one read of the store showed them.
type batch struct {
	slots []slot
	view  restore.View
}

// batchSize returns how many counters one transaction holds, beside the list of changes or their family.
func (a *Allocator) batchSize() int {
	return max(min(a.config.Store.MaxOps()-restore.OwnKeys-1, mostBatch), 1)
}

// inBatches calls attempt for consecutive parts of total counters, each small enough for one transaction. After a conflict
// it tries again with half as many, so that one busy counter cannot hold up its neighbours. step names the work in the status, unless it is empty.
func (a *Allocator) inBatches(ctx context.Context, step string, total int, attempt func(from, to int) error) error {
	most := a.batchSize()
	work := &work{step: step, total: total}
	if total > most && step != "" {
		defer a.show(work)()
	}
	for done, size, conflicts := 0, most, 0; done < total; {
		end := min(done+size, total)
		err := attempt(done, end)
		if err == nil {
			done, size, conflicts = end, min(2*size, most), 0
			work.done.Store(int64(done))
			continue
		}
		conflicts++
		if !errors.Is(err, store.ErrConflict) || conflicts == updateAttempts || ctx.Err() != nil {
			return err
		}
		size = max((end-done)/2, 1)
		schedule.Sleep(ctx, a.config.Scheduler, schedule.UpTo(a.config.Scheduler, time.Duration(conflicts)*time.Millisecond))
	}
	return nil
}

// updateBatch reads counters, and writes the records that change returns in one transaction.
// If other daemons must act on any of them, or remember a new one, that transaction also announces it.
func (a *Allocator) updateBatch(ctx context.Context, counters []address, change func(int, slot, restore.View) (Record, error)) (batch, error) {
	loaded, err := a.loadAll(ctx, counters, ChangesKey)
	if err != nil {
		return loaded, err
	}
	var writes []slot
	var announced []string
	for i, s := range loaded.slots {
		existed, before := s.record != nil, termsOf(s.record)
		s.record, err = change(i, s, loaded.view)
		if err != nil {
			return loaded, err
		}
		if s.record == nil {
			continue
		}
		writes = append(writes, s)
		//safeguard:changes-are-announced
		if existed && termsOf(s.record) != before || !existed && s.kind.Parent == nil {
			announced = append(announced, s.key())
		}
	}
	if len(announced) == 0 {
		return loaded, a.writeAll(ctx, loaded.view, writes)
	}
	announcement, count, err := announce(loaded.view.Entries[len(counters)], announced, a.config.Clock.Now().Wall)
	if err != nil {
		return loaded, err
	}
	if err := a.writeAll(ctx, loaded.view, writes, announcement); err != nil {
		return loaded, err
	}
	a.noteOwnChanges(ownChanges{generation: loaded.view.Generation, from: count - uint64(len(announced)), to: count})
	return loaded, nil
}

// loadAll reads the records of counters, and after them any other keys. Every write of a counter starts here.
func (a *Allocator) loadAll(ctx context.Context, counters []address, otherKeys ...string) (batch, error) {
	keys := make([]string, len(counters))
	for i, at := range counters {
		keys[i] = at.key()
	}
	view, err := a.config.Guard.Read(ctx, append(keys, otherKeys...)...)
	if err != nil {
		return batch{}, err
	}
	if view.Trust == restore.NoFleet {
		return batch{}, view.Refusal()
	}
	loaded := batch{view: view, slots: make([]slot, len(counters))}
	for i, at := range counters {
		loaded.slots[i] = a.decode(at, view.Entries[i], view)
	}
	return loaded, nil
}

// decode reads and remembers one entry.
func (a *Allocator) decode(at address, entry store.Entry, view restore.View) slot {
	s := slot{address: at, entry: entry}
	if !entry.Exists() {
		return s
	}
	s.record, s.damage = at.kind.Decode(at.name, entry.Value)
	if s.damage == nil {
		a.remember(at, s.record, entry.Value, view)
	}
	return s
}

// writeAll stores records in place of those that were read with view, in one transaction with any other ops.
func (a *Allocator) writeAll(ctx context.Context, view restore.View, writes []slot, others ...store.Op) error {
	if len(writes) == 0 {
		return nil
	}
	puts, size := make([]store.Op, len(writes)), 0
	for i, s := range writes {
		puts[i] = s.entry.Put(record.Encode(s.record))
		size += len(puts[i].Value)
	}
	if size > store.MostCommitBytes && len(writes) > 1 {
		return errLargeBatch
	}
	if _, err := a.config.Guard.Commit(ctx, view, slices.Concat(others, puts)...); err != nil {
		return err
	}
	for i, s := range writes {
		a.remember(s.address, s.record, puts[i].Value, view)
	}
	a.config.Memory.SaveSoon()
	return nil
}
