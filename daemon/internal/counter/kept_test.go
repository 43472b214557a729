package counter_test

import (
	"slices"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/protocol"
)

// loseAndRecover raises a fence, and lifts the block again.
func (h *host) loseAndRecover() {
	fence, err := h.Guard.DeclareLoss(h.t.Context())
	nodetest.Check(h.t, err)
	nodetest.Check(h.t, h.Guard.Unblock(h.t.Context(), fence))
}

func TestWhatEndsKeptBlocks(t *testing.T) {
	for name, test := range map[string]struct {
		before, meanwhile func(h, other *host)
		kept              bool
	}{
		"nothing":            {kept: true},
		"an earlier fence":   {before: func(_, other *host) { other.loseAndRecover() }, kept: true},
		"a store that hangs": {meanwhile: func(h, _ *host) { h.hung.Store(true) }, kept: true},
		"two more restarts":  {meanwhile: func(h, _ *host) { h.start(); h.stop(); h.start(); time.Sleep(time.Second); h.stop() }, kept: true},

		"a reboot":            {meanwhile: func(h, _ *host) { h.binding.Boot = "another" }},
		"a copy":              {meanwhile: func(h, _ *host) { h.binding.File = "another" }},
		"a jump of the clock": {meanwhile: func(h, _ *host) { h.ahead.Store(int64(2 * time.Second)) }},
		"a fence":             {meanwhile: func(_, other *host) { other.loseAndRecover() }},
		"a fence that a process without the record has seen": {meanwhile: func(h, other *host) {
			other.loseAndRecover()
			pages := h.pages
			h.pages = nil
			h.start()
			time.Sleep(time.Second)
			h.stop()
			h.pages = pages
		}},
		"a process that crashed after it had loaded them": {meanwhile: func(h, _ *host) {
			_, err := resume.Load(h, h.binding)
			nodetest.Check(h.t, err)
		}},
		"an advance": {meanwhile: func(_, other *host) { other.advance("orders", 1000); other.advance("chats", 10) }},
		"an advance among many changes": {meanwhile: func(_, other *host) {
			other.advance("orders", 1000)
			other.advance("chats/a", 10)
			other.update(numbered(sequence.Kind, "s", 100), newSequence)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inRig(t, func(t *testing.T, r *rig) {
				other, h := r.startHost("other"), r.startHost("a")
				h.create("orders", protocol.SequenceSettings{})
				h.create("chats", scoped)
				if test.before != nil {
					test.before(h, other)
				}
				first := []uint64{h.next("orders"), h.next("chats/a")}
				time.Sleep(time.Second)
				h.stop()
				if test.meanwhile != nil {
					test.meanwhile(h, other)
				}
				h.start()
				want := []uint64{1001, 11}
				if test.kept {
					want = []uint64{2, 2}
				}
				if got := []uint64{h.next("orders"), h.next("chats/a")}; !slices.Equal(got, want) {
					t.Errorf("got %v after %v, not %v", got, first, want)
				}
			})
		})
	}
}

func TestKeptBlocksEndAtADoubt(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		h.next("orders")
		h.stop()
		time.Sleep(time.Minute)
		h.start()
		if value := h.next("orders"); value != 2 {
			t.Errorf("while the store is silent, got %d", value)
		}
		time.Sleep(2 * time.Minute)
		if _, err := h.take(sequence.Kind, "orders", 1); !hasStatus(err, protocol.Blocked) {
			t.Errorf("during the doubt, got %v", err)
		}
		nodetest.Check(t, h.Guard.Vouch(t.Context()))
		if value := h.next("orders"); value != 1001 {
			t.Errorf("after the doubt, got %d", value)
		}
	})
}

func TestAStoppedProcessServesNothingThatItHasKept(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		h.next("orders")
		stopped := h.Counters
		h.stop()
		if block, _, _ := stopped.Take(sequence.Kind, "orders", 1); block.Count > 0 {
			t.Errorf("got %+v", block)
		}
	})
}

func TestKeptKeysKeepTheirHold(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.createPool("codes", protocol.PoolSettings{TTLMS: (16 * time.Minute).Milliseconds()}) // Its blocks are held for a minute.
		var blocks []counter.Block
		var errs []error
		for range 3 {
			block, err := h.take(keys.Kind, "codes", 1)
			blocks, errs = append(blocks, block), append(errs, err)
			h.cutOff.Store(true)
			h.stop()
			time.Sleep(35 * time.Second)
			h.start()
		}
		if blocks[1].First != blocks[0].First+1 || errs[1] != nil || !hasStatus(errs[2], protocol.Store) {
			t.Errorf("got %+v and %v", blocks, errs)
		}
	})
}

func TestBlocksInHandEndAtAJumpAndAtAFence(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h := r.startHost("a")
		h.create("orders", protocol.SequenceSettings{})
		got := []uint64{h.next("orders")}
		h.ahead.Store(int64(2 * time.Second))
		got = append(got, h.next("orders"))
		h.loseAndRecover()
		if got = append(got, h.next("orders")); !slices.Equal(got, []uint64{1, 1001, 2001}) {
			t.Errorf("got %v", got)
		}
	})
}
