package counter

import (
	"context"
	"sync"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

// maxLookups bounds the calls to the store that requests for made-up names can have under way.
const maxLookups = 256

// Config is what an Allocator works with.
type Config struct {
	Store     store.Store
	Guard     *restore.Guard
	Resume    *resume.Record
	Memory    *memory.Memory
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

	mu       sync.RWMutex
	buffers  map[address]*buffer
	families map[address]*familyState
	lookups  int // buffers whose record has not been read yet
	working  []*work

	evictable  []*buffer // of scopes, in the order of their turns
	mostScopes int

	seenScopes map[string][]byte // by name, since the last TakeSeen

	wake   schedule.Signal // for Run
	audits auditState
}

// address names one counter.
type address struct {
	kind *Kind
	name string
}

func (a address) key() string { return a.kind.Folder + a.name }

func (a address) String() string { return a.kind.Name + " " + a.name }

// NewAllocator returns an allocator that holds no blocks yet. It fetches them in the background until lifetime ends.
func NewAllocator(lifetime context.Context, config Config) *Allocator {
	return &Allocator{config: config, lifetime: lifetime, buffers: map[address]*buffer{}, families: map[address]*familyState{}, mostScopes: mostScopesHeld,
		seenScopes: map[string][]byte{}, wake: schedule.NewSignal()}
}

// NeedsRecovery reports whether anything awaited `idgen recover` when it was last read: all counters, or a single one.
func (a *Allocator) NeedsRecovery() bool {
	return a.config.Guard.Standing().Blocked || a.config.Memory.AnyNeedsRecovery()
}

// Stop ends the allocator's work. Call it once all tasks and requests have ended.
func (a *Allocator) Stop() {}

// Take returns 1 to count positions of a counter if the daemon holds any. Otherwise it returns a Waiter for them. It never waits.
func (a *Allocator) Take(kind *Kind, name string, count uint64) (Block, *Waiter, error) {
	for {
		b, err := a.bufferFor(address{kind, name})
		if err != nil {
			return Block{}, nil, err
		}
		if block, waiter, open := a.takeFrom(b, count); open {
			return block, waiter, nil
		}
	}
}

// takeFrom serves a request from b, and starts a refill if one is due. It does nothing if b has been closed meanwhile.
func (a *Allocator) takeFrom(b *buffer, count uint64) (block Block, waiter *Waiter, open bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return Block{}, nil, false
	}
	// While the fleet awaits recovery, each request goes to the store, so that the recovery takes effect everywhere at once.
	now, standing := a.config.Clock.Now(), a.config.Guard.Standing()
	if len(b.waiting) == 0 && !standing.Blocked {
		block = b.take(count, now, standing.Generation)
	}
	b.used = b.arrivals > 0 // The request that made the buffer does not count.
	if block.Count == 0 {
		b.arrivals++
		waiter = &Waiter{buffer: b, arrival: b.arrivals, count: count, done: make(chan struct{})}
		b.waiting = append(b.waiting, waiter)
	}
	if !b.refilling && b.wantsMore(now) {
		b.refilling = true
		a.config.Scheduler.Go("refill", func() { a.refill(a.lifetime, b) })
	}
	return block, waiter, true
}

// bufferFor returns the buffer of a counter, and makes one if there is none.
func (a *Allocator) bufferFor(at address) (*buffer, error) {
	if b := a.existingBuffer(at); b != nil {
		return b, nil
	}
	if err := at.kind.CheckName(at.name); err != nil {
		return nil, err
	}
	_, exists := a.config.Memory.Counter(at.key())
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.buffers[at] == nil {
		if a.lookups >= maxLookups && !exists {
			return nil, protocol.Errorf(protocol.Busy, "%d new names are being looked up in the store; try again", a.lookups)
		}
		a.buffers[at] = &buffer{address: at}
		a.lookups++
	}
	return a.buffers[at], nil
}

func (a *Allocator) existingBuffer(at address) *buffer {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.buffers[at]
}

// endLookup notes that the first read of a buffer's record is over. A buffer that was closed for lack of a record is removed.
func (a *Allocator) endLookup(b *buffer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lookups--
	if b.closed {
		delete(a.buffers, b.address)
	}
}
