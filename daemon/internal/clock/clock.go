// Package clock keeps the daemon's time, which follows the wall clock and never goes back.
package clock

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Source reads the wall clock, and a monotonic clock that steps do not affect.
type Source func() (wall time.Time, mono time.Duration)

// System returns the machine's clocks.
func System() Source {
	start := time.Now()
	return func() (time.Time, time.Duration) {
		now := time.Now()
		return now.Round(0), now.Sub(start)
	}
}

// Sleep waits for d of real time, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
}

// Instant is one reading of all three clocks.
type Instant struct {
	Time time.Time // the daemon's time
	Wall time.Time
	Mono time.Duration
	// Jumps counts how often the wall clock has jumped ahead of the monotonic one. A process that was
	// suspended, cloned or reverted sees such a jump, and cannot know what became of its lease and its blocks meanwhile.
	Jumps uint64
}

// LeastJump is by how much the wall clock must step to count as a jump.
const LeastJump = time.Second

// Behind returns how far the wall clock is behind the daemon's time.
func (i Instant) Behind() time.Duration { return i.Time.Sub(i.Wall) }

// Clock is the daemon's time. After a step back within the tolerance it runs at half
// speed until the wall clock has caught up; after a larger one it stands still.
type Clock struct {
	source    Source
	tolerance time.Duration
	latest    atomic.Int64 // the highest time returned, in Unix nanoseconds
	skew      atomic.Int64 // wall minus monotonic clock, in nanoseconds, when that last changed; 0 before the first reading
	jumps     atomic.Uint64

	mu       sync.Mutex
	slowTime int64         // the last time that absorb returned; 0 once the wall clock has caught up
	slowMono time.Duration // the monotonic clock at that moment
}

// New returns a clock that starts at the source's wall time.
func New(source Source, tolerance time.Duration) *Clock {
	return &Clock{source: source, tolerance: tolerance}
}

// Tolerance returns how far the wall clock may be behind while IDs are served.
func (c *Clock) Tolerance() time.Duration { return c.tolerance }

// Now reads the clock. Its Time is at least that of every call that has returned.
func (c *Clock) Now() Instant {
	// latest must be loaded before the wall clock is read. In the other order, a concurrent caller could raise it in
	// between, which would look like a step back.
	latest := c.latest.Load()
	wall, mono := c.source()
	if moved := time.Duration(wall.UnixNano() - int64(mono) - c.skew.Load()); moved.Abs() > LeastJump/10 {
		c.noteStep()
	}
	if wall.UnixNano() < latest {
		return c.absorb()
	}
	c.raise(wall.UnixNano())
	return Instant{Time: wall, Wall: wall, Mono: mono, Jumps: c.jumps.Load()}
}

// noteStep counts a jump if there was one. It reads the clocks again, since the thread may only have been paused between the two.
func (c *Clock) noteStep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	wall, mono := c.source()
	before, skew := c.skew.Load(), wall.UnixNano()-int64(mono)
	if before != 0 && time.Duration(skew-before) >= LeastJump {
		c.jumps.Add(1)
	}
	c.skew.Store(skew)
}

// absorb reads the clock while the wall clock is behind. The daemon's time advances by half of the time
// that has elapsed, but never to more than the tolerance ahead of the wall clock.
func (c *Clock) absorb() Instant {
	c.mu.Lock()
	defer c.mu.Unlock()
	latest := c.latest.Load()
	wall, mono := c.source()
	now := latest
	if c.slowTime == latest {
		now += int64(mono-c.slowMono) / 2
	}
	now = max(min(now, wall.Add(c.tolerance).UnixNano()), latest, wall.UnixNano())
	c.slowTime, c.slowMono = now, mono
	if now == wall.UnixNano() {
		c.slowTime = 0 // caught up
	}
	c.raise(now)
	return Instant{Time: time.Unix(0, now), Wall: wall, Mono: mono, Jumps: c.jumps.Load()}
}

// Advance treats t as a time that Now has returned. If the wall clock is behind it, that is absorbed like a step back.
func (c *Clock) Advance(t time.Time) { c.raise(t.UnixNano()) }

func (c *Clock) raise(now int64) {
	for latest := c.latest.Load(); latest < now && !c.latest.CompareAndSwap(latest, now); {
		latest = c.latest.Load()
	}
}

// StepBetween returns how far the wall clock jumped between two readings. A suspend counts as a step forward.
func StepBetween(earlier, later Instant) time.Duration {
	return later.Wall.Sub(earlier.Wall) - (later.Mono - earlier.Mono)
}

// ToNextSecond returns the time up to the monotonic clock's next whole second.
// Loops that pause for so long wake together, and waking is most of what an idle daemon does.
func (i Instant) ToNextSecond() time.Duration { return time.Second - i.Mono%time.Second }
