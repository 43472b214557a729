package schedule

import (
	"context"
	"sync/atomic"
)

// A Group is a Scheduler that can wait for the tasks that it has started.
type Group struct {
	Scheduler
	running atomic.Int64
	idle    Signal
}

// NewGroup returns a group that starts its tasks on s.
func NewGroup(s Scheduler) *Group { return &Group{Scheduler: s, idle: NewSignal()} }

// Go implements Scheduler.
func (g *Group) Go(name string, task func()) {
	g.running.Add(1)
	g.Scheduler.Go(name, func() {
		task()
		if g.running.Add(-1) == 0 {
			g.idle.Raise()
		}
	})
}

// Join waits until no task of the group is running, or ctx ends. Calls must not overlap.
func (g *Group) Join(ctx context.Context) {
	for g.running.Load() > 0 && ctx.Err() == nil {
		g.Wait(ctx, Forever, g.idle)
	}
}
