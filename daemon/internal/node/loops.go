package node

import (
	"context"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/schedule"
)

const (
	auditInterval = 20 * time.Second // leaves time for the audit itself within the 30 s that changes are promised to take
	auditRetry    = time.Second
	auditRest     = 100 * time.Millisecond // after each audit, since requests for one may come in a stream

	clockInterval = time.Second
	largeStep     = time.Second // of the wall clock
)

// audit compares the stored counters with the daemon's memory: when the daemon has joined
// its fleet, whenever there is a sign of a rollback, and otherwise at intervals.
func (n *Node) audit(ctx context.Context) {
	scheduler := n.config.Scheduler
	scheduler.Wait(ctx, schedule.Forever, n.auditNow)
	for prompted := true; ctx.Err() == nil; {
		pause := min(auditInterval, max(n.config.TTL, auditRetry))
		if err := n.auditOnce(ctx, prompted); err != nil {
			n.config.Log.Debug("cannot audit sequences and pools", zap.Error(err)) // The lease loop reports an outage.
			pause = auditRetry
		} else if n.Counters.NeedsRecovery() {
			pause = min(pause, 3*auditRetry) // A recovery through another daemon should soon show in this one's status.
		}
		if n.config.AfterAudit != nil {
			n.config.AfterAudit()
		}
		schedule.Sleep(ctx, scheduler, auditRest)
		prompted = scheduler.Wait(ctx, pause-auditRest-schedule.UpTo(scheduler, pause/4), n.auditNow)
	}
}

func (n *Node) auditOnce(ctx context.Context, prompted bool) error {
	fence := n.Fleet.Fence() // If the audit meets a newer one, another audit follows.
	if err := n.Counters.Audit(ctx, prompted); err != nil {
		return err
	}
	n.Leases.NoteCountersPutBack(fence)
	if err := n.Fleet.NoteAwaited(ctx); err != nil {
		return err
	}
	own := n.Leases.LastReservation().Terms
	own.TTLMS = fleet.Milliseconds(n.config.TTL)
	if len(n.Leases.Held()) == 0 {
		own.ReservationMS = 0
	}
	return n.Fleet.ReviewLeases(ctx, own)
}

// watchClock reports steps of the wall clock. A step forward uses up part of the reservation, so it brings on a renewal.
func (n *Node) watchClock(ctx context.Context) {
	before := n.config.Clock.Now()
	for ctx.Err() == nil {
		schedule.Sleep(ctx, n.config.Scheduler, clockInterval)
		now := n.config.Clock.Now()
		switch step := clock.StepBetween(before, now); {
		case step >= largeStep:
			n.Leases.Hurry()
			n.StepsForward.Add(1)
			n.config.Log.Warn("the clock stepped forward, or the machine was suspended", zap.Duration("step", step))
		case step <= -largeStep:
			n.StepsBack.Add(1)
			n.config.Log.Warn("the clock stepped back", zap.Duration("step", -step))
		}
		before = now
	}
}
