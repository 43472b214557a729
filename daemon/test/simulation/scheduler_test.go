package simulation

import (
	"context"
	"iter"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/schedule"
)

// A task stands for a goroutine. It runs until it waits, and only one runs at a time.
type task struct {
	p       *process
	name    string
	trapped bool // whether a trap can spring at its calls
	resume  func() (struct{}, bool)
	stop    func()
	yield   func(struct{}) bool

	// These describe the present wait.
	turn     int // counts the waits, so that only the first wake-up of each takes effect
	done     <-chan struct{}
	signal   <-chan struct{}
	received bool

	stall time.Duration // for how long the next reading of the clock holds it up
	basis basis         // of its next commit
}

// killed unwinds the tasks of a dead process.
type killed struct{}

// Go implements schedule.Scheduler.
func (p *process) Go(name string, body func()) {
	t := &task{p: p, name: name, trapped: name == leaseTask || name == guardTask || name == refillTask || name == stopTask}
	if parent := p.running; parent != nil && parent.p == p && name != "watch" {
		t.basis, t.trapped = parent.basis, t.trapped || parent.trapped
	}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() { p.survive(recover()) }()
		t.yield = yield
		body()
	})
	p.tasks = append(p.tasks, t)
	t.wakeAfter(0)
}

// Wait implements schedule.Scheduler.
func (p *process) Wait(ctx context.Context, limit time.Duration, signal <-chan struct{}) bool {
	if ready(signal) {
		return true
	}
	if limit <= 0 || ctx.Err() != nil {
		return false
	}
	t := p.running
	if t == nil {
		panic(killed{}) // A deferred call of a task that is being unwound wants to wait.
	}
	if t.name == leaseTask && signal != nil && ctx.Done() != nil {
		p.after(0, p.probeEdges) // A round has just ended.
	}
	t.done, t.signal, t.received = ctx.Done(), signal, false
	if limit != schedule.Forever {
		t.wakeAfter(limit)
	}
	t.park()
	return t.received
}

// Uint64 implements schedule.Scheduler.
func (p *process) Uint64() uint64 { return p.rand.Uint64() }

func ready(channel <-chan struct{}) bool {
	select {
	case <-channel:
		return true
	default:
		return false
	}
}

// poll does what the Go runtime would for the channels that the last piece of code may have signalled.
func (p *process) poll() {
	for _, t := range p.tasks {
		if received := ready(t.signal); received || ready(t.done) {
			t.done, t.signal, t.received = nil, nil, received
			t.wakeAfter(0)
		}
	}
	p.collectWaiters()
	p.noteTrust()
}

// wakeAfter ends the task's present or coming wait after a delay.
func (t *task) wakeAfter(delay time.Duration) {
	turn := t.turn
	t.p.after(delay, func() {
		if t.turn == turn {
			t.run()
		}
	})
}

func (t *task) run() {
	p := t.p
	t.turn++
	t.done, t.signal = nil, nil
	p.running = t
	_, alive := t.resume()
	p.running = nil
	if !alive {
		p.tasks = slices.DeleteFunc(p.tasks, func(other *task) bool { return other == t })
	}
}

func (t *task) park() {
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

// after runs do in the process after d. A pause of the process holds it back, and its death calls it off.
func (p *process) after(d time.Duration, do func()) {
	p.world.after(d, func() {
		switch {
		case p.dead:
		case p.now < p.pausedUntil:
			p.after(p.pausedUntil-p.now+p.upTo(time.Millisecond), do) // Threads come back in any order.
		default:
			do()
			if !p.dead {
				p.poll()
			}
		}
	})
}

func (p *process) unwind() {
	for _, t := range p.tasks {
		t.stop()
	}
	p.tasks = nil
}
