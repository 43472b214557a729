package counter

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

const (
	auditInterval = 20 * time.Second
	auditRetry    = time.Second
	auditRest     = 100 * time.Millisecond // after each audit, since requests for one may come in a stream
)

// auditState is what one audit leaves to the next.
type auditState struct {
	caughtUp   bool
	generation uint64
	changes    uint64 // the count of the list of changes
}

// Hurry has Run audit the counters now.
func (a *Allocator) Hurry() { a.wake.Raise() }

// Run keeps this daemon's blocks and memory in step with the store, until ctx ends.
func (a *Allocator) Run(ctx context.Context) {
	scheduler := a.config.Scheduler
	for ctx.Err() == nil {
		err := a.Audit(ctx)
		pause := min(auditInterval, max(a.config.Guard.Standing().Fleet.Terms().TTL, auditRetry))
		if err != nil {
			a.config.Log.Debug("cannot audit sequences and pools", zap.Error(err)) // Package lease reports an outage.
			pause = auditRetry
		} else if a.NeedsRecovery() {
			pause = min(pause, 3*auditRetry) // A recovery through another daemon should soon show in this one's status.
		}
		if a.config.AfterAudit != nil {
			a.config.AfterAudit()
		}
		schedule.Sleep(ctx, scheduler, auditRest)
		scheduler.Wait(ctx, pause-auditRest-schedule.UpTo(scheduler, pause/4), a.wake)
	}
}

// Audit reads the counters that the list of changes names, or all that concern this daemon if the list cannot tell. Calls must not overlap.
func (a *Allocator) Audit(ctx context.Context) error {
	state := &a.audits
	loaded, err := a.loadAll(ctx, nil, ChangesKey)
	if err != nil {
		return err
	}
	list, damage := decodeChanges(loaded.view.Entries[0])
	keys, complete := list.since(state.changes)
	//safeguard:missed-changes
	if !complete || damage != nil || !state.caughtUp || state.generation != loaded.view.Generation {
		keys = nil
		for _, kind := range a.config.Kinds {
			if kind.Parent == nil {
				stored, err := store.Keys(ctx, a.config.Store, kind.Folder)
				if err != nil {
					return err
				}
				keys = append(keys, stored...)
			}
		}
		a.mu.RLock()
		for at := range a.buffers {
			keys = append(keys, at.key())
		}
		a.mu.RUnlock()
	}
	if err := a.check(ctx, slices.Compact(slices.Sorted(slices.Values(keys)))); err != nil {
		return err
	}
	*state = auditState{caughtUp: true, generation: loaded.view.Generation, changes: list.Count}
	return nil
}

// check reads the counters under keys.
func (a *Allocator) check(ctx context.Context, keys []string) error {
	defer a.config.Memory.SaveSoon()
	var counters []address
	for _, key := range keys {
		if at, ok := a.config.Kinds.addressOf(key); ok && at.kind.CheckName(at.name) == nil {
			counters = append(counters, at)
		}
	}
	return a.inBatches(ctx, "reading sequences and pools", len(counters), func(from, to int) error {
		_, err := a.loadAll(ctx, counters[from:to])
		return err
	})
}

var _ restore.Counters = Kinds{}
