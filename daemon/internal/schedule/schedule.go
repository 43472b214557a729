// Package schedule is the core's only way to start a task, to wait, and to draw a random number.
// The daemon uses goroutines and real time. The simulation passes a scheduler of its own, and so
// runs the very same loops on one thread in virtual time.
package schedule

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

// Forever is the limit of a wait that only a signal or its context ends.
const Forever = time.Duration(math.MaxInt64)

// Scheduler runs tasks. A task must hold no mutex while it waits or calls the store.
type Scheduler interface {
	// Go starts a task. The name says what the task is for.
	Go(name string, task func())
	// Wait receives from signal, and reports whether it did so before limit passed or ctx ended.
	// With a nil signal it only sleeps. With a limit of zero or less it never waits.
	Wait(ctx context.Context, limit time.Duration, signal <-chan struct{}) bool
	// Uint64 returns a random number, which makes a Scheduler a rand.Source.
	Uint64() uint64
}

// System is the Scheduler of goroutines and real time.
type System struct{}

// Go implements Scheduler.
func (System) Go(_ string, task func()) { go task() }

// Wait implements Scheduler.
func (System) Wait(ctx context.Context, limit time.Duration, signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
	}
	if limit <= 0 {
		return false
	}
	if signal == nil && ctx.Done() == nil {
		time.Sleep(limit) // A request that waits for the next tick then allocates no timer.
		return false
	}
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-signal:
		return true
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// Uint64 implements Scheduler.
func (System) Uint64() uint64 { return rand.Uint64() }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, s Scheduler, d time.Duration) { s.Wait(ctx, d, nil) }

// UpTo returns a random duration from zero to most.
func UpTo(s Scheduler, most time.Duration) time.Duration {
	return time.Duration(s.Uint64() % uint64(max(most, 0)+1))
}

// WithTimeout is context.WithTimeout in the scheduler's time.
func WithTimeout(ctx context.Context, s Scheduler, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	s.Go("timeout", func() {
		defer cancel()
		Sleep(ctx, s, limit)
	})
	return ctx, cancel
}

// A Signal wakes one task. Raising it many times before that task waits counts as once.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
