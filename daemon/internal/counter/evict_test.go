package counter_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/protocol"
)

func TestIdleScopesLoseTheirBlocksAndRepeatNothing(t *testing.T) {
	counters := node.New(nodetest.Config(t, nodetest.Store(t))).Counters
	counters.HoldAtMost(20)
	family, err := sequence.New(protocol.SequenceSettings{Scoped: new(true), Block: new(uint64(10_000))})
	nodetest.Check(t, err)
	_, _, err = counters.Create(t.Context(), sequence.Kind, "orders", family)
	nodetest.Check(t, err)

	last := map[string]uint64{}
	draw := func(scope string) {
		block, waiter, err := counters.Take(sequence.ScopeKind, "orders/"+scope, 1)
		if waiter != nil {
			<-waiter.Done()
			block, err = waiter.Result()
		}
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
	if held := counters.Buffers(); held > 40 || last["busy"] != rounds {
		t.Errorf("%d scopes have buffers, and the busy one is at %d after %d draws", held, last["busy"], rounds)
	}
}
