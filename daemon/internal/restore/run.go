package restore

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/migrate"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
)

const (
	leastPause    = 5 * time.Millisecond // between two looks, since requests for one may come in a stream
	embeddedPause = 30 * time.Second     // the embedded store has no pulse to keep up
)

// Run looks at the store at intervals and whenever a read has found something new, and acts on that until ctx ends.
func (g *Guard) Run(ctx context.Context) {
	for ctx.Err() == nil {
		view, err := g.read(ctx)
		if err == nil {
			err = g.act(ctx, view)
			g.failure.Store(new(err))
		}
		g.config.Memory.SaveSoon()
		g.leaveWitness()

		standing := g.Standing()
		pause := g.timing(standing.Fleet).interval
		switch {
		case errors.Is(err, store.ErrConflict):
			pause = 10 * leastPause
		case err != nil || standing.Trust != Trusted || standing.Doubted:
			g.config.Log.Debug("the store is not trusted, or did not answer", zap.Error(err)) // Package lease reports both.
			pause /= 5
		case g.config.Embedded:
			pause = embeddedPause
		}
		schedule.Sleep(ctx, g.config.Scheduler, leastPause)
		g.config.Scheduler.Wait(ctx, pause-leastPause-schedule.UpTo(g.config.Scheduler, pause/10), g.wake)
	}
}

// act does what the store's standing calls for.
func (g *Guard) act(ctx context.Context, view View) error {
	switch view.Trust {
	case NoFleet:
		//safeguard:only-init-founds
		if g.config.Embedded {
			return g.foundFleet(ctx, view)
		}
	case OldFormat:
		return g.migrate(ctx, view)
	case Lost:
		return g.raiseFence(ctx, view, g.config.Clock.Now().Time)
	case Silent:
		return g.awaitWitness(ctx, view)
	case RollCall:
		//safeguard:roll-call
		if g.watchedFor() < g.timing(view.Fleet).rollCall() {
			return nil
		}
		return g.write(ctx, view, g.withOwnTerms(view), view.pulse.Doubt)
	case Trusted:
		return g.keepUp(ctx, view)
	case Unread, Copied, WrongClock:
	}
	return nil
}

// keepUp looks after a trusted store: it beats the pulse, lifts a doubt that this daemon can answer, and puts counters back after a fence.
func (g *Guard) keepUp(ctx context.Context, view View) error {
	g.mu.Lock()
	seen, putBackDue := g.presence, g.putBackDue
	g.mu.Unlock()
	now, t := g.config.Clock.Now(), g.timing(view.Fleet)
	stale := !t.within(t.interval/2, view.pulse.TimeMS, now.Wall) && now.Mono-g.beatAt >= t.interval/2

	var err error
	switch r := g.withOwnTerms(view); {
	case view.pulse.Doubt != nil && seen.lifts == view.pulse.doubtID() && now.Mono >= seen.liftAt:
		if err = g.write(ctx, view, r, nil); err == nil {
			g.config.Log.Info("this daemon was running when the store fell silent, and misses nothing, so it has lifted the fence and the block")
		}
	case r != view.Fleet || stale && !g.config.Embedded:
		if err = g.write(ctx, view, r, view.pulse.Doubt); err == nil {
			g.beatAt = now.Mono
		}
	}
	if err == nil && putBackDue {
		return g.PutBack(ctx)
	}
	return err
}

// withOwnTerms returns the fleet record, with room for this daemon's terms if nobody has fixed the fleet's: in an
// embedded store, which has no other daemon, and in a fleet that has never had a pulse.
func (g *Guard) withOwnTerms(view View) fleet.Record {
	if g.config.Embedded || !view.pulseEntry.Exists() {
		return view.Fleet.WithTerms(g.config.Terms)
	}
	return view.Fleet
}

// awaitWitness watches a silent store, and records a doubt if nobody has vouched for it within the length of a fence.
func (g *Guard) awaitWitness(ctx context.Context, view View) error {
	machines, err := g.listMachines(ctx)
	if err != nil {
		return err
	}
	now, t := g.config.Clock.Now(), g.timing(view.Fleet)
	if view.pulseEntry.History == store.Unbroken {
		if !vouchesForItself(machines, g.config.Memory.Recall().Member, view.Fleet, now.Wall, t) {
			return nil
		}
		return g.write(ctx, view, view.Fleet, view.pulse.Doubt)
	}
	var writes uint64
	for _, machine := range machines {
		// A lease is dated only by a daemon that trusts the store, so a recent one is as good as a beat.
		if view.pulseEntry.History == store.Unknown && machine.Damage == nil && !machine.ByOperator() && t.within(t.silence(), machine.TimeMS, now.Wall) {
			return g.write(ctx, view, g.withOwnTerms(view), view.pulse.Doubt, machine.Entry.Check())
		}
		writes += machine.Writes
	}

	g.mu.Lock()
	if writes != g.leaseWrites || g.presence.watchedSince == nil {
		// A witness has prolonged its lease, and the fence would have to cover that too.
		g.leaseWrites, g.presence.watchedSince = writes, &now
	}
	since := *g.presence.watchedSince
	g.mu.Unlock()
	r := g.withOwnTerms(view)
	if now.Mono-since.Mono < r.LiveTerms().TTL+t.tolerance {
		return nil
	}

	raised := &doubt{Fence: g.fenceAt(since.Time, r), Last: view.pulse.beat}
	if open := view.pulse.Doubt; open != nil {
		raised.Fence, raised.Again = raised.Fence.Max(open.Fence), true
	}
	if err = g.write(ctx, view, r, raised); err == nil {
		g.config.Log.Error("no daemon has vouched for the store, so it may have been restored: odd numbers are fenced, " +
			"and sequences and pools are blocked until such a daemon comes or an operator runs `idgen recover`")
	}
	return err
}

// vouchesForItself reports whether a newcomer may beat the pulse of a store that is sure to have lost nothing. It may if the
// fleet is idle, or agrees with its clock. A lease that another holds was written lately, so if it is dated long ago, some clock is wrong.
func vouchesForItself(machines fleet.Machines, self string, r fleet.Record, now time.Time, t timing) bool {
	idle := true
	for _, machine := range machines {
		if machine.Damage == nil && machine.Held() && machine.Member != self {
			if t.within(r.LiveTerms().TTL+t.tolerance, machine.TimeMS, now) {
				return true
			}
			idle = false
		}
	}
	return idle
}

// migrate brings the fleet record up to today's format, once no daemon needs the old one.
func (g *Guard) migrate(ctx context.Context, view View) error {
	machines, err := g.listMachines(ctx)
	if err != nil {
		return err
	}
	migrated, obstacle := migrate.Fleet(g.withOwnTerms(view), machines, g.config.Layout.TickAt(g.config.Clock.Now().Time))
	if obstacle != nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.obstacle = obstacle.Error()
		return nil
	}
	defer g.Hurry()
	_, err = g.commit(ctx, view, fleetOp(view, &migrated)) // This leaves the pulse alone, since it vouches for nothing.
	return err
}

func (g *Guard) listMachines(ctx context.Context) (fleet.Machines, error) {
	entries, err := g.config.Store.List(ctx, fleet.MachineFolder)
	return fleet.DecodeMachines(entries), err
}

// watchedFor returns for how long the process has watched the present silence.
func (g *Guard) watchedFor() time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.presence.watchedSince == nil {
		return 0
	}
	return g.config.Clock.Now().Mono - g.presence.watchedSince.Mono
}

// leaveWitness tells the next process on this host what this one has seen, and that it was running until now.
func (g *Guard) leaveWitness() {
	g.mu.Lock()
	defer g.mu.Unlock()
	last := g.presence.last
	g.config.Resume.SetWitness(resume.Witness{Count: last.Count, TimeMS: last.TimeMS, AliveMS: g.config.Clock.Now().Wall.UnixMilli()})
}
