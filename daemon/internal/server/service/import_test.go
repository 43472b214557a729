package service

import (
	"context"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

func serviceWith(t *testing.T, settings protocol.SequenceSettings) *Service {
	s := newService(t)
	_, err := s.CreateSequence(t.Context(), "orders", settings)
	nodetest.Check(t, err)
	return s
}

func TestAChangeInAnotherStoreDoesNotExcuseOtherNumbering(t *testing.T) {
	two := new(uint64(2))
	for name, settings := range map[string]protocol.SequenceSettings{"start": {Start: two}, "stride": {Stride: two}, "scopes": {Scoped: new(true)}} {
		source := serviceWith(t, settings)
		_, err := source.counters.Set(t.Context(), sequence.Kind, "orders", sequence.Changed(protocol.SequenceSettings{Block: two}))
		nodetest.Check(t, err)
		_, err = serviceWith(t, protocol.SequenceSettings{}).Import(t.Context(), exportWith(t, source, nil), false)
		if err == nil || !strings.Contains(err.Error(), "in the file, but") {
			t.Errorf("with another %s, the import gave %v", name, err)
		}
	}
}

func TestAnImportNamesWhatItDeletes(t *testing.T) {
	source, s := serviceWith(t, protocol.SequenceSettings{}), serviceWith(t, protocol.SequenceSettings{})
	nodetest.Check(t, source.counters.Delete(t.Context(), sequence.Kind, "orders"))
	for _, want := range [][]string{{"sequence orders"}, nil} {
		if done, err := s.Import(t.Context(), exportWith(t, source, nil), false); err != nil || !slices.Equal(done.Deleted, want) {
			t.Errorf("got %v, %v; want %v", done.Deleted, err, want)
		}
	}
}

// writeLog is a store that notes the keys that are written, in order.
type writeLog struct {
	store.Store
	keys []string
}

func (w *writeLog) Commit(ctx context.Context, ops ...store.Op) (uint64, error) {
	for _, op := range ops {
		if op.Verb == store.Put {
			w.keys = append(w.keys, op.Over.Key)
		}
	}
	return w.Store.Commit(ctx, ops...)
}

func TestAnImportWritesScopesBeforeTheirFamily(t *testing.T) {
	source := serviceWith(t, protocol.SequenceSettings{Scoped: new(true)})
	_, err := source.Connect(Peer{}).Sequence("orders/acme", 1, 0)
	nodetest.Check(t, err)
	written := &writeLog{Store: nodetest.Store(t)}
	s := serviceOn(t, written)
	_, err = s.Import(t.Context(), exportWith(t, source, nil), false)
	if scope := slices.Index(written.keys, "scopes/orders/acme"); err != nil || scope < 0 || scope > slices.Index(written.keys, "sequences/orders") {
		t.Errorf("the import wrote %v: %v", written.keys, err)
	}
}
