package counter

import (
	"slices"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/protocol"
)

// maxProbes bounds the store calls that requests for made-up names can cause.
const maxProbes = 256

// An account is the blocks that this daemon holds of one counter, and the callers who wait for more.
type account struct {
	address

	mu        sync.Mutex
	blocks    []held // in rising order
	waiting   []*Ticket
	refilling bool
	closed    bool   // taken out of the bank, since its record could not be read
	policy    Policy // zero until the record has been read
	floor     uint64
	failure   error // of the last attempt to refill

	size        uint64        // of the last block
	served      uint64        // since that was taken
	filledAt    time.Duration // when that was; like the next two, on the monotonic clock
	prefetchAt  time.Duration // not before this
	rivalsUntil time.Duration
}

type held struct {
	Block
	since clock.Instant // when the write that took it was sent
	fence int64         // the fleet's, then
}

// usable is false for a block from before a rollback, since the store may have granted it again,
// and for one held too long by either clock: a suspend stops the one, and a step back fools the other.
func (h *held) usable(now clock.Instant, hold time.Duration, fence int64) bool {
	return h.fence == fence && (hold == 0 || now.Mono-h.since.Mono < hold && now.Wall.Sub(h.since.Wall) < hold)
}

// A Ticket is a caller's place in the queue for a counter's next block.
type Ticket struct {
	account *account
	count   uint64
	done    chan struct{}
	block   Block
	err     error
}

// Done is closed once Result has a block or a lasting refusal.
func (t *Ticket) Done() <-chan struct{} { return t.done }

// Result ends the wait. Before Done, it gives up the place and returns a STORE error.
func (t *Ticket) Result() (Block, error) {
	a := t.account
	a.mu.Lock()
	defer a.mu.Unlock()
	select {
	case <-t.done:
		return t.block, t.err
	default:
	}
	a.waiting = slices.DeleteFunc(a.waiting, func(other *Ticket) bool { return other == t })
	if a.failure != nil {
		return Block{}, protocol.Errorf(protocol.Store, "cannot take values of the %s: %v; try again when the store is back", a, a.failure)
	}
	return Block{}, protocol.Errorf(protocol.Store, "the store has not yet granted values of the %s; try again", a)
}

func (t *Ticket) finish(block Block, err error) {
	t.block, t.err = block, err
	close(t.done)
}

// Ask returns 1 to count positions of a counter from memory, or else a ticket for them. It never waits.
func (b *Bank) Ask(kind *Kind, name string, count uint64) (Block, *Ticket, error) {
	for {
		a, err := b.account(address{kind, name})
		if err != nil {
			return Block{}, nil, err
		}
		if block, ticket, open := b.ask(a, count); open {
			return block, ticket, nil
		}
	}
}

func (b *Bank) ask(a *account, count uint64) (block Block, ticket *Ticket, open bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return Block{}, nil, false
	}
	// While blocked, each request goes to the store, so that a recovery takes effect everywhere at once.
	now := b.Clock.Now()
	if len(a.waiting) == 0 && !b.Blocked() {
		block = a.take(count, now, b.Fence())
	}
	if block.Count == 0 {
		ticket = &Ticket{account: a, count: count, done: make(chan struct{})}
		a.waiting = append(a.waiting, ticket)
	}
	if !a.refilling && a.wantsMore(now) {
		a.refilling = true
		b.config.Go((&refill{Bank: b, account: a}).run)
	}
	return block, ticket, true
}

func (b *Bank) account(at address) (*account, error) {
	b.mu.RLock()
	a := b.accounts[at]
	b.mu.RUnlock()
	if a != nil {
		return a, nil
	}
	if err := protocol.CheckName(at.name); err != nil {
		return nil, err
	}
	_, exists := b.Counter(at.key())
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.accounts[at] == nil {
		if b.probes >= maxProbes && !exists {
			return nil, protocol.Errorf(protocol.Busy, "%d new names are being looked up in the store; try again", b.probes)
		}
		b.accounts[at] = &account{address: at}
		b.probes++
	}
	return b.accounts[at], nil
}

// take serves from the oldest block that may still be used. It needs a.mu, like the next two.
func (a *account) take(count uint64, now clock.Instant, fence int64) Block {
	for len(a.blocks) > 0 && !a.blocks[0].usable(now, a.policy.Hold, fence) {
		a.blocks = a.blocks[1:]
	}
	if len(a.blocks) == 0 {
		return Block{}
	}
	oldest := &a.blocks[0]
	block := Block{First: oldest.First, Count: min(count, oldest.Count), Record: oldest.Record, Time: now.Wall}
	oldest.First, oldest.Count = oldest.First+block.Count, oldest.Count-block.Count
	if oldest.Count == 0 {
		a.blocks = a.blocks[1:]
	}
	a.served += block.Count
	return block
}

func (a *account) stock() (positions uint64) {
	for _, block := range a.blocks {
		positions += block.Count
	}
	return positions
}

func (a *account) wantsMore(now clock.Instant) bool {
	return len(a.waiting) > 0 || a.size > 0 && !a.policy.Strict() && now.Mono >= a.prefetchAt && a.stock() <= a.size/2
}

// dropBelow discards the held positions that an advance or an import has passed.
func (a *account) dropBelow(floor uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.floor = max(a.floor, floor)
	a.trim()
}

func (a *account) trim() {
	for len(a.blocks) > 0 && a.blocks[0].First < a.floor {
		oldest := &a.blocks[0]
		if passed := a.floor - oldest.First; passed < oldest.Count {
			oldest.First, oldest.Count = a.floor, oldest.Count-passed
		} else {
			a.blocks = a.blocks[1:]
		}
	}
}
