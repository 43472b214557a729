package faults

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// values is all that a test has drawn from one fleet. It is checked for duplicates when the test ends.
type values struct {
	t                         *testing.T
	ids, orders, strict, keys harness.Ledger
}

func newValues(t *testing.T) *values {
	v := &values{t: t}
	t.Cleanup(func() {
		if err := errors.Join(v.ids.Check(), v.orders.Check(), v.strict.Check(), v.keys.Check()); err != nil {
			t.Error(err)
		}
	})
	return v
}

func createCounters(d *harness.Daemon) {
	d.Run("sequence", "create", "orders", "--block", "100")
	d.Run("sequence", "create", "strict", "--block", "1")
	d.Run("keys", "create", "links")
}

// tryIDs and tryCounters make one request of each kind, and return the outcomes.
func (v *values) tryIDs(conn *harness.Conn) error {
	runs, err := conn.IDs(500)
	v.ids.Add(conn.RemoteAddr().String(), runs...)
	return err
}

func (v *values) tryCounters(conn *harness.Conn) []error {
	source := conn.RemoteAddr().String()
	orders, ordersErr := conn.Sequence("orders", 70)
	v.orders.Add(source, orders...)
	strict, strictErr := conn.Sequence("strict", 2)
	v.strict.Add(source, strict...)
	keys, _, keysErr := conn.Keys("links", 700)
	v.keys.AddKeys(source, keys...)
	return []error{ordersErr, strictErr, keysErr}
}

// firstID makes one request with no retry, and returns the lowest ID of the reply.
func (v *values) firstID(d *harness.Daemon) uint64 {
	v.t.Helper()
	conn := d.WaitListening().Dial()
	defer conn.Close()
	runs, err := conn.IDs(500)
	check(v.t, err)
	v.ids.Add(d.Socket, runs...)
	return runs[0].First
}

// drawAll waits until each daemon has served every kind, from more than one block.
func (v *values) drawAll(daemons ...*harness.Daemon) {
	v.t.Helper()
	for _, d := range daemons {
		conn := d.WaitListening().Dial()
		for range 3 {
			harness.Eventually(v.t, "values of every kind from "+d.Socket, func() error {
				return errors.Join(append(v.tryCounters(conn), v.tryIDs(conn))...)
			})
		}
	}
}

// drawUntilRefused draws until a daemon has used up what it reserved. Requests for IDs must then get NO_LEASE, and
// those for counters the given status. Every message must contain the phrase.
func (v *values) drawUntilRefused(d *harness.Daemon, status protocol.Status, phrase string) {
	v.t.Helper()
	conn := d.Dial()
	harness.Eventually(v.t, "refusals", func() error {
		wrong := []error{refusal(v.tryIDs(conn), protocol.NoLease, phrase)}
		for _, err := range v.tryCounters(conn) {
			wrong = append(wrong, refusal(err, status, phrase))
		}
		return errors.Join(wrong...)
	})
}

// stream is a caller that draws values in the background. It never retries a call.
type stream struct {
	t      *testing.T
	stop   func()
	served atomic.Int64
	failed atomic.Int64
	first  atomic.Pointer[error] // the first failure
}

// stream draws IDs on one connection, and never redials.
func (v *values) stream(d *harness.Daemon) *stream {
	v.t.Helper()
	conn := d.WaitListening().Dial()
	return v.repeat(func() error { return v.tryIDs(conn) })
}

// streamAcrossRestarts is like stream, but makes each call on a new connection.
func (v *values) streamAcrossRestarts(d *harness.Daemon) *stream {
	return v.repeat(func() error { return onNewConnection(d, v.tryIDs) })
}

func onNewConnection(d *harness.Daemon, call func(*harness.Conn) error) error {
	conn, err := harness.Dial(d.Socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	return call(conn)
}

func (v *values) repeat(call func() error) *stream {
	ctx, cancel := context.WithCancel(v.t.Context())
	var running sync.WaitGroup
	s := &stream{t: v.t, stop: func() { cancel(); running.Wait() }}
	v.t.Cleanup(s.stop)
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if err := call(); err == nil {
				s.served.Add(1)
			} else {
				s.first.CompareAndSwap(nil, &err)
				s.failed.Add(1)
			}
		}
	})
	return s
}

// waitServed waits for some more calls to succeed.
func (s *stream) waitServed() {
	s.t.Helper()
	goal := s.served.Load() + 20
	harness.Eventually(s.t, "IDs", func() error {
		if s.served.Load() < goal {
			return fmt.Errorf("%d calls have succeeded, and %d failed", s.served.Load(), s.failed.Load())
		}
		return nil
	})
}

// wantUnbroken fails the test unless the stream is being served, and no call has ever failed.
func (s *stream) wantUnbroken(despite string) {
	s.t.Helper()
	s.waitServed()
	if first := s.first.Load(); first != nil {
		s.t.Fatalf("%s: %d calls failed, the first with %v", despite, s.failed.Load(), *first)
	}
}
