package lease

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/protocol/layout"
)

// roster is what the keeper tells other goroutines. It is replaced, never changed.
type roster struct {
	grants   map[uint64]*Grant // of the wanted shards
	wanted   Numbers
	held     []uint64
	everHeld bool
	holders  map[uint64]string // the host of each locked shard at the last listing
}

func (k *Keeper) publishHeld() {
	var held []uint64
	for _, s := range k.seats {
		if span := s.Span(); span != nil {
			held = append(held, span.Number)
		}
	}
	slices.Sort(held)
	next := *k.roster.Load()
	if slices.Equal(held, next.held) {
		return
	}
	next.held, next.everHeld = held, true
	k.roster.Store(&next)
	if len(held) == 0 {
		k.Log.Info("holding no " + k.field())
	} else {
		k.Log.Info("holding the lease", zap.Stringer(k.field(), Of(held...)))
	}
}

func (k *Keeper) publishHolders(found records) {
	holders := map[uint64]string{}
	for shard, s := range found {
		if s.session != "" && s.session != k.session {
			holders[shard] = s.Host
		}
	}
	if next := *k.roster.Load(); !maps.Equal(holders, next.holders) {
		next.holders = holders
		k.roster.Store(&next)
	}
}

func (k *Keeper) field() string {
	if k.sharded {
		return layout.Shard
	}
	return layout.Machine
}

// Sharded reports whether the keeper leases shards, and not a machine number.
func (k *Keeper) Sharded() bool { return k.sharded }

// Machine returns the grant of the machine number. The keeper must not be Sharded.
func (k *Keeper) Machine() *Grant { return &k.seats[0].Grant }

// Shard returns the grant of a shard, or nil if the shard is not among those wanted.
func (k *Keeper) Shard(shard uint64) *Grant { return k.roster.Load().grants[shard] }

// Shards returns the shards that the keeper wants to hold.
func (k *Keeper) Shards() Numbers { return k.roster.Load().wanted }

// Held returns the numbers that had a span after the last step, in rising order. The caller must not change it.
func (k *Keeper) Held() []uint64 { return k.roster.Load().held }

// Holder returns the other host that held a shard at the last renewal.
func (k *Keeper) Holder(shard uint64) (string, bool) {
	host, ok := k.roster.Load().holders[shard]
	return host, ok
}

// Failure returns why the store could not be used in the last step, or nil.
func (k *Keeper) Failure() error {
	if err := k.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Alive reports whether steps are still being taken, with success or without.
func (k *Keeper) Alive() bool { return k.Clock.Now().Mono-time.Duration(k.pulse.Load()) < stuckAfter }

// Explain says why grant does not cover now. With soon, the store is about to mend that, and waiting is worthwhile.
func (k *Keeper) Explain(grant *Grant, now clock.Instant) (lack Lack, soon bool) {
	span, failure, tick := grant.Span(), k.Failure(), k.Layout.TickAt(now.Time)
	switch {
	case span != nil && tick < span.Floor && now.Mono < span.Deadline:
		lack.Until = k.Layout.TimeOf(span.Floor)
		lack.Reason = fmt.Sprintf("%s %d may have been used up to %s; wait until then", k.field(), span.Number, lack.Until.Format(time.RFC3339))
		if seen, _ := k.Seen(); seen.Fence == span.Floor {
			lack.Reason = fmt.Sprintf("the store went back in time (a restore or a wipe), so a fence holds IDs until %s; wait until then",
				lack.Until.Format(time.RFC3339))
		}
	case span != nil && failure != nil:
		lack.Reason = fmt.Sprintf("the lease on %s %d ran out: %v. Bring the store back; idgen recovers by itself, and a restart does not help",
			k.field(), span.Number, failure)
	case failure != nil:
		lack.Reason = fmt.Sprintf("cannot lease a %s: %v. Bring the store back or correct the settings; idgen keeps trying", k.field(), failure)
	case span != nil:
		k.Hurry()
		return Lack{Reason: fmt.Sprintf("the lease on %s %d ran out, and the store has not yet confirmed its renewal; try again", k.field(), span.Number)}, true
	default:
		if known := grant.lack.Load(); known != nil {
			return *known, false
		}
		return Lack{Reason: fmt.Sprintf("waiting for the store to grant a %s; try again", k.field())}, true
	}
	return lack, false
}
