package counter

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/idgen/protocol"
)

// Stock is what the daemon could serve of a counter without the store.
type Stock struct {
	Kind   *Kind
	Name   string
	InHand uint64
	Lasts  time.Duration // at the recent rate; for a family, the shortest of its scopes
	Strict bool          // whether every request goes to the store, so that there never is any stock
}

// Failure is a counter that has refused a caller within the last minute, through no fault of that caller's, and has had no block since.
type Failure struct {
	Kind *Kind
	Name string
	Err  error // it may name a scope
}

type failure struct {
	err error
	at  time.Duration // on the monotonic clock
}

// Stocks returns those of the counters that were recently drawn from, shortest first. A family stands for all its scopes.
// It does not call the store, but visits every counter in use.
func (a *Allocator) Stocks() []Stock {
	now, stocks := a.now(), map[address]Stock{}
	a.eachBuffer(func(b *buffer) {
		own, inUse := b.stock(now)
		if !inUse {
			return
		}
		if others, ok := stocks[b.group()]; ok {
			own.InHand, own.Lasts = own.InHand+others.InHand, min(own.Lasts, others.Lasts)
		}
		stocks[b.group()] = own
	})
	sorted := slices.DeleteFunc(slices.Collect(maps.Values(stocks)), func(s Stock) bool {
		return s.InHand == 0 && !Live(a.Remembered(s.Kind, s.Name))
	})
	slices.SortFunc(sorted, func(x, y Stock) int {
		return cmp.Or(cmp.Compare(x.Lasts, y.Lasts), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind.Name, y.Kind.Name))
	})
	return sorted
}

// Failures returns the counters that are failing, in order of name. A family stands for all its scopes.
func (a *Allocator) Failures() (failures []Failure) {
	now := a.now()
	a.mu.RLock()
	defer a.mu.RUnlock()
	for at, f := range a.failures {
		if now.Mono-f.at <= recently {
			failures = append(failures, Failure{at.kind, at.name, f.err})
		}
	}
	slices.SortFunc(failures, func(x, y Failure) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(x.Kind.Name, y.Kind.Name))
	})
	return failures
}

func (b *buffer) stock(now moment) (s Stock, inUse bool) {
	const longest = 365 * 24 * time.Hour
	recent, counted := b.served.recent(now.Mono, b.policy.window())
	if recent == 0 {
		return Stock{}, false
	}
	s = Stock{Kind: b.group().kind, Name: b.group().name, InHand: b.inHand(now), Strict: b.policy.Strict()}
	counted = max(counted, min(recently, b.policy.window())) // The first few requests say little about a rate.
	s.Lasts = time.Duration(min(float64(counted)*float64(s.InHand)/float64(recent), float64(longest)))
	if b.policy.Hold > 0 && s.InHand > 0 {
		s.Lasts = min(s.Lasts, b.policy.Hold-b.blocks[len(b.blocks)-1].age(now))
	}
	return s, true
}

// noteFailure records that a caller was refused. Names that the daemon has never seen get little room, since there is no end to them.
func (a *Allocator) noteFailure(at address, err error) {
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && (refusal.Status == protocol.NotFound || refusal.Status == protocol.BadRequest) {
		return
	}
	_, known := a.config.Memory.Counter(at.group().key())
	now := a.config.Clock.Now().Mono
	a.mu.Lock()
	defer a.mu.Unlock()
	if known || len(a.failures) < maxLookups {
		a.failures[at.group()] = failure{err, now}
	}
}

func (a *Allocator) noteSuccess(at address) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.failures, at.group())
}
