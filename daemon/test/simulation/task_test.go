package simulation

import (
	"context"
	"iter"
	"slices"
	"time"
)

// A task stands for a goroutine. It runs until it parks, and only one runs at a time.
type task struct {
	p      *process
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	turn   int // makes all wake-ups but the first of each park void

	stall time.Duration // for how long the next reading of the clock holds it up
	basis basis         // of its next commit
}

// killed unwinds the tasks of a dead process.
type killed struct{}

func (p *process) spawn(body func()) *task {
	t := &task{p: p}
	t.resume, t.stop = iter.Pull(func(yield func(struct{}) bool) {
		defer func() { p.survive(recover()) }()
		t.yield = yield
		body()
	})
	p.tasks = append(p.tasks, t)
	t.wakeAfter(0)
	return t
}

// waker returns a function that ends the task's present or coming park after a delay.
func (t *task) waker() func(time.Duration) {
	turn := t.turn
	return func(delay time.Duration) {
		t.p.after(delay, func() {
			if t.turn == turn {
				t.run()
			}
		})
	}
}

func (t *task) wakeAfter(delay time.Duration) { t.waker()(delay) }

func (t *task) run() {
	p := t.p
	t.turn++
	p.running = t
	_, alive := t.resume()
	p.running = nil
	if !alive {
		p.tasks = slices.DeleteFunc(p.tasks, func(other *task) bool { return other == t })
	}
	if !p.dead {
		p.poll()
	}
}

func (t *task) park() {
	if !t.yield(struct{}{}) {
		panic(killed{})
	}
}

// sleep parks the running task.
func (p *process) sleep(ctx context.Context, d time.Duration) {
	if ctx.Err() == nil && d > 0 {
		p.running.wakeAfter(d)
		p.running.park()
	}
}

// after is the world's, for what a pause holds back and death calls off.
func (p *process) after(d time.Duration, do func()) {
	p.world.after(d, func() {
		switch {
		case p.dead:
		case p.now < p.pausedUntil:
			p.after(p.pausedUntil-p.now+p.upTo(time.Millisecond), do) // threads come back in any order
		default:
			do()
		}
	})
}

func (p *process) unwind() {
	for _, t := range p.tasks {
		t.stop()
	}
	p.tasks = nil
}
