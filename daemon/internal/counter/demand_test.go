package counter_test

import (
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/protocol"
)

func TestASteadyDemandIsServedThroughAnOutageWithARestart(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		h.createPool("links", protocol.PoolSettings{Alphabet: "digits"}) // It starts with only a million keys.
		var last uint64
		seen := map[string]bool{}
		drawFor := func(span time.Duration) {
			for range span / (250 * time.Millisecond) {
				for range 10 {
					value := h.next("orders")
					block, err := h.take(keys.Kind, "links", 1)
					nodetest.Check(t, err)
					key := string(keys.Append(nil, block))
					if value != last+1 || seen[key] {
						t.Fatalf("got %d after %d, and the key %q", value, last, key)
					}
					last, seen[key] = value, true
				}
				time.Sleep(250 * time.Millisecond)
			}
		}
		drawFor(20 * time.Minute)
		for range 5 { // An outage may begin at any point between two blocks.
			drawFor(time.Minute)
			stocks := h.Counters.Stocks()
			if len(stocks) != 2 || stocks[0].Lasts < 11*time.Minute || stocks[1].Lasts > 16*time.Minute {
				t.Fatalf("the stocks are %+v", stocks)
			}
		}
		h.cutOff.Store(true)
		drawFor(5 * time.Minute)
		h.stop()
		h.start()
		drawFor(5 * time.Minute)
		if stocks, failures := h.Counters.Stocks(), h.Counters.Failures(); len(failures) > 0 || stocks[0].Lasts > 6*time.Minute {
			t.Errorf("the outlook is %+v, with the failures %+v", stocks, failures)
		}
	})
}

func TestABurstTakesAtMostTwiceWhatItDraws(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		const burst = 10_000_000
		for left := uint64(burst); left > 0; {
			block, err := h.take(sequence.Kind, "orders", min(left, protocol.MaxCount))
			nodetest.Check(t, err)
			left -= block.Count
		}
		time.Sleep(time.Second)
		if taken := r.stored(sequence.Kind, "orders").Common().Next; taken > 2*burst {
			t.Errorf("%d values are taken", taken)
		}
		h.stop()
		h.start()
		if value := h.next("orders"); value != burst+1 {
			t.Errorf("after a restart, the next value is %d", value)
		}
	})
}

func TestTheOutlookNamesACounterThatFailsUntilItServesAgain(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("invoices", protocol.SequenceSettings{Block: new(uint64(1)), Scoped: new(true)})
		h.next("invoices/acme")
		if _, err := h.take(sequence.Kind, "mistyped", 1); !hasStatus(err, protocol.NotFound) {
			t.Errorf("got %v", err)
		}
		h.cutOff.Store(true)
		_, err := h.take(sequence.ScopeKind, "invoices/acme", 1)
		stocks, failures := h.Counters.Stocks(), h.Counters.Failures()
		if !hasStatus(err, protocol.Store) || len(failures) != 1 || failures[0].Name != "invoices" ||
			len(stocks) != 1 || !stocks[0].Strict || stocks[0].Name != "invoices" {
			t.Errorf("after %v, the outlook is %+v", err, []any{stocks, failures})
		}
		h.cutOff.Store(false)
		time.Sleep(time.Second)
		if value, failures := h.next("invoices/acme"), h.Counters.Failures(); value != 2 || len(failures) > 0 {
			t.Errorf("after the value %d, the failures are %+v", value, failures)
		}
	})
}

func TestAPoolKeepsItsStockAcrossTheEndOfALength(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.createPool("codes", protocol.PoolSettings{Alphabet: "digits"})
		draw := func(count uint64) (last counter.Block) {
			for ; count > 0; count -= last.Count {
				var err error
				last, err = h.take(keys.Kind, "codes", min(count, 1000))
				nodetest.Check(t, err)
			}
			return last
		}
		if length := draw(1_000_000).Record.(*keys.Record).Length; length != 6 {
			t.Errorf("the millionth key has the length %d", length)
		}
		time.Sleep(time.Second)
		h.cutOff.Store(true)
		draw(36_000)
	})
}
