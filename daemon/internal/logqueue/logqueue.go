// Package logqueue writes lines to a destination that may stop taking them, such as a pipe that nobody reads.
package logqueue

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Capacity is how many lines may wait for the destination. Further lines are dropped.
	Capacity = 1000

	// writeWait is how long Write waits for a destination that has kept up so far. A line is
	// therefore normally out before the daemon goes on, and a crash does not lose it.
	writeWait = 50 * time.Millisecond
	// syncWait is how long Sync waits for the lines that are still queued.
	syncWait = 500 * time.Millisecond
)

// Writer queues lines for its destination. It is safe for concurrent use,
// and has a goroutine only while there is something to write.
type Writer struct {
	out     io.Writer
	notice  func(dropped uint64) []byte
	dropped atomic.Uint64

	mu      sync.Mutex
	queue   [][]byte
	drained chan struct{} // closed when the goroutine has emptied the queue; nil while there is none

	reported uint64 // how many dropped lines the notices have covered; only the goroutine uses it
}

// New returns a writer to out. When out has caught up after lines were dropped,
// the writer adds the line that notice returns, unless notice is nil.
func New(out io.Writer, notice func(dropped uint64) []byte) *Writer {
	return &Writer{out: out, notice: notice}
}

// Write takes one line. It never fails, and does not wait for a destination that is behind.
func (w *Writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	if len(w.queue) < Capacity {
		w.queue = append(w.queue, slices.Clone(line))
	} else {
		w.dropped.Add(1)
	}
	if w.drained != nil {
		w.mu.Unlock()
		return len(line), nil
	}
	drained := make(chan struct{})
	w.drained = drained
	w.mu.Unlock()

	go w.drain()
	waitFor(drained, writeWait)
	return len(line), nil
}

// Sync waits briefly for the queued lines to be written. It never fails.
func (w *Writer) Sync() error {
	w.mu.Lock()
	drained := w.drained
	w.mu.Unlock()
	if drained != nil {
		waitFor(drained, syncWait)
	}
	return nil
}

// Dropped returns how many lines found the queue full, or were refused by the destination.
func (w *Writer) Dropped() uint64 { return w.dropped.Load() }

func (w *Writer) drain() {
	for line, found := w.next(); found; line, found = w.next() {
		if _, err := w.out.Write(line); err != nil {
			w.dropped.Add(1)
		} else if w.empty() {
			w.reportDropped()
		}
	}
}

// next takes the oldest line from the queue. If there is none, the goroutine must end.
func (w *Writer) next() (line []byte, found bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.queue) == 0 {
		close(w.drained)
		w.queue, w.drained = nil, nil
		return nil, false
	}
	line, w.queue = w.queue[0], w.queue[1:]
	return line, true
}

func (w *Writer) empty() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.queue) == 0
}

func (w *Writer) reportDropped() {
	dropped := w.Dropped()
	if dropped == w.reported || w.notice == nil {
		return
	}
	if _, err := w.out.Write(w.notice(dropped - w.reported)); err == nil {
		w.reported = dropped
	}
}

func waitFor(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
