package counter_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

func (h *host) awaitDaemons() []counter.Daemon {
	h.t.Helper()
	unreached, err := h.Counters.AwaitDaemons(h.t.Context())
	nodetest.Check(h.t, err)
	return unreached
}

func TestOnceAChangeIsConfirmedNoDaemonServesAnOldBlock(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		holder, operator, all := r.startHost("holder"), r.startHost("operator"), numbered(sequence.Kind, "s", 200)
		operator.update(all, newSequence)
		for _, c := range all {
			holder.next(c.Name)
		}
		random := rand.New(rand.NewPCG(1, 0))
		for round := range 40 {
			first, count := random.IntN(100), []int{1, 5, 63, 64, 65, 100}[random.IntN(6)]
			if round%8 == 7 {
				r.edit(func(table *store.Table) {
					_, _ = table.Commit("", table.Read(counter.ChangesKey)[0].Put([]byte(`"damaged"`)))
				})
			}
			holder.cutOff.Store(round%2 == 1) // Then it learns of all the changes at once.
			operator.update(all[first:first+count], skip(10))
			holder.cutOff.Store(false)
			if unreached := operator.awaitDaemons(); len(unreached) > 0 {
				t.Fatalf("in round %d, %v did not confirm", round, unreached)
			}
			holder.cutOff.Store(true)
			for _, c := range all[first : first+count] {
				if block, waiter, _ := holder.Counters.Take(c.Kind, c.Name, 1); waiter == nil {
					t.Fatalf("in round %d, of %d changes, the holder serves the position %d of %s", round, count, block.First, c.Name)
				}
			}
			holder.cutOff.Store(false)
			time.Sleep(2 * time.Second) // It takes new blocks for those who wait.
		}
	})
}

func TestDaemonsThatDoNotConfirmAreNamed(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		operator, cutOff, stopped := r.startHost("operator"), r.startHost("cut-off"), r.startHost("stopped")
		r.startHost("well")
		operator.create("orders", protocol.SequenceSettings{})
		operator.awaitDaemons() // This leaves a receipt of each, which must not count again.
		cutOff.next("orders")
		cutOff.cutOff.Store(true)
		stopped.stop()
		operator.advance("orders", 5000)
		if unreached := operator.awaitDaemons(); len(unreached) != 1 || unreached[0].Host != "cut-off" || unreached[0].Number != 1 {
			t.Errorf("unreached are %+v", unreached)
		}
		cutOff.cutOff.Store(false)
		time.Sleep(2 * time.Second)
		if value := cutOff.next("orders"); value != 5001 {
			t.Errorf("back in touch, the daemon serves %d", value)
		}
	})
}

func TestWhatADaemonReadsFollowsWhatItHolds(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		holder, operator, all := r.startHost("holder"), r.startHost("operator"), numbered(sequence.Kind, "s", 2000)
		operator.update(all, newSequence)
		holder.next(all[0].Name)
		time.Sleep(5 * time.Second)

		holder.cutOff.Store(true)
		operator.update(all, skip(10))
		time.Sleep(time.Second)
		holder.read.Store(0)
		holder.cutOff.Store(false)
		time.Sleep(time.Minute)
		if read, value := holder.read.Load(), holder.next(all[0].Name); read > 200 || value != 1011 {
			t.Errorf("in a minute after 2,000 changes, the daemon read %d records, and it serves %d", read, value)
		}

		time.Sleep(30 * time.Minute)
		if floor := holder.Counters.Remembered(sequence.Kind, all[1999].Name).Common().Floor; floor != 10 {
			t.Errorf("in the end, it remembers the floor %d", floor)
		}
	})
}

func TestADaemonDoesNotReadItsOwnChangesBack(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h, all := r.startHost("a"), numbered(sequence.Kind, "s", 2000)
		time.Sleep(5 * time.Second)
		h.update(all, newSequence)
		h.read.Store(0)
		time.Sleep(30 * time.Minute)
		if read := h.read.Load(); read > 1000 {
			t.Errorf("after making 2,000 changes, the daemon read %d records", read)
		}
	})
}

func TestAChangeJustBeforeADaemonsOwnIsObeyed(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		holder, operator := r.startHost("holder"), r.startHost("operator")
		operator.create("orders", protocol.SequenceSettings{})
		holder.next("orders")
		time.Sleep(time.Minute)
		holder.cutOff.Store(true)
		operator.advance("orders", 5000)
		time.Sleep(100 * time.Millisecond)
		holder.cutOff.Store(false)
		holder.create("own", protocol.SequenceSettings{})
		time.Sleep(time.Minute)
		if value := holder.next("orders"); value != 5001 {
			t.Errorf("the holder serves %d", value)
		}
	})
}

func TestADaemonRemembersEverySequenceAndNoScope(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		first := r.startHost("first")
		first.create("chats", scoped)
		first.next("chats/a")
		first.update(numbered(sequence.Kind, "old", 1000), newSequence)
		later, want := r.startHost("later"), 1001
		later.next("chats/a")
		// The daemon finds what is there, then what is announced, and then what has overflowed the list.
		for prefix, created := range map[string]int{"none": 0, "few": 3, "many": 200} {
			later.cutOff.Store(true)
			first.update(numbered(sequence.Kind, prefix, created), newSequence)
			later.cutOff.Store(false)
			time.Sleep(3 * time.Second)
			if want += created; len(later.Memory.CounterKeys()) != want {
				t.Errorf("after %d creates, the daemon remembers %d counters, not %d", created, len(later.Memory.CounterKeys()), want)
			}
		}
	})
}

func TestWhatAWipeTakesIsPutBackBlocked(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		h.next("orders")
		r.edit(func(table *store.Table) { clear(table.Entries) })
		time.Sleep(15 * time.Second)
		_, err := h.take(sequence.Kind, "orders", 1)
		if got := r.stored(sequence.Kind, "orders").Common(); got.Next != 1000 || !got.AwaitsRecovery() || !hasStatus(err, protocol.Blocked) {
			t.Errorf("the sequence is %+v, and answers %v", got, err)
		}
	})
}
