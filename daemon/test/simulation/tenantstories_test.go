//go:build !race

package simulation

import (
	"testing"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/protocol"
)

func TestDeleteOfAFamilyEndsTheBlocksOfItsScopesEverywhere(t *testing.T) {
	s := tell(t, "thread", 4)
	tenants := s.addTenants()
	admin, holder := s.startHost().process, s.startHost().process
	tenants.command(admin, "create", func(a *counter.Allocator) error {
		family := sequence.Declared(protocol.SequenceSettings{Scoped: new(true), Block: new(uint64(1000))})
		_, err := a.Create(admin.commands, sequence.Kind, familyName, family)
		return err
	})
	s.run(moment)
	tenants.draw(holder, sequence.ScopeKind, familyName+"/a")
	s.run(moment)
	tenants.command(admin, "delete", func(a *counter.Allocator) error { return a.Delete(admin.commands, sequence.Kind, familyName) })
	s.run(deleteDelay + moment)
	tenants.draw(holder, sequence.ScopeKind, familyName+"/a")
	s.run(maxWait)
	if len(tenants.values) == 0 || s.reached["scope refused with NOT_FOUND"] != 1 {
		t.Errorf("want values before the delete and a refusal after it, got %v and %v", tenants.values, s.reached)
	}
}
