package service

import (
	"maps"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/protocol"
)

// A user may draw this much of a counter at once: a share of all its values, but never less than an honest import could need.
const (
	burstShare = 0.01
	leastBurst = 1_000_000
	// endless is a number of values that nobody can draw, so a counter that has more needs no limit.
	endless = 1 << 56
)

// A drawer is one user, or one TCP address, at one sequence, scope or pool.
type drawer struct {
	uid     int64
	address netip.Addr
	kind    *counter.Kind
	name    string
}

// drainLimit keeps one user from using up a counter in less than the drain time. Its times are on the monotonic clock.
type drainLimit struct {
	drainTime time.Duration // 0 for no limit

	refusesUntil atomic.Int64 // the latest time until which any drawer is refused, so that others need no lock
	mu           sync.Mutex
	debts        map[drawer]debt
	sweepAt      int // the number of debts at which those that are paid are dropped
}

// A debt is what a drawer has taken ahead of its rate.
type debt struct {
	paidAt, refusedUntil time.Duration
}

func newDrainLimit(drainTime time.Duration) *drainLimit {
	return &drainLimit{drainTime: drainTime, debts: map[drawer]debt{}}
}

// check refuses a drawer who has run too far ahead.
func (l *drainLimit) check(who drawer, now time.Duration) error {
	if int64(now) >= l.refusesUntil.Load() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	//safeguard:drain-limit
	if wait := l.debts[who].refusedUntil - now; wait > 0 {
		return protocol.Errorf(protocol.Busy, "at this rate this user would use up the %s %s in less than %v; try again in %v, "+
			"or lower --drain-time, which 0 turns off", who.kind.Name, who.name, l.drainTime, wait.Round(time.Millisecond))
	}
	return nil
}

// charge counts count values of a counter that has capacity in all against a drawer.
func (l *drainLimit) charge(who drawer, count, capacity uint64, now time.Duration) {
	if l.drainTime == 0 || capacity <= leastBurst || capacity >= endless {
		return
	}
	timeFor := func(values float64) time.Duration {
		return time.Duration(values / float64(capacity) * float64(l.drainTime))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.debts) >= l.sweepAt {
		maps.DeleteFunc(l.debts, func(_ drawer, d debt) bool { return d.paidAt <= now })
		l.sweepAt = 2*len(l.debts) + 64
	}
	who.name = strings.Clone(who.name) // It may lie in the request's buffer.
	d := l.debts[who]
	d.paidAt = max(d.paidAt, now) + timeFor(float64(count))
	d.refusedUntil = d.paidAt - timeFor(max(burstShare*float64(capacity), leastBurst))
	l.debts[who] = d
	l.refusesUntil.Store(max(l.refusesUntil.Load(), int64(d.refusedUntil)))
}

// block takes up to count positions of a counter for the caller.
func (c *Caller) block(kind *counter.Kind, name string, count uint32, spent time.Duration) (counter.Block, error) {
	s, who := c.service, drawer{c.peer.UID, c.peer.Address, kind, name}
	now := s.config.Clock.Now().Mono
	if err := s.drain.check(who, now); err != nil {
		return counter.Block{}, err
	}
	block, err := s.block(kind, name, count, spent)
	if err == nil && !block.Record.Policy().Reuses { // Keys that come back cannot be used up.
		s.drain.charge(who, block.Count, block.Record.Common().Next+block.Record.Left(), now)
	}
	return block, err
}
