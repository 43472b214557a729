package lease

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

const (
	//safeguard:early-renewal
	renewalsPerTTL  = 6
	longestPause    = 30 * time.Second // between renewals, however long the TTL
	firstRetry      = 50 * time.Millisecond
	longestRetry    = 2 * time.Second
	usualConflicts  = 10 // in a row; more than that are reported as a failure
	releaseAttempts = 5
)

// Run keeps the leases until ctx ends. It returns an error only if the daemon cannot work at all.
func (m *Manager) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		wait, err := m.doWhatIsDue(ctx)
		switch {
		case err == nil:
			m.noteSuccess()
			m.pause(ctx, wait)
		case m.isFatal(err):
			return err
		case ctx.Err() == nil:
			// Hurry does not end this sleep, or waiting callers would turn an outage into a storm of retries.
			schedule.Sleep(ctx, m.config.Scheduler, m.noteFailure(err))
		}
	}
	return nil
}

// doWhatIsDue takes a round, and returns how long to wait before the next one.
func (m *Manager) doWhatIsDue(ctx context.Context) (time.Duration, error) {
	if shards := m.newShards.Swap(nil); shards != nil {
		m.wantShards(*shards, nil)
	}
	start := m.beat()
	// Renewing one machine number is cheap, so every round does it. Shards may be thousands, and wait for their time.
	if m.hurry.Swap(false) || !m.sharded {
		m.renewAt = 0
	}
	renewing := start.Mono >= m.renewAt
	lookAgain, err := m.round(ctx, renewing)
	m.config.Memory.SaveSoon()
	m.publishHeld()
	if err != nil {
		return 0, err
	}
	if renewing {
		pause := m.nextPause(start.Mono)
		m.renewAt = start.Mono + pause - schedule.UpTo(m.config.Scheduler, pause/10)
	}
	return max(min(m.renewAt-m.config.Clock.Now().Mono, lookAgain), time.Millisecond), nil
}

// nextPause returns the time from a renewal to the next. On Consul the session sets the pace. The embedded store's
// sessions never end, and syncing its file is most of what an idle daemon does, so there only the reservation does.
func (m *Manager) nextPause(mono time.Duration) time.Duration {
	if m.config.Embedded {
		return max(renewalPause(m.LastReservation().Reservation), time.Second)
	}
	return renewalPause(m.shortReservation(mono))
}

// renewalPause returns the longest time between renewals. It leaves most of a reservation in hand for an outage.
func renewalPause(reservation time.Duration) time.Duration {
	return min(reservation/renewalsPerTTL, longestPause)
}

// isFatal reports whether a round's error calls for a change of settings, and not for another try.
// A daemon that has already joined its fleet, or has had a lease, rides out an unreadable fleet record and a refused TTL.
func (m *Manager) isFatal(err error) bool {
	_, mismatch := errors.AsType[*fleet.MismatchError](err)
	badStart := m.config.Fleet.Latest().Identity == "" && errors.Is(err, record.ErrUnreadable)
	badTTL := errors.Is(err, store.ErrBadTTL) && m.LastReservation().Reservation == 0
	return mismatch || (badStart || badTTL) && !m.didResume
}

func (m *Manager) noteSuccess() {
	m.failures = 0
	if m.failure.Swap(nil) != nil {
		m.config.Log.Info("the store answers again")
	}
}

// noteFailure reports a round that failed, and returns how long to wait before the next.
func (m *Manager) noteFailure(err error) time.Duration {
	m.failures++
	retry := firstRetry
	if m.failures <= usualConflicts && (errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrGone)) {
		retry /= 10 // The store is there, and a fresh read will do.
	} else if m.failure.Swap(&err) == nil {
		m.config.Log.Warn("cannot renew the lease; trying again", zap.Error(err))
	}
	retry = min(retry<<min(m.failures-1, 10), longestRetry, max(m.shortReservation(m.config.Clock.Now().Mono)/12, firstRetry))
	return retry/2 + schedule.UpTo(m.config.Scheduler, retry/2)
}

// pause waits until the next round is due, Hurry is called, or the record of the daemon's machine number changes.
// Shards are too many to watch.
func (m *Manager) pause(ctx context.Context, wait time.Duration) {
	ctx, endPause := context.WithCancel(ctx)
	defer endPause()
	if !m.sharded && m.leases[0].claim.index != 0 && !m.leases[0].fenced {
		watched := m.leases[0].claim
		m.config.Scheduler.Go("watch", func() {
			defer endPause()
			m.watch(ctx, watched, wait*9/10) // A watch that runs to its own limit keeps its connection usable.
		})
	}
	m.config.Scheduler.Wait(ctx, wait, m.wake)
}

// watch returns when the record of a claim may have changed, or after limit.
func (m *Manager) watch(ctx context.Context, watched claim, limit time.Duration) {
	start := m.config.Clock.Now().Mono
	err := m.config.Store.Wait(ctx, fleet.MachineKey(watched.number), watched.index, limit)
	took := m.config.Clock.Now().Mono - start
	if ctx.Err() != nil || took >= limit-time.Millisecond {
		return
	}
	m.config.OnWake()
	// A watch that keeps ending at once must not make the rounds spin.
	least := firstRetry
	if err != nil {
		least = time.Second
	}
	schedule.Sleep(ctx, m.config.Scheduler, least-took)
}

// Release gives back every number, so that the next holder can start as soon as the last lane has ended, and ends the session.
// Serving stops even if it fails.
// A lease whose release was never sent stays in the resume record. That is how a daemon is upgraded while the store is away.
func (m *Manager) Release(ctx context.Context) error {
	defer m.config.Memory.Flush(context.Background())
	holding := false
	for _, l := range m.leases {
		l.setWanted(false)
		holding = holding || l.claim.state != vacant
	}
	m.stopping = true
	m.publishHeld()
	//safeguard:no-release-in-an-outage
	if err := m.Failure(); err != nil && m.LeftForResuming() {
		return err // A store that reads but does not write would leave the number neither released nor resumable.
	}
	for attempts := 1; holding; attempts++ {
		_, err := m.round(ctx, false)
		if err != nil && (attempts == releaseAttempts || !errors.Is(err, store.ErrConflict)) {
			return err
		}
		holding = err != nil
	}
	m.sessions.abandon()
	if err := m.sessions.endStale(ctx); err != nil {
		return err
	}
	m.config.Memory.NoteSession("")
	return nil
}
