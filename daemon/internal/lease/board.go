package lease

import (
	"cmp"
	"fmt"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// stuckAfter is well above a pause between renewals plus the time limits of a round's calls.
const stuckAfter = 2 * time.Minute

// Board is where the Keeper shows its leases to requests and reports, and where they ask it for work. It is safe for concurrent use.
type Board struct {
	layout layout.Layout
	clock  *clock.Clock

	wanted      atomic.Pointer[wanted]
	held        atomic.Pointer[[]uint64]
	holders     atomic.Pointer[map[uint64]string] // the host of each number that another daemon held at the last listing
	reservation atomic.Pointer[Reservation]
	failure     atomic.Pointer[error]
	heartbeat   atomic.Int64 // when the last round or commit began, on the monotonic clock

	newNumbers atomic.Pointer[Numbers]
	hurry      atomic.Bool
	wake       schedule.Signal
}

// wanted is the numbers that the daemon may have, and the grant of each lease by the first of its choices.
type wanted struct {
	numbers Numbers
	grants  map[uint64]*Grant
}

// Allowed returns the machine numbers that the daemon may choose from, or the shards that it should hold.
func (b *Board) Allowed() Numbers { return b.wanted.Load().numbers }

// Machine returns the grant of the machine number. The layout must have one.
func (b *Board) Machine() *Grant { return b.Shard(b.Allowed().At(0)) }

// Shard returns the grant of a shard, or nil if the shard is not among those wanted.
func (b *Board) Shard(shard uint64) *Grant { return b.wanted.Load().grants[shard] }

// Spans returns the span of each lease that has one, with its grant.
func (b *Board) Spans(yield func(*Grant, *Span) bool) {
	for _, grant := range b.wanted.Load().grants {
		if span := grant.Span(); span != nil && !yield(grant, span) {
			return
		}
	}
}

// Held returns the numbers that had a span after the last round, in rising order. The caller must not change it.
func (b *Board) Held() []uint64 { return *cmp.Or(b.held.Load(), new([]uint64)) }

// Holder returns the other host that held a shard at the last renewal.
func (b *Board) Holder(shard uint64) (string, bool) {
	host, ok := (*cmp.Or(b.holders.Load(), new(map[uint64]string)))[shard]
	return host, ok
}

// LastReservation returns the last reservation that the store confirmed to this process. It is zero before the first.
func (b *Board) LastReservation() Reservation { return *cmp.Or(b.reservation.Load(), &Reservation{}) }

// Failure returns why the store could not be used in the last round, or nil.
func (b *Board) Failure() error { return *cmp.Or(b.failure.Load(), new(error)) }

// Alive reports whether rounds are still being taken, with success or without.
func (b *Board) Alive() bool {
	return b.clock.Now().Mono-time.Duration(b.heartbeat.Load()) < stuckAfter
}

// SetShards changes which shards the daemon should hold.
func (b *Board) SetShards(shards Numbers) {
	b.newNumbers.Store(&shards)
	b.wake.Raise()
}

// Hurry asks for a renewal now.
func (b *Board) Hurry() {
	b.hurry.Store(true)
	b.wake.Raise()
}

// Reconsider has the leases that are waiting look again now.
func (b *Board) Reconsider() { b.wake.Raise() }

// Waiting returns why a grant's lease cannot be claimed or renewed now, or nil. Its span may be good for a while yet.
func (g *Grant) Waiting() *Unavailable { return g.unavailable.Load() }

// Explain says why grant does not cover now. With soon, that is about to change, and waiting is worthwhile.
func (b *Board) Explain(grant *Grant, now clock.Instant) (why Unavailable, soon bool) {
	span, waiting, failure, field := grant.Span(), grant.Waiting(), b.Failure(), Field(b.layout)
	var ended string
	if span != nil {
		ended = fmt.Sprintf("the lease on %s %d ran out", field, span.Number)
		if span.Jumps != now.Jumps {
			ended = fmt.Sprintf("the clock jumped ahead, as it does in a machine that was suspended or cloned, so the lease on %s %d has to be confirmed", field, span.Number)
		}
	}
	switch {
	case span != nil && b.layout.TickAt(now.Time) < span.Floor && now.Mono < span.Deadline:
		why.Until = b.layout.TimeOf(span.Floor)
		why.Reason = fmt.Sprintf("%s %d may have been used up to %s; wait until then", field, span.Number, why.Until.Format(time.RFC3339))
	case span != nil && failure != nil:
		why.Reason = fmt.Sprintf("%s: %v. Bring the store back; idgen recovers by itself", ended, failure)
	case failure != nil:
		why.Reason = fmt.Sprintf("cannot lease a %s: %v. Bring the store back or correct the settings; idgen keeps trying", field, failure)
	case waiting != nil:
		why, soon = *waiting, now.Mono < waiting.soonUntil
	case span != nil:
		b.Hurry()
		why.Reason, soon = ended+", and the store has not yet answered; try again", true
	default:
		why.Reason, soon = fmt.Sprintf("waiting for the store to grant a %s; try again", field), true
	}
	why.Status = cmp.Or(why.Status, protocol.NoLease)
	return why, soon
}
