// Package lease keeps machine numbers and shards, and the ceilings that make their IDs unique.
// docs/architecture.md gives the argument.
package lease

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol/layout"
)

const (
	// ShortReservation is all that a daemon reserves just after a crash, so that a crash loop ties up few numbers.
	ShortReservation = 3 * time.Second
	trustedUptime    = time.Minute // by which the reservation has grown back

	longestPause   = 30 * time.Second // between renewals, however long the TTL
	firstRetry     = 50 * time.Millisecond
	longestRetry   = 2 * time.Second
	usualConflicts = 10              // in a row; more are reported as a failure
	stuckAfter     = 2 * time.Minute // well above a pause plus the time limits of a round's calls
)

// Config is what a Keeper works with, beside the member's store, clock, layout and TTL.
type Config struct {
	Numbers      Numbers       // the machines to choose one from, or the shards to hold
	Crashed      bool          // whether the last run ended uncleanly
	StaleSession string        // that run's session, if it is certainly dead
	LeastPause   time.Duration // between renewals
	Host         string
	Rand         *rand.Rand
}

// Keeper claims, renews and releases numbers. Step and Release must not
// overlap; every other method is safe at any time.
type Keeper struct {
	*fleet.Member
	config  Config
	sharded bool
	started time.Duration

	seats    []*seat
	byShard  map[uint64]*seat
	session  string
	stale    []string      // sessions of ours that must end before the next write
	renewAt  time.Duration // on the monotonic clock
	failures int

	wanted  atomic.Pointer[Numbers] // shards that the next step should hold
	hurry   atomic.Bool
	wake    chan struct{}
	roster  atomic.Pointer[roster]
	failure atomic.Pointer[error]
	pulse   atomic.Int64 // when the last step or batch began, on the monotonic clock
}

// LeasesShards reports whether daemons of a layout lease shards, and not a machine number.
func LeasesShards(l layout.Layout) bool {
	return l.Bits(layout.Shard) > 0 && l.Bits(layout.Machine) == 0
}

// New returns a keeper that holds nothing yet.
func New(member *fleet.Member, config Config) *Keeper {
	k := &Keeper{
		Member: member, config: config, sharded: LeasesShards(member.Layout), started: member.Clock.Now().Mono,
		byShard: map[uint64]*seat{}, wake: make(chan struct{}, 1),
	}
	k.pulse.Store(int64(k.started))
	k.roster.Store(&roster{})
	if config.StaleSession != "" {
		k.stale = []string{config.StaleSession}
	}
	if k.sharded {
		k.reseat(config.Numbers)
	} else {
		k.seats = []*seat{{choices: config.Numbers, wanted: true}}
	}
	return k
}

// SetShards changes which shards the keeper holds.
func (k *Keeper) SetShards(shards Numbers) {
	k.wanted.Store(&shards)
	k.Hurry()
}

// Hurry asks for a renewal now, as after a forward step of the clock.
func (k *Keeper) Hurry() {
	k.hurry.Store(true)
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// reseat gives each shard a seat. Seats stay for the life of the process, and with them the last tick used.
func (k *Keeper) reseat(shards Numbers) {
	grants := make(map[uint64]*Grant, shards.Len())
	for shard := range shards.All() {
		if k.byShard[shard] == nil {
			k.byShard[shard] = &seat{choices: Of(shard)}
			k.seats = append(k.seats, k.byShard[shard])
		}
		grants[shard] = &k.byShard[shard].Grant
	}
	for _, s := range k.seats {
		s.want(shards.Has(s.choices.At(0)))
	}
	next := *k.roster.Load()
	next.grants, next.wanted = grants, shards
	k.roster.Store(&next)
}

// want says whether the seat should have a number. A release, once begun, is carried through.
func (s *seat) want(wanted bool) {
	if s.wanted = wanted; !wanted && s.claim != nil {
		s.claim.releasing = true
		s.revoke()
	}
}

// Step does what is due and returns how long to wait before the next one, unless the
// record changes or Hurry is called. An error means that the daemon cannot work at all.
func (k *Keeper) Step(ctx context.Context) (time.Duration, error) {
	if shards := k.wanted.Swap(nil); shards != nil {
		k.reseat(*shards)
	}
	now := k.beat()
	if k.hurry.Swap(false) || !k.sharded {
		k.renewAt = 0
	}
	renewing := now.Mono >= k.renewAt
	poll, err := k.round(ctx, renewing)
	k.Flush()
	k.publishHeld()
	if err != nil {
		return k.failed(ctx, err)
	}
	if k.failure.Swap(nil) != nil {
		k.Log.Info("the store answers again")
	}
	k.failures = 0
	if renewing {
		pause := min(k.reservation(now)/6, longestPause)
		pause = max(pause, k.config.LeastPause)
		k.renewAt = now.Mono + pause - time.Duration(k.config.Rand.Int64N(int64(pause/10)+1))
	}
	now = k.Clock.Now()
	wait := k.renewAt - now.Mono
	if poll > 0 {
		wait = min(wait, poll)
	}
	return max(wait, time.Millisecond), nil
}

func (k *Keeper) beat() clock.Instant {
	now := k.Clock.Now()
	k.pulse.Store(int64(now.Mono))
	return now
}

// failed decides what follows a round that ended in err.
func (k *Keeper) failed(ctx context.Context, err error) (time.Duration, error) {
	seen, _ := k.Seen()
	_, mismatch := errors.AsType[*fleet.MismatchError](err)
	badStart := seen.Identity == "" && errors.Is(err, record.ErrUnreadable)
	badTTL := errors.Is(err, store.ErrBadTTL) && !k.roster.Load().everHeld
	if mismatch || badStart || badTTL {
		return 0, err
	}
	k.failures++
	retry := firstRetry
	if k.failures <= usualConflicts && (errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrGone)) {
		retry /= 10 // the store is there, and a fresh read will do
	} else if ctx.Err() == nil && k.failure.Swap(&err) == nil {
		k.Log.Warn("cannot renew the lease; trying again", zap.Error(err))
	}
	retry = min(retry<<min(k.failures-1, 10), longestRetry, max(k.reservation(k.Clock.Now())/12, firstRetry))
	return retry/2 + time.Duration(k.config.Rand.Int64N(int64(retry/2))), nil
}

// reservation returns how far ahead of now a write should put the ceiling.
func (k *Keeper) reservation(now clock.Instant) time.Duration {
	uptime := now.Mono - k.started
	if !k.config.Crashed || uptime >= trustedUptime {
		return k.TTL
	}
	return min(k.TTL, max(ShortReservation, time.Duration(float64(k.TTL)*float64(uptime)/float64(trustedUptime))))
}

// Release gives back every number, so that the next holder can start at once, and ends the session.
// Serving stops even if it fails; the numbers then stay reserved until their ceilings.
func (k *Keeper) Release(ctx context.Context) error {
	defer k.Flush()
	holding := false
	for _, s := range k.seats {
		s.want(false)
		holding = holding || s.claim != nil
	}
	k.publishHeld()
	for attempts := 1; holding; attempts++ {
		_, err := k.round(ctx, false)
		if holding = err != nil; holding && (attempts == 5 || !errors.Is(err, store.ErrConflict)) {
			return err
		}
	}
	k.abandonSession()
	if err := k.endStaleSessions(ctx); err != nil {
		return err
	}
	k.NoteSession("")
	return nil
}
