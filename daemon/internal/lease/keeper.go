package lease

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
)

const (
	firstRetry      = 50 * time.Millisecond
	longestRetry    = 2 * time.Second
	usualConflicts  = 10 // in a row; more than that are reported as a failure
	releaseAttempts = 10
)

// Config is what a Keeper works with.
type Config struct {
	Settings
	Numbers Numbers // the machine numbers to choose one from, or the shards to hold

	Store     store.Store
	Guard     *restore.Guard
	Memory    *memory.Memory
	Resume    *resume.Record
	Clock     *clock.Clock
	Scheduler schedule.Scheduler
	Log       *zap.Logger
}

// Keeper keeps a daemon's leases. Its own methods must not overlap each other.
type Keeper struct {
	*Board
	// Resumed says whether this process took over a lease of the last one, and NotResumed why it did not, or not all. Neither changes.
	Resumed    bool
	NotResumed error

	config   Config
	leases   []*kept
	view     restore.View // of the latest round
	letGo    bool         // whether the store has yet to be told to end the daemon's holds
	stopping bool
	failures int // rounds in a row that have failed
}

// kept is a lease with its grant. It lasts as long as the process, so the grant never forgets the last tick used.
type kept struct {
	lease
	grant Grant
}

// NewKeeper returns a keeper that has not called the store yet. What the last process left it can be served at once.
func NewKeeper(config Config) *Keeper {
	k := &Keeper{config: config, Board: &Board{layout: config.Layout, clock: config.Clock, wake: schedule.NewSignal()}}
	left, why := resumable(config)
	k.want(config.Numbers, left)
	k.showHeld()
	k.Resumed, k.NotResumed = len(k.Held()) > 0, why
	return k
}

// want gives the daemon a lease for each of the choices that numbers stand for, and starts to release all others.
func (k *Keeper) want(numbers Numbers, left leftSlots) {
	existing := map[uint64]*kept{}
	for _, l := range k.leases {
		existing[l.choices.At(0)] = l
	}
	s, grants := k.situation(), map[uint64]*Grant{}
	for _, choices := range choicesFor(k.config.Layout, numbers) {
		l := existing[choices.At(0)]
		if l == nil {
			l = k.add(choices, left.best(choices), s)
		}
		grants[choices.At(0)] = &l.grant
	}
	for _, l := range k.leases {
		if wanted := grants[l.choices.At(0)] != nil; wanted != l.wanted {
			k.apply(l, wantChanged{wanted}, s)
		}
	}
	k.wanted.Store(&wanted{numbers, grants})
}

// add starts a lease, which resumes the claim in slot unless that is nil.
func (k *Keeper) add(choices Numbers, slot *resume.Slot, s situation) *kept {
	l := &kept{lease: lease{choices: choices, wanted: true}}
	k.leases = append(k.leases, l)
	if l.grant.slot = slot; slot == nil {
		l.grant.slot = k.config.Resume.NewSlot()
		return l
	}
	//safeguard:inherited-lanes
	l.grant.inherited.Store(new(slot.Lanes()))
	left, _ := slot.Lease()
	k.apply(l, inherited{left, slot.Mark()}, s)
	return l
}

// Run keeps the leases until ctx ends. It returns an error only if the daemon cannot work at all.
func (k *Keeper) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		if numbers := k.newNumbers.Swap(nil); numbers != nil {
			k.want(*numbers, nil)
		}
		switch err := k.round(ctx); {
		case err == nil:
			k.failures = 0
			if k.failure.Swap(nil) != nil {
				k.config.Log.Info("the store answers again")
			}
			k.pause(ctx)
		case k.isFatal(err):
			return err
		case ctx.Err() == nil:
			// Hurry does not end this sleep, or waiting callers would turn an outage into a storm of retries.
			schedule.Sleep(ctx, k.config.Scheduler, k.noteFailure(err))
		}
	}
	return nil
}

// isFatal reports whether a round's error calls for a change of settings, and not for another try.
// A daemon that has already joined its fleet, or has had a lease, rides out an unreadable fleet record and a refused TTL.
func (k *Keeper) isFatal(err error) bool {
	_, mismatch := errors.AsType[*restore.MismatchError](err)
	badStart := k.config.Guard.Standing().Trust == restore.Unread && errors.Is(err, record.ErrUnreadable)
	badTTL := errors.Is(err, store.ErrBadTTL) && k.LastReservation().Length == 0
	return mismatch || (badStart || badTTL) && !k.Resumed
}

// noteFailure reports a round that failed, and returns how long to wait before the next.
func (k *Keeper) noteFailure(err error) time.Duration {
	k.failures++
	retry := firstRetry
	if k.failures <= usualConflicts && errors.Is(err, store.ErrConflict) {
		retry /= 10 // The store is there, and a fresh read will do.
	} else if k.failure.Swap(&err) == nil {
		k.config.Log.Warn("cannot renew the lease; trying again", zap.Error(err))
	}
	retry = min(retry<<min(k.failures-1, 10), longestRetry, max(k.config.Terms.TTL/12, firstRetry))
	return retry/2 + schedule.UpTo(k.config.Scheduler, retry/2)
}

// pause waits until a lease needs a round, or the Board is asked for one. It also watches the record of a lone lease.
func (k *Keeper) pause(ctx context.Context) {
	now := k.config.Clock.Now().Mono
	wait := k.config.LongestPause
	for _, l := range k.leases {
		wait = min(wait, l.nextAt-now)
	}
	wait = max(wait, time.Millisecond)
	ctx, endPause := context.WithCancel(ctx)
	defer endPause()
	if len(k.leases) == 1 && k.leases[0].claim.state == held && k.leases[0].dueFrom > now {
		watched := k.leases[0].claim
		k.config.Scheduler.Go("watch", func() {
			defer endPause()
			k.watch(ctx, watched, wait*9/10) // A watch that runs to its own limit keeps its connection usable.
		})
	}
	k.config.Scheduler.Wait(ctx, wait, k.wake)
}

// Release gives back every number, so that the next holder can start as soon as the last lane has ended. Serving stops even if it fails.
// A lease whose release was never sent stays in the resume record. That is how a daemon is upgraded while the store is away.
func (k *Keeper) Release(ctx context.Context) error {
	k.stopping = true
	s := k.situation()
	for _, l := range k.leases {
		k.apply(l, wantChanged{false}, s)
	}
	k.showHeld()
	//safeguard:no-release-in-an-outage
	if err := k.Failure(); err != nil && k.LeftForResuming() {
		return err // A store that reads but does not write would leave the number neither released nor resumable.
	}
	for attempts := 1; slices.ContainsFunc(k.leases, func(l *kept) bool { return l.claim.state != vacant }); attempts++ {
		err := k.round(ctx)
		if err == nil {
			break
		} else if attempts == releaseAttempts || !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return k.config.Store.LetGo(ctx)
}

// LeftForResuming reports whether the resume record holds a lease for the next process.
func (k *Keeper) LeftForResuming() bool {
	return slices.ContainsFunc(k.leases, func(l *kept) bool { return l.claim.offered })
}
