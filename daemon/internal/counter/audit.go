package counter

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

const (
	auditInterval = 20 * time.Second
	auditRetry    = time.Second
	leastRest     = 20 * time.Millisecond // after each audit, since changes may come in a stream

	learningBatches = 10 // that one audit reads at most of the sequences and pools that the daemon lacks
	leisurelyReads  = 25 // of the others in one audit, which is all the work that an idle daemon has with them
)

// auditState is what one audit leaves to the next. Only Run uses it, and after that Stop.
type auditState struct {
	following  bool   // whether the blocks in hand obey the list of changes up to count
	count      uint64 // of the list of changes
	generation uint64 // in which it was read
	index      uint64 // of its key; 0 if that was missing

	listed bool     // whether the sequences and pools were listed since the daemon started or last missed changes
	lacked []string // the keys in that list that the daemon does not remember, or remembers as blocked
	others []string // and the rest, which it reads at leisure
}

// Hurry has Run audit the counters now.
func (a *Allocator) Hurry() { a.wake.Raise() }

// Run keeps this daemon's blocks and memory in step with the store, until ctx ends.
func (a *Allocator) Run(ctx context.Context) {
	a.resume(ctx)
	scheduler, sweptAt := a.config.Scheduler, a.config.Clock.Now().Mono
	for ctx.Err() == nil {
		start := a.config.Clock.Now().Mono
		err := a.Audit(ctx)
		now := a.config.Clock.Now().Mono
		if now-sweptAt >= auditInterval {
			a.sweep()
			sweptAt = now
		}
		if a.config.AfterAudit != nil {
			a.config.AfterAudit()
		}
		schedule.Sleep(ctx, scheduler, min(max(now-start, leastRest), auditRetry))
		if err != nil {
			a.config.Log.Debug("cannot audit sequences and pools", zap.Error(err)) // Package lease reports an outage.
			scheduler.Wait(ctx, auditRetry, a.wake)
		} else if len(a.audits.lacked) == 0 {
			a.awaitChange(ctx)
		}
	}
}

// awaitChange returns when the list of changes may have been written, when Hurry is called, or when the next audit is due anyway.
func (a *Allocator) awaitChange(ctx context.Context) {
	scheduler, index := a.config.Scheduler, a.audits.index
	limit := min(auditInterval, max(a.config.Guard.Standing().Fleet.Terms().TTL, auditRetry))
	limit -= schedule.UpTo(scheduler, limit/4)
	watch, stop := context.WithCancel(ctx)
	defer stop()
	scheduler.Go("watch", func() {
		if index == 0 || a.config.Store.Wait(watch, ChangesKey, index, limit) != nil {
			schedule.Sleep(watch, scheduler, auditRetry)
		}
		if watch.Err() == nil {
			a.Hurry()
		}
	})
	scheduler.Wait(ctx, limit+auditInterval/4, a.wake) // The store is given time to end the watch itself, which keeps the connection.
}

// Audit makes this daemon obey the changes that were made through others. Its cost follows the number of those changes.
// If there were more than the list holds, it follows the number of counters of which the daemon has blocks. Calls must not overlap.
func (a *Allocator) Audit(ctx context.Context) error {
	defer a.config.Memory.SaveSoon()
	read, asked, err := a.follow(ctx)
	a.resuming.end()
	if err != nil {
		return err
	}
	if asked {
		if err := a.writeReceipt(ctx, read.count); err != nil {
			return err
		}
	}
	state := &a.audits
	state.following, state.count, state.generation, state.index = true, read.count, read.generation, read.index
	return a.learn(ctx)
}

// follow reads the counters that have changed. It returns how far the list of changes had come, and whether a receipt is asked for.
func (a *Allocator) follow(ctx context.Context) (read auditState, asked bool, err error) {
	loaded, err := a.loadAll(ctx, nil, ChangesKey)
	if err != nil {
		return read, false, err
	}
	entry, state := loaded.view.Entries[0], &a.audits
	if !entry.Exists() && loaded.view.Refusal() == nil {
		// Consul cannot watch a key that is missing.
		if _, err := a.announceAlone(ctx); err != nil {
			return read, false, err
		}
		return a.follow(ctx)
	}
	list, damage := decodeChanges(entry)
	keys, complete := list.since(a.pastOwnChanges(list, loaded.view.Generation, state.count))
	asked = slices.Contains(keys, receiptFolder)
	//safeguard:missed-changes
	if !complete || damage != nil || !state.following || state.generation != loaded.view.Generation {
		keys, state.listed = a.keysInHand(), false
		asked = state.following && damage == nil || slices.Contains(list.Keys, receiptFolder) // The request may be among what was missed.
	}
	return auditState{count: list.Count, generation: loaded.view.Generation, index: entry.Index}, asked, a.check(ctx, keys)
}

// keysInHand returns the keys of the counters that have buffers, and of their families.
func (a *Allocator) keysInHand() (keys []string) {
	a.mu.RLock()
	defer a.mu.RUnlock()
	for at := range a.buffers {
		keys = append(keys, at.key(), at.group().key())
	}
	return keys
}

// learn reads some more of the sequences and pools that changed while the daemon was not following the list. Every daemon remembers
// them all, since one that a restore took away could otherwise be created again from its start. A family's record does that for its scopes.
func (a *Allocator) learn(ctx context.Context) error {
	state := &a.audits
	if !state.listed {
		state.lacked, state.others = nil, nil
		for _, kind := range a.config.Kinds {
			if kind.Parent != nil {
				continue
			}
			keys, err := store.Keys(ctx, a.config.Store, kind.Folder)
			if err != nil {
				return err
			}
			for _, key := range keys {
				if known, ok := a.config.Memory.Counter(key); ok && !known.NeedsRecovery {
					state.others = append(state.others, key)
				} else {
					state.lacked = append(state.lacked, key)
				}
			}
		}
		state.listed = true
	}
	lacked, others := min(len(state.lacked), learningBatches*a.batchSize()), min(len(state.others), leisurelyReads)
	if err := a.check(ctx, slices.Concat(state.lacked[:lacked], state.others[:others])); err != nil {
		return err
	}
	state.lacked, state.others = after(state.lacked, lacked), after(state.others, others)
	return nil
}

// after returns all but the first count keys, and lets go of the list with the last of them.
func after(keys []string, count int) []string {
	if count == len(keys) {
		return nil
	}
	return keys[count:]
}

// check reads the sequences and pools among keys, and the scopes that have buffers. Reading a record is what applies it.
func (a *Allocator) check(ctx context.Context, keys []string) error {
	var counters []address
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		at, ok := a.config.Kinds.addressOf(key)
		if ok && at.kind.CheckName(at.name) == nil && (at.kind.Parent == nil || a.existingBuffer(at) != nil) {
			counters = append(counters, at)
		}
	}
	return a.inBatches(ctx, "", len(counters), func(from, to int) error {
		_, err := a.loadAll(ctx, counters[from:to])
		return err
	})
}
