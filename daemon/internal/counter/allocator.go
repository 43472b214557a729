package counter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// Config is what an Allocator works with.
type Config struct {
	Store     store.Store
	Guard     *restore.Guard
	Memory    *memory.Memory
	Resume    *resume.Record
	Clock     *clock.Clock
	Scheduler schedule.Scheduler
	Log       *zap.Logger
	Kinds     Kinds

	AfterAudit func() // if set, it is called after each audit
}

// Allocator is one daemon's access to all counters. It is safe for concurrent use, and holds no lock while it waits.
type Allocator struct {
	config   Config
	lifetime context.Context // of the refills
	wake     schedule.Signal // for Run
	audits   auditState
	resuming resumption

	mu         sync.RWMutex // a buffer's lock comes before this one
	buffers    map[address]*buffer
	held       map[*Kind]int // how many buffers there are
	queues     map[address]*queue
	lookups    int // how many of the queues are for names that the daemon has never seen
	families   map[address]*familyVersion
	failures   map[address]failure
	fullScopes map[address][]byte // since the last TakeSeen
	listings   []listing
	working    []*work
	own        ownChanges
}

// address names one counter.
type address struct {
	kind *Kind
	name string
}

func (a address) key() string { return a.kind.Folder + a.name }

func (a address) String() string { return a.kind.Name + " " + a.name }

// NewAllocator returns an allocator that fetches blocks in the background until lifetime ends.
// It must be made before the guard first reads the store.
func NewAllocator(lifetime context.Context, config Config) *Allocator {
	a := &Allocator{
		config: config, lifetime: lifetime, wake: schedule.NewSignal(),
		buffers: map[address]*buffer{}, held: map[*Kind]int{}, queues: map[address]*queue{},
		families: map[address]*familyVersion{}, failures: map[address]failure{}, fullScopes: map[address][]byte{},
	}
	a.resuming.begin(config, a.now())
	return a
}

// A moment is all that decides whether a block in hand may be served, beside the block itself.
type moment struct {
	clock.Instant
	generation uint64
	paused     bool // no block may be served for now
}

func (a *Allocator) now() moment {
	standing := a.config.Guard.Standing()
	return moment{Instant: a.config.Clock.Now(), generation: standing.Generation, paused: standing.Blocked || a.resuming.underWay.Load()}
}

// NeedsRecovery reports whether anything awaited `idgen recover` when it was last read: all counters, or a single one.
func (a *Allocator) NeedsRecovery() bool {
	return a.config.Guard.Standing().Blocked || a.config.Memory.AnyNeedsRecovery()
}

// Take returns 1 to count positions of a counter if the daemon holds any. Otherwise it returns a Waiter for them,
// unless an earlier caller has waited in vain and the store is still failing. It never waits.
func (a *Allocator) Take(kind *Kind, name string, count uint64) (Block, *Waiter, error) {
	for at := (address{kind, name}); ; {
		b := a.existingBuffer(at)
		if b == nil {
			if err := a.admit(at); err != nil {
				return Block{}, nil, err
			}
			b = a.bufferFor(at)
		}
		if block, waiter, err := a.takeFrom(b, count); !errors.Is(err, errClosed) {
			return block, waiter, err
		}
	}
}

var errClosed = errors.New("the buffer has left the allocator")

// takeFrom serves a request from b, and asks for a block if one is due.
func (a *Allocator) takeFrom(b *buffer, count uint64) (block Block, waiter *Waiter, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return Block{}, nil, errClosed
	}
	now := a.now()
	b.askedAt = now.Mono
	if len(b.waiting) == 0 {
		block = b.take(count, now)
	}
	//safeguard:overdue-fails-at-once
	if block.Count == 0 && b.overdue {
		if err = a.lastFailure(b.address); err != nil {
			a.noteFailure(b.address, err)
		}
	}
	if block.Count == 0 && err == nil {
		b.arrivals++
		waiter = &Waiter{allocator: a, buffer: b, arrival: b.arrivals, count: count, done: make(chan struct{})}
		b.waiting = append(b.waiting, waiter)
	}
	a.enqueue(b, now)
	return block, waiter, err
}

// bufferFor returns the buffer of a counter, and makes one if there is none.
func (a *Allocator) bufferFor(at address) *buffer {
	now := a.config.Clock.Now().Mono
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.buffers[at] == nil {
		a.buffers[at] = &buffer{address: at, askedAt: now}
		a.held[at.kind]++
	}
	return a.buffers[at]
}

func (a *Allocator) existingBuffer(at address) *buffer {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.buffers[at]
}

// eachBuffer calls visit for every buffer, with its lock held.
func (a *Allocator) eachBuffer(visit func(*buffer)) {
	a.mu.RLock()
	all := slices.Collect(maps.Values(a.buffers))
	a.mu.RUnlock()
	for _, b := range all {
		b.mu.Lock()
		if !b.closed {
			visit(b)
		}
		b.mu.Unlock()
	}
}

// closeIfIdle takes a buffer out of the allocator, unless it is in line for a block. It needs b.mu to be held.
func (a *Allocator) closeIfIdle(b *buffer) {
	if b.closed || b.place != notInLine {
		return
	}
	b.closed = true
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.buffers, b.address)
	a.held[b.kind]--
}

// A Waiter is a caller's place among those who wait for a counter's next block.
type Waiter struct {
	allocator *Allocator
	buffer    *buffer
	arrival   uint64 // its number among all who have waited at the buffer, from 1
	count     uint64
	done      chan struct{}
	block     Block
	err       error
}

// Done is closed once Result has positions, or an error that another try would not mend.
func (w *Waiter) Done() <-chan struct{} { return w.done }

// Result ends the wait. Before Done, it gives up the place and returns a STORE error.
func (w *Waiter) Result() (Block, error) {
	b := w.buffer
	b.mu.Lock()
	select {
	case <-w.done:
	default:
		b.waiting = slices.DeleteFunc(b.waiting, func(other *Waiter) bool { return other == w })
		b.overdue = true
		if w.err = w.allocator.lastFailure(b.address); w.err == nil {
			w.err = protocol.Errorf(protocol.Store, "the store has not yet granted values of the %s; try again", b.address)
		}
	}
	b.mu.Unlock()
	if w.err != nil {
		w.allocator.noteFailure(b.address, w.err)
	}
	return w.block, w.err
}

// recently is for how long a request, a refusal or a listing still says something about the next one.
const recently = time.Minute
