package counter

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"sync/atomic"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

// A family is a counter that issues nothing itself. Each of its scopes is a counter with a record of its own, and that
// record alone keeps the scope's values unique. The family's record gives the settings, the point below which no scope
// issues, and the number of scopes. A scope starts or ends in the same transaction that changes that number.

// ScopeCount says how many scopes a family has, and may have.
type ScopeCount struct {
	Count uint64 `json:"count"`
	Max   uint64 `json:"max"`
}

// Family is a record that can have scopes. It has them if its Progress has a ScopeCount.
type Family interface {
	Record
	// Member returns the record of a scope under the family's present settings. stored is nil for a scope that was never used.
	Member(stored Record) Record
}

// AsFamily returns the counter r as a family, or an error if it has no scopes.
func AsFamily(kind *Kind, name string, r Record) (Family, error) {
	family, ok := r.(Family)
	if !ok || r.Common().Scopes == nil {
		return nil, protocol.Errorf(protocol.BadRequest, "the %s %s has no scopes; leave the scope out, or create one with --scoped", kind.Name, name)
	}
	return family, nil
}

// A familyVersion is the highest that this daemon has read of a family. Its scopes drop the blocks that they took under a lower one.
type familyVersion struct{ atomic.Uint64 }

// versionOf returns a number that rises whenever a family is changed, deleted or moved ahead.
func versionOf(family Record) uint64 {
	position := family.Position()
	return position.Revision + position.Value
}

// group returns the address of a scope's family, and for any other counter its own.
func (a address) group() address {
	if a.kind.Parent == nil {
		return a
	}
	name, _, _ := strings.Cut(a.name, "/")
	return address{a.kind.Parent, name}
}

// BelongsTo reports whether a scope is in use. One that dates from before its family was deleted and created again is not.
func BelongsTo(member, family Record) bool {
	return Live(member) && Live(family) && member.Common().Life == family.Common().Life
}

// noteFamily makes the scopes of a family drop their blocks if the family has changed. It ignores other counters.
func (a *Allocator) noteFamily(at address, r Record) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.families[at] == nil && r.Common().Scopes != nil {
		a.families[at] = &familyVersion{}
	}
	if version := a.families[at]; version != nil {
		version.Store(max(version.Load(), versionOf(r)))
	}
}

func (a *Allocator) versionOfFamily(at address) *familyVersion {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.families[at] == nil {
		a.families[at] = &familyVersion{}
	}
	return a.families[at]
}

// A scopeRead is a scope and its family as one read showed them.
type scopeRead struct {
	at     address
	view   restore.View
	family Family
	member Record // under the family's present settings
	inUse  bool   // if not, member is what the scope would start as
}

// readScope puts a scope together with its family, which must exist.
func readScope(scope, parent slot, view restore.View) (scopeRead, error) {
	if err := cmp.Or(parent.damage, scope.damage); err != nil {
		return scopeRead{}, err
	}
	if !Live(parent.record) {
		return scopeRead{}, Usable(parent.kind, parent.name, nil, view)
	}
	family, err := AsFamily(parent.kind, parent.name, parent.record)
	if err != nil {
		return scopeRead{}, err
	}
	return scopeRead{at: scope.address, view: view, family: family, inUse: BelongsTo(scope.record, family), member: family.Member(scope.record)}, nil
}

// usable returns why no values may be taken from the scope, or nil.
func (s scopeRead) usable() error {
	parent := s.at.group()
	if err := Usable(parent.kind, parent.name, s.family, s.view); err != nil {
		return err
	}
	//safeguard:max-scopes
	if scopes := s.family.Common().Scopes; !s.inUse && scopes.Count >= scopes.Max {
		return protocol.Errorf(protocol.Exhausted, "the %s cannot start, because the %s has reached its max-scopes, %d; "+
			"raise that with `idgen sequence set %s --max-scopes N`, or delete scopes", s.at, parent, scopes.Max, parent.name)
	}
	return Usable(s.at.kind, s.at.name, s.member, s.view)
}

// getScope reads a scope that is in use, and reports whether it awaits recovery.
func (a *Allocator) getScope(ctx context.Context, at address) (r Record, needsRecovery bool, err error) {
	r, err = a.updateScope(ctx, at, func(read scopeRead) (Record, error) {
		if !read.inUse {
			return nil, NotFound(at.kind, at.name)
		}
		needsRecovery = read.view.Blocked || read.family.Common().AwaitsRecovery() || read.member.Common().AwaitsRecovery()
		return nil, nil
	})
	return r, needsRecovery, err
}

// UpdateScope is Update for a scope under its family's present settings. A change starts a scope that is not in use.
func (a *Allocator) UpdateScope(ctx context.Context, kind *Kind, name string, change Change) (Record, error) {
	return a.updateScope(ctx, address{kind, name}, func(read scopeRead) (Record, error) {
		if err := read.usable(); err != nil && !read.inUse {
			return nil, err
		}
		return change(read.member, read.view)
	})
}

func (a *Allocator) deleteScope(ctx context.Context, at address) error {
	_, err := a.updateScope(ctx, at, func(read scopeRead) (Record, error) {
		switch {
		case read.view.Blocked:
			return nil, ErrNeedsRecovery
		case !read.inUse:
			return nil, NotFound(at.kind, at.name)
		}
		read.member.Common().bury()
		return read.member, nil
	})
	return err
}

// updateScope reads a scope and writes and announces what change returns, again after each conflict. It returns the scope as it then stands.
func (a *Allocator) updateScope(ctx context.Context, at address, change func(scopeRead) (Record, error)) (r Record, err error) {
	if err := at.kind.CheckName(at.name); err != nil {
		return nil, err
	}
	err = a.inBatches(ctx, "", 1, func(int, int) error {
		loaded, err := a.loadAll(ctx, []address{at, at.group()}, ChangesKey)
		if err != nil {
			return err
		}
		scope, parent := loaded.slots[0], loaded.slots[1]
		read, err := readScope(scope, parent, loaded.view)
		if err != nil {
			return err
		}
		r = read.member
		changed, err := change(read)
		if err != nil || changed == nil {
			return err
		}
		announcement, _, err := announce(read.view.Entries[2], []string{at.key()}, a.config.Clock.Now().Wall)
		if err != nil {
			return err
		}
		r, scope.record = changed, changed
		if Live(changed) == read.inUse {
			return a.writeAll(ctx, read.view, []slot{scope}, announcement)
		}
		if scopes := read.family.Common().Scopes; read.inUse {
			scopes.Count = max(scopes.Count, 1) - 1
		} else {
			scopes.Count++
		}
		return a.writeAll(ctx, read.view, []slot{parent, scope}, announcement)
	})
	return r, err
}

// Recount sets each family's number of scopes to what the store holds. Scopes that are put back after a
// rollback, or imported, come without a change to their family.
func (a *Allocator) Recount(ctx context.Context) error {
	for _, kind := range a.config.Kinds {
		if kind.Parent == nil {
			continue
		}
		families, err := a.List(ctx, kind.Parent)
		if err != nil && !errors.Is(err, record.ErrUnreadable) {
			return err
		}
		for _, c := range families {
			if !Live(c.Record) || c.Record.Common().Scopes == nil {
				continue
			}
			if _, err := a.Update(ctx, c.Kind, c.Name, a.recount(ctx, kind, c.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// recount returns the change that corrects one family. A scope that starts or ends during the count makes the write fail.
func (a *Allocator) recount(ctx context.Context, kind *Kind, name string) Change {
	var count uint64
	var countedFor []byte // A conflict that leaves the family as it was, such as a renewal, must not start a long count again.
	return func(family Record, _ restore.View) (Record, error) {
		if !Live(family) || family.Common().Scopes == nil {
			return nil, nil
		}
		if state := record.Encode(family); !bytes.Equal(state, countedFor) {
			count, countedFor = 0, state
			err := a.Walk(ctx, kind, name+"/", "", func(c Named) bool {
				if BelongsTo(c.Record, family) {
					count++
				}
				return true
			})
			if err != nil && !errors.Is(err, record.ErrUnreadable) {
				return nil, err
			}
		}
		if count == family.Common().Scopes.Count {
			return nil, nil
		}
		family.Common().Scopes.Count = count
		return family, nil
	}
}
