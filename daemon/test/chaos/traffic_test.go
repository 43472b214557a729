package chaos

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// namedLedger holds every value of one kind that a run has drawn.
type namedLedger struct {
	harness.Ledger
	name string
}

// drawn is the contents of one reply: runs or keys.
type drawn struct {
	runs []protocol.Run
	keys []string
}

type draw func(*harness.Conn) (drawn, error)

func ofRuns(runs []protocol.Run, err error) (drawn, error) { return drawn{runs: runs}, err }

func drawIDs(count uint32) draw {
	return func(conn *harness.Conn) (drawn, error) { return ofRuns(conn.IDs(count)) }
}

func drawShardIDs(shard, count uint32) draw {
	return func(conn *harness.Conn) (drawn, error) { return ofRuns(conn.ShardIDs(shard, count)) }
}

func drawSequence(name string, count uint32) draw {
	return func(conn *harness.Conn) (drawn, error) { return ofRuns(conn.Sequence(name, count)) }
}

func drawKeys(pool string, count uint32) draw {
	return func(conn *harness.Conn) (drawn, error) {
		keys, _, err := conn.Keys(pool, count)
		return drawn{keys: keys}, err
	}
}

// caller makes one kind of request of one daemon, over and over.
type caller struct {
	source, socket string
	ledger         *namedLedger
	pause          time.Duration
	draw           draw

	highest atomic.Uint64 // the last value that it was given

	mutex sync.Mutex
	began time.Time // of the latest call
	err   error
}

// servedSince returns nil if the latest call began after since and succeeded.
func (c *caller) servedSince(since time.Time) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.err != nil {
		return fmt.Errorf("%s: %w", c.source, c.err)
	}
	if c.began.Before(since) {
		return fmt.Errorf("%s has not answered yet", c.source)
	}
	return nil
}

// traffic runs callers. It fails the test if values do not rise on a connection,
// if a call hangs, or if a refusal is not one that the faults explain.
type traffic struct {
	t        *testing.T
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	mayBlock atomic.Bool  // from a loss until the recovery
	blocked  atomic.Int64 // how many calls were answered BLOCKED at other times

	mutex    sync.Mutex
	failures map[string]int
	callers  map[*caller]bool // whether each is running
}

func newTraffic(t *testing.T) *traffic {
	tr := &traffic{t: t, failures: map[string]int{}, callers: map[*caller]bool{}}
	tr.ctx, tr.cancel = context.WithCancel(t.Context())
	t.Cleanup(tr.stop)
	return tr
}

func (tr *traffic) stop() {
	tr.cancel()
	tr.running.Wait()
}

// start runs a caller until the traffic stops, or until the returned function is called, which waits for its end.
func (tr *traffic) start(c *caller) (stop func()) {
	ctx, cancel := context.WithCancel(tr.ctx)
	done := make(chan struct{})
	tr.setRunning(c, true)
	tr.running.Go(func() {
		defer close(done)
		defer tr.setRunning(c, false)
		for ; ctx.Err() == nil; time.Sleep(c.pause) {
			if conn, err := harness.Dial(c.socket); err != nil {
				tr.record(c, time.Now(), err)
			} else {
				tr.drawUntilBroken(ctx, c, conn)
			}
		}
	})
	return func() {
		cancel()
		<-done
	}
}

func (tr *traffic) setRunning(c *caller, running bool) {
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	tr.callers[c] = running
}

// calledSince returns nil if each running caller has had an outcome, of whatever kind, for a call that began after since.
func (tr *traffic) calledSince(since time.Time) error {
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	for c, running := range tr.callers {
		c.mutex.Lock()
		began := c.began
		c.mutex.Unlock()
		if running && began.Before(since) {
			return fmt.Errorf("%s has not answered yet", c.source)
		}
	}
	return nil
}

// drawUntilBroken draws until the connection breaks.
func (tr *traffic) drawUntilBroken(ctx context.Context, c *caller, conn *harness.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for highest := uint64(0); ; time.Sleep(c.pause) {
		began := time.Now()
		got, err := c.draw(conn)
		c.ledger.Add(c.source, got.runs...)
		c.ledger.AddKeys(c.source, got.keys...)
		for _, run := range got.runs {
			if run.First <= highest {
				tr.t.Errorf("%s: %s gave %d after %d on one connection", c.ledger.name, c.source, run.First, highest)
			}
			highest = run.Last()
			c.highest.Store(highest)
		}
		if ctx.Err() != nil || !tr.record(c, began, err) {
			return
		}
	}
}

// record judges the outcome of a call, and reports whether its connection is still usable.
func (tr *traffic) record(c *caller, began time.Time, err error) (usable bool) {
	c.mutex.Lock()
	c.began, c.err = began, err
	c.mutex.Unlock()
	if err == nil {
		return true
	}
	kind, explained := "no connection", brokenConnection(err)
	refusal, refused := errors.AsType[*protocol.Error](err)
	if refused {
		kind = refusal.Status.String()
		explained = refusal.Status.Retryable() || refusal.Status == protocol.Blocked
		if refusal.Status == protocol.Blocked && !tr.mayBlock.Load() {
			tr.blocked.Add(1)
		}
	}
	if !explained {
		tr.t.Errorf("%s: %s answered: %v", c.ledger.name, c.source, err)
	}
	tr.mutex.Lock()
	defer tr.mutex.Unlock()
	tr.failures[kind]++
	return refused
}

// brokenConnection tells a daemon that went away from one that hangs or sends nonsense.
func brokenConnection(err error) bool {
	_, fromSystem := errors.AsType[*os.SyscallError](err)
	return fromSystem || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
