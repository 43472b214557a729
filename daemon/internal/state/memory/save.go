package memory

import (
	"context"
	"fmt"
	"iter"
	"time"

	"go.uber.org/zap"
)

// stallLimit is how long one save may take before the disk counts as stalled, and nobody waits for it any more.
// The memory only serves to notice a rollback, and the running process still has it, so no fault of the disk stops the daemon.
const stallLimit = 750 * time.Millisecond

// An Update is what one save has to write. Its Counters are only those that have changed since the last save that succeeded.
type Update struct {
	Snapshot
	AllCounters iter.Seq2[string, Counter] // as they stand when it is called
}

// takeUpdate needs mu to be held.
func (m *Memory) takeUpdate() Update {
	update := Update{Snapshot: m.snapshot, AllCounters: m.allCounters}
	update.Counters = m.takeCounters(&m.index.unsaved)
	return update
}

// saver is the state of the task that writes the memory to the disk. Memory.mu guards it.
type saver struct {
	running   bool
	startedAt time.Duration // of the save that is under way, on the monotonic clock
	current   chan struct{} // closed when that save ends
	next      chan struct{} // closed when the save after it ends; nil if none has been asked for
	err       error         // of the last save
}

// SaveSoon starts to save the memory if it has changed, and does not wait.
func (m *Memory) SaveSoon() { m.requestSave() }

// Flush saves the memory if it has changed, and waits for that unless the disk is stalled.
func (m *Memory) Flush(ctx context.Context) {
	done := m.requestSave()
	for done != nil && ctx.Err() == nil {
		patience := m.patience()
		if m.config.Scheduler.Wait(ctx, patience, done) || patience <= 0 {
			return
		}
	}
}

// requestSave returns a channel that is closed when all changes so far have been saved, or nil if they are already.
func (m *Memory) requestSave() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.changed && m.saver.err == nil {
		return m.saver.current
	}
	if m.saver.next == nil {
		m.saver.next = make(chan struct{})
	}
	if !m.saver.running {
		m.saver.running, m.saver.startedAt = true, m.config.Clock.Now().Mono
		m.config.Scheduler.Go("save", m.saveWhileAsked)
	}
	return m.saver.next
}

// patience returns how much longer the save that is under way may take before the disk counts as stalled.
func (m *Memory) patience() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.saver.startedAt + stallLimit - m.config.Clock.Now().Mono
}

// saveWhileAsked is the one task that writes to the disk. Requests that come during a save share the next one.
func (m *Memory) saveWhileAsked() {
	m.mu.Lock()
	for m.saver.next != nil {
		update := m.takeUpdate()
		m.changed = false
		m.saver.current, m.saver.next, m.saver.startedAt = m.saver.next, nil, m.config.Clock.Now().Mono
		m.mu.Unlock()

		err := m.config.Save(update)

		m.mu.Lock()
		if err != nil && m.saver.err == nil {
			m.config.Log.Error("cannot save the state folder; after a restart this daemon might not notice a restored store", zap.Error(err))
		}
		if err != nil {
			for key := range update.Counters {
				m.index.unsaved[key] = struct{}{}
			}
		}
		close(m.saver.current)
		m.saver.current, m.saver.err = nil, err
	}
	m.saver.running = false
	m.mu.Unlock()
}

// SaveError says what is wrong with the state folder's disk, if anything: the last save failed, or the present one has stalled.
func (m *Memory) SaveError() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.saver.running && m.config.Clock.Now().Mono-m.saver.startedAt > stallLimit {
		return fmt.Errorf("its disk has not finished a write for over %v; check the disk", stallLimit)
	}
	return m.saver.err
}
