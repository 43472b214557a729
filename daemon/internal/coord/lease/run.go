package lease

import (
	"context"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/fleet"
)

// Run calls Step in real time until ctx ends or the daemon cannot work.
func (k *Keeper) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		wait, err := k.Step(ctx)
		if err != nil {
			return err
		}
		if k.failures > 0 {
			clock.Sleep(ctx, wait) // callers in a hurry must not turn an outage into a storm
		} else {
			k.pause(ctx, wait)
		}
	}
	return nil
}

// Watched returns the record whose change should bring on the next Step early. Shards are too many to watch.
func (k *Keeper) Watched() (key string, index uint64, ok bool) {
	if k.sharded || k.failures > 0 || k.seats[0].claim == nil {
		return "", 0, false
	}
	return fleet.MachineKey(k.seats[0].claim.number), k.seats[0].claim.index, true
}

func (k *Keeper) pause(ctx context.Context, wait time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	if key, index, ok := k.Watched(); ok {
		go func() {
			defer cancel()
			k.watch(ctx, key, index, wait)
		}()
	}
	select {
	case <-ctx.Done():
	case <-k.wake:
	}
}

func (k *Keeper) watch(ctx context.Context, key string, index uint64, wait time.Duration) {
	// The watch ends just before the pause would, which keeps its connection usable.
	limit := wait * 9 / 10
	start := time.Now()
	err := k.Store.Wait(ctx, key, index, limit)
	if ctx.Err() != nil || time.Since(start) >= limit-time.Millisecond {
		return
	}
	// A restore wakes every watch. It may have rolled back counters and not this record.
	k.Doubt()
	if err != nil {
		clock.Sleep(ctx, time.Second-time.Since(start))
	}
	clock.Sleep(ctx, firstRetry-time.Since(start))
}
