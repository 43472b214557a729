package restore

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
)

// fleetOp returns the op that stores r in place of the fleet record of view, and counts the write in r.
// If the two are the same, the op only checks.
func fleetOp(view View, r *fleet.Record) store.Op {
	if *r == view.Fleet {
		return view.fleetEntry.Check()
	}
	r.Writes++
	return view.fleetEntry.Put(record.Encode(r))
}

// write vouches for the store: it beats the pulse, which then carries open, and stores r as the fleet record.
func (g *Guard) write(ctx context.Context, view View, r fleet.Record, open *doubt, checks ...store.Op) error {
	sent := g.config.Clock.Now()
	//safeguard:beats-need-a-fresh-view
	if g.isStale(view, sent) {
		return errStaleView
	}
	count := max(view.pulse.Count, g.config.Memory.Recall().Pulse) + 1
	next := pulse{beat: beat{Count: count, TimeMS: sent.Wall.UnixMilli()}, Doubt: open, Lifted: view.pulse.Lifted}
	//safeguard:lifted-doubt-is-no-loss
	if open == nil {
		next.Lifted = max(next.Lifted, view.pulse.doubtID())
	}
	g.mu.Lock()
	g.presence.tried = next.beat
	g.mu.Unlock()
	if _, err := g.commit(ctx, view, append([]store.Op{fleetOp(view, &r), view.pulseEntry.Put(record.Encode(&next))}, checks...)...); err != nil {
		return err
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	known := g.config.Memory.Recall()
	if r.FenceID != view.Fleet.FenceID && r.FenceID > known.Fence {
		g.forgetLostWrites()
	}
	if g.evidence == "" && r.FenceID >= known.Fence && g.remember(r, next) {
		g.joined, g.presence = true, g.presence.afterBeating(next.beat, sent.Mono, g.timing(r))
		g.publish(Trusted, r, next)
	}
	g.config.Memory.SaveSoon()
	return nil
}

// foundFleet writes the records of a new fleet.
func (g *Guard) foundFleet(ctx context.Context, view View) error {
	return g.write(ctx, view, fleet.NewRecord(g.config.Identity, g.config.Layout, g.config.Terms), nil)
}

// raiseFence fences every lease that was granted up to the time at, and blocks all counters. The fence takes the
// place of a doubt. After a wipe it also puts the fleet record back, so that the daemons that are stopped now can start again.
func (g *Guard) raiseFence(ctx context.Context, view View, at time.Time) error {
	g.mu.Lock()
	known, evidence := recalled(g.config.Memory.Recall().Fleet), cmp.Or(g.evidence, "an operator said so")
	g.mu.Unlock()
	r := view.Fleet
	if !view.fleetEntry.Exists() {
		r = known
	}
	r = r.WithTerms(known.Terms())

	// Usually the daemon's memory is later than the restored record, which then may lack the lowering of a fence.
	earlier := r.Fence().Max(known.Fence())
	if known.Identity == r.Identity && (known.FenceID > r.FenceID || known.FenceID == r.FenceID && known.Writes > r.Writes) {
		earlier = known.Fence()
	}
	fence := g.fenceAt(at, r).Max(earlier)
	if open := view.pulse.Doubt; open != nil {
		fence = fence.Max(open.Fence)
	}
	r = r.WithFence(max(r.FenceID+1, known.FenceID+1, fence.Even), fence)
	r.Format, r.NeedsRecovery = fleet.Format, true
	if err := g.write(ctx, view, r, nil); err != nil {
		return err
	}
	g.config.Log.Error("the store went back in time: new leases wait for the fence, and sequences and pools for `idgen recover`",
		zap.String("evidence", evidence), zap.Time("fence", g.config.Layout.TimeOf(fence.Even)))
	return nil
}

// PutBack compares all sequences and pools that the daemon remembers with the store, and puts back those that a loss has left behind.
// That keeps their settings and secrets through a wipe. How far they must skip, only an operator knows.
func (g *Guard) PutBack(ctx context.Context) (err error) {
	g.setPutBackDue(false)
	defer func() {
		if err != nil {
			g.setPutBackDue(true)
		}
	}()
	const mostKeys = 250 // in one read, where the store allows more
	for keys := range slices.Chunk(g.config.Memory.CounterKeys(), min(g.config.Store.MaxOps()-OwnKeys, mostKeys)) {
		for done, conflicts := false, 0; !done; {
			// A long pass is sure to meet a beat of the pulse now and then.
			if done, err = g.putBackSome(ctx, keys); err != nil && (conflicts == mostConflicts || !isConflict(err)) {
				return err
			} else if err != nil {
				conflicts++
			}
		}
	}
	return nil
}

// putBackSome puts back as many of keys as one transaction holds, and reports whether that was all.
func (g *Guard) putBackSome(ctx context.Context, keys []string) (done bool, err error) {
	known := g.config.Memory.Recall(keys...).Counters
	view, err := g.read(ctx, keys...)
	if err == nil {
		err = view.Refusal()
	}
	if err != nil {
		return false, err
	}
	var ops []store.Op
	size, done := 0, true
	for _, entry := range view.Entries {
		if _, behind := slices.BinarySearch(view.behind, entry.Key); !behind {
			continue
		}
		value, damage := g.config.Counters.PutBack(entry.Key, known[entry.Key].Record, entry.Value, g.config.Clock.Now().Wall)
		if damage != nil {
			g.config.Log.Error("cannot put back a counter from memory", zap.Error(damage))
			continue
		}
		if size += len(value); size > store.MostCommitBytes && len(ops) > 0 {
			done = false
			break
		}
		ops = append(ops, entry.Put(value))
	}
	if len(ops) == 0 {
		return true, nil
	}
	if _, err := g.Commit(ctx, view, ops...); err != nil {
		return false, err
	}
	g.config.Log.Warn("put back a counter from memory", zap.String("key", ops[0].Over.Key), zap.Int("others_with_it", len(ops)-1))
	return done, nil
}

func (g *Guard) setPutBackDue(due bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.putBackDue = due
}
