package counter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
)

const (
	updateAttempts = 100
	loadReads      = 3

	mostBatch      = 250       // counters in one transaction, where the store allows more
	mostBatchBytes = 256 << 10 // Consul refuses a transaction with more than about 390 KB of values
)

// errLargeBatch counts as a conflict, because the remedy is the same: a smaller batch.
var errLargeBatch = fmt.Errorf("the records are too large for one transaction: %w", store.ErrConflict)

// A slot is one counter of a batch.
type slot struct {
	address
	index  uint64 // of its key, as it was read
	record Record // nil if there is none, or if it is damaged
	damage error
}

// A batch is some counters as one read of the store showed them.
type batch struct {
	slots   []slot
	view    fleet.View
	putBack bool // whether any of them had to be put back first
}

// inBatches calls attempt for consecutive parts of total counters, each small enough for one transaction. After a conflict
// it tries again with half as many, so that one busy counter cannot hold up its neighbours. step names the work in the status.
func (a *Allocator) inBatches(ctx context.Context, step string, total int, attempt func(from, to int) error) error {
	most := min(a.config.Store.MaxOps()-fleet.SyncKeys-1, mostBatch) // One key is that of the changes.
	most = max(most, 1)
	work := &work{step: step, total: total}
	if total > most {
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
func (a *Allocator) updateBatch(ctx context.Context, counters []address, change func(int, slot, fleet.View) (Record, error)) (batch, error) {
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
	announcement, err := announce(loaded.view.Entries[len(counters)], announced, a.config.Clock.Now().Wall)
	if err != nil {
		return loaded, err
	}
	if err := a.writeAll(ctx, loaded.view, writes, announcement); err != nil {
		return loaded, err
	}
	if before, _ := decodeChanges(loaded.view.Entries[len(counters)]); before.Count > 0 {
		a.audits.noteAnnouncement(span{before.Count, before.Count + uint64(len(announced))})
	}
	return loaded, nil
}

// loadAll reads the records of counters, and after them any other keys. Every write of a counter starts here.
// If a record is behind what this daemon remembers, Sync has stopped all counters, and loadAll first puts the remembered record back.
func (a *Allocator) loadAll(ctx context.Context, counters []address, otherKeys ...string) (batch, error) {
	keys := make([]string, len(counters))
	for i, at := range counters {
		keys[i] = at.key()
	}
	var loaded batch
	for range loadReads {
		// The memory is taken first, so that a write of this daemon's that lands during the read does not look lost.
		remembered := a.config.Memory.Recall(nil, keys).Counters
		view, err := a.config.Fleet.Sync(ctx, slices.Concat(keys, otherKeys)...)
		if err != nil {
			return loaded, err
		}
		loaded.view, loaded.slots = view, make([]slot, len(counters))
		var restored []slot
		for i, at := range counters {
			s := a.decode(at, view.Entries[i])
			if known, ok := remembered[keys[i]]; ok && s.damage == nil && (s.record == nil || s.record.Position().Before(known.Position)) {
				s.record, s.damage = a.restore(at, s.record, known)
				if s.damage == nil {
					restored = append(restored, s)
				}
			}
			loaded.slots[i] = s
		}
		if len(restored) == 0 {
			return loaded, nil
		}
		loaded.putBack = true
		if err := a.writeAll(ctx, view, restored); err != nil {
			return loaded, err
		}
		first := restored[0]
		a.config.Log.Warn("put back a counter from memory", zap.String(first.kind.Name, first.name), zap.Int("others_with_it", len(restored)-1))
	}
	return loaded, fmt.Errorf("the %s keeps going back: %w", counters[0], store.ErrConflict)
}

// decode reads and remembers one entry.
func (a *Allocator) decode(at address, entry store.Entry) slot {
	s := slot{address: at, index: entry.Index}
	if !entry.Exists() {
		return s
	}
	s.record, s.damage = at.kind.Decode(at.name, entry.Value)
	if s.damage == nil {
		a.remember(at, s.record, entry.Value)
	}
	return s
}

// restore returns the record that takes the place of one that a rollback left behind: the one that this daemon remembers.
// It notes how far the counter had fallen, from which a recovery judges how much else may have been lost.
func (a *Allocator) restore(at address, current Record, remembered memory.Counter) (Record, error) {
	r, err := at.kind.Decode(at.name, remembered.Record)
	if err != nil {
		return nil, err
	}
	var fallen uint64
	if current != nil {
		r.Absorb(current, a.config.Clock.Now().Wall)
		// Positions of another life may stand for other values, so all of this life then counts as lost.
		if current.Common().Life == r.Common().Life {
			fallen = min(current.Common().lowest(), r.Common().Next)
		}
	}
	r.Common().NeedsRecovery, r.Common().FellBackTo = true, &fallen
	return r, nil
}

// writeAll stores records in place of those that were read with view, in one transaction with any other ops. The new states
// are on disk before it returns, or a crash would take with it the only sign that a later restore has lost this write.
func (a *Allocator) writeAll(ctx context.Context, view fleet.View, writes []slot, others ...store.Op) error {
	if len(writes) == 0 {
		return nil
	}
	puts, size := make([]store.Op, len(writes)), 0
	for i, s := range writes {
		puts[i] = store.Op{Verb: store.Put, Key: s.key(), Index: s.index, Value: record.Encode(s.record)}
		size += len(puts[i].Value)
	}
	if size > mostBatchBytes && len(writes) > 1 {
		return errLargeBatch
	}
	if _, err := a.config.Fleet.Commit(ctx, view, slices.Concat(view.LeaseCheck, others, puts)...); err != nil {
		return err
	}
	for i, s := range writes {
		a.remember(s.address, s.record, puts[i].Value)
	}
	a.audits.noteWrite(writes[len(writes)-1].address)
	a.config.Memory.Flush(ctx)
	return nil
}
