package counter_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/protocol"
)

func TestIdleScopesLoseTheirBlocksAndRepeatNothing(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h, kind := r.startHost("a"), *sequence.ScopeKind
		kind.MostHeld = 20
		h.create("orders", protocol.SequenceSettings{Scoped: new(true), Block: new(uint64(10_000))})
		last := map[string]uint64{}
		draw := func(scope string) {
			block, err := h.take(&kind, "orders/"+scope, 1)
			nodetest.Check(t, err)
			value := sequence.Run(block).First
			if value <= last[scope] {
				t.Fatalf("the scope %s gave %d after %d", scope, value, last[scope])
			}
			last[scope] = value
		}
		const rounds = 600
		random := rand.New(rand.NewPCG(1, 0))
		for range rounds {
			draw("busy")
			draw(fmt.Sprint(random.IntN(200)))
		}
		if held := h.Counters.Buffers(); held > 21 || last["busy"] != rounds {
			t.Errorf("%d scopes have buffers, and the busy one is at %d after %d draws", held, last["busy"], rounds)
		}
	})
}

func TestDeletingAFamilyFreesItsScopes(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		h, other := r.startHost("a"), r.startHost("b")
		h.create("chats", scoped)
		h.create("orders", protocol.SequenceSettings{})
		h.next("orders")
		h.flood("chats/", 1, 200*time.Millisecond)
		before := h.Counters.Buffers()
		nodetest.Check(t, other.Counters.Delete(t.Context(), sequence.Kind, "chats"))
		time.Sleep(2 * time.Minute)
		if after, value := h.Counters.Buffers(), h.next("orders"); before != 201 || after != 1 || value != 2 {
			t.Errorf("there were %d buffers and are %d, and the idle sequence gives %d", before, after, value)
		}
	})
}
