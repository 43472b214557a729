package harness

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Clock is the wall clock of the processes that run under it: the machine's,
// plus an offset. Their monotonic clock is untouched, as in a real step.
// Each reading costs them two context switches, so measure no speed under it.
type Clock struct{ offset atomic.Int64 }

var tryTracing = sync.OnceValue(func() error {
	p, err := spawn(command(0, nil, "true"), &Clock{})
	if err == nil {
		_, err = p.wait()
	}
	return err
})

// NewClock returns a clock for Daemon.Clock that starts offset from the machine's.
func NewClock(t testing.TB, offset time.Duration) *Clock {
	t.Helper()
	if err := tryTracing(); err != nil {
		Skip(t, "to step the clock of one process ("+err.Error()+")",
			"use linux/amd64 with ptrace and seccomp allowed, outside a debugger")
	}
	clock := &Clock{}
	clock.Set(offset)
	return clock
}

// Set steps the clock to offset from the machine's. Negative is behind.
func (c *Clock) Set(offset time.Duration) { c.offset.Store(int64(offset)) }

// Offset returns how far the clock is ahead of the machine's.
func (c *Clock) Offset() time.Duration { return time.Duration(c.offset.Load()) }
