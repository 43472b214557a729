package chaos

import (
	"errors"
	"fmt"
	"strings"

	"example.com/idgen/daemon/test/internal/harness"
)

// restoreTwice takes the store back to before the last few rounds, and then by only a few seconds.
func (w *world) restoreTwice() {
	w.restore()
	w.waitRecovered()
	w.fences = w.currentFences()
	w.snapshotWithFreeShards()
	w.restore()
}

// restore takes the store back to the last snapshot, under load.
//
// In each fleet, one holder is cut off just before, and serves on under a claim that the store forgets. The daemons that
// wait for a number keep running.
func (w *world) restore() {
	forgotten, shardHolder := w.handOver(), w.shardHolder()
	forgotten.link.Drop()
	shardHolder.link.Drop()
	w.restoreOld()
	w.waitFenced()

	// The newcomer remembers nothing, and finds the number free. Only the fence keeps it from the forgotten ticks.
	newcomer := w.arriveBefore(forgotten.servedAt)
	shardHolder.link.Heal()
	w.recoverCounters()
	w.waitPast(newcomer, forgotten.caller.highest.Load())
	forgotten.leave()
	newcomer.leave()
}

// snapshotWithFreeShards takes a snapshot in which nobody holds the shards. Then one daemon takes them all and the
// other waits for them, so that the latter can notice the restore only by what it has read.
func (w *world) snapshotWithFreeShards() {
	for _, h := range w.byShard.hosts {
		h.Stop()
	}
	w.restoreOld = w.store.snapshot()
	holder, waiter := w.byShard.hosts[0], w.byShard.hosts[1]
	holder.start()
	harness.Eventually(w.t, holder.name+" to take the shards", func() error {
		if status := holder.Status(); status.Shards != allShards {
			return errors.Join(errors.New(status.Reason), w.vouchIfDoubted()) // A slow snapshot leaves the fleet silent.
		}
		return nil
	})
	waiter.start()
	harness.Eventually(w.t, waiter.name+" to see the holder", func() error {
		if reason := waiter.Status().Reason; !strings.Contains(reason, "is held by") {
			return fmt.Errorf("it says %q", reason)
		}
		return nil
	})
}

func (w *world) shardHolder() (holder *host) {
	harness.Eventually(w.t, "a holder of shards", func() error {
		for _, h := range w.byShard.hosts {
			if h.Status().Shards != "" {
				holder = h
				return nil
			}
		}
		return errors.New("there is none")
	})
	return holder
}

func (w *world) waitFenced() {
	harness.Eventually(w.t, "a fence in each fleet", func() error {
		fences, err := w.readFences()
		for i, fence := range fences {
			if fence <= w.fences[i] {
				err = fmt.Errorf("fleet %d still has the fence %d", i, fence)
			}
		}
		return err
	})
}

// recoverFleets waits until the world's own fleets have proved a loss, and recovers them.
func (w *world) recoverFleets() {
	w.waitFenced()
	w.recoverCounters()
}

// recoverCounters runs `idgen recover` in each fleet, once all its daemons have seen the fence.
func (w *world) recoverCounters() {
	for _, h := range w.hosts {
		harness.Eventually(w.t, h.name+" to see the fence", func() error {
			if status := h.Status(); !status.Blocked || status.Fleet == "" {
				return errors.New("it is not blocked")
			}
			return nil
		})
	}
	for _, f := range w.fleets {
		f.hosts[w.random.IntN(len(f.hosts))].insist("recover", "--margin", "50000000")
	}
}
