package counter_test

import (
	"testing"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/node/nodetest"
	"example.com/idgen/protocol"
)

func (r *rig) createSequence(name string, settings protocol.SequenceSettings) {
	_, _, err := r.counters.CreateWith(r.t.Context(), sequence.Kind, name, sequence.Declared(settings))
	nodetest.Check(r.t, err)
}

// idleScope makes the family f with the max 1,000, and its scope x, which has issued the values up to 50.
func (r *rig) idleScope() {
	r.createSequence("f", protocol.SequenceSettings{Scoped: new(true), Max: new(uint64(1000))})
	_, err := r.counters.UpdateScope(r.t.Context(), sequence.ScopeKind, "f/x", sequence.Advance("f/x", 50))
	nodetest.Check(r.t, err)
}

func (r *rig) wantScopeAt(want uint64) {
	r.t.Helper()
	scope, blocked, err := r.counters.Get(r.t.Context(), sequence.ScopeKind, "f/x")
	nodetest.Check(r.t, err)
	if got := scope.Show(scope.Common().Next); got != want || blocked {
		r.t.Errorf("the scope goes on at %d (blocked: %t), want %d", got, blocked, want)
	}
}

func TestAnIdleScopeIsSkippedFromWhereItsFamilyHasPutIt(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	_, err := r.counters.Set(t.Context(), sequence.Kind, "f", sequence.Changed(protocol.SequenceSettings{Max: new(uint64(1_000_000))}))
	nodetest.Check(t, err)
	_, err = r.counters.Update(t.Context(), sequence.Kind, "f", sequence.Advance("f", 10_000))
	nodetest.Check(t, err)
	_, err = r.counters.Recover(t.Context(), counter.Margins{General: 100, Named: map[string]uint64{"f/x": 5000}}, true)
	nodetest.Check(t, err)
	r.wantScopeAt(15_001)
}

// The history that was lost may have used the scope again, with the stride of the new family.
func TestAScopeOfAnEarlierFamilyIsSkippedButStaysOutOfUse(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	nodetest.Check(t, r.counters.Delete(t.Context(), sequence.Kind, "f"))
	r.createSequence("f", protocol.SequenceSettings{Scoped: new(true), Stride: new(uint64(10))})
	_, err := r.counters.Recover(t.Context(), counter.Margins{General: 5000}, true)
	nodetest.Check(t, err)
	if _, _, err := r.counters.Get(t.Context(), sequence.ScopeKind, "f/x"); err == nil {
		t.Error("the recovery brought the scope back into use")
	}
	_, err = r.counters.UpdateScope(t.Context(), sequence.ScopeKind, "f/x", sequence.Advance("f/x", 50_051))
	nodetest.Check(t, err)
	r.wantScopeAt(50_061)
}

func TestOnlyAMarginOfItsOwnUsesUpWhatIsDeleted(t *testing.T) {
	r := newRig(t)
	r.idleScope()
	nodetest.Check(t, r.counters.Delete(t.Context(), sequence.Kind, "f"))
	general, err := r.counters.Recover(t.Context(), counter.Margins{General: 5000}, true)
	nodetest.Check(t, err)
	named, err := r.counters.Recover(t.Context(), counter.Margins{Named: map[string]uint64{"f": 5000}}, true)
	nodetest.Check(t, err)
	if len(general.Refused) != 2 || len(named.Refused) != 0 || len(named.Counters) != 2 {
		t.Errorf("want the family and its scope refused and then skipped, got %+v and %+v", general, named)
	}
}
