package counter

import (
	"context"
	"errors"
	"iter"
	"strings"
)

// Named is a counter with its record.
type Named struct {
	Kind   *Kind
	Name   string
	Record Record
}

// List reads all counters of a kind, in order of name. If some are unreadable, it returns the others with an error
// that is record.ErrUnreadable. It remembers none of them.
func (a *Allocator) List(ctx context.Context, kind *Kind) ([]Named, error) {
	entries, err := a.config.Store.List(ctx, kind.Folder)
	if err != nil {
		return nil, err
	}
	var all []Named
	var unreadable []error
	for _, entry := range entries {
		name := strings.TrimPrefix(entry.Key, kind.Folder)
		if kind.CheckName(name) != nil {
			continue // such as the key that Consul's web interface makes for a folder
		}
		r, err := kind.Decode(name, entry.Value)
		if err != nil {
			unreadable = append(unreadable, err)
			continue
		}
		all = append(all, Named{kind, name, r})
	}
	return all, errors.Join(unreadable...)
}

// Remembered returns the furthest state that this daemon has seen of a counter, or nil.
func (a *Allocator) Remembered(kind *Kind, name string) Record {
	known, ok := a.config.Memory.Counter(kind.Folder + name)
	if !ok {
		return nil
	}
	r, _ := kind.Decode(name, known.Record) // Damage is reported when the record is needed.
	return r
}

// noteFullScope keeps a scope that is more than half used for TakeSeen.
func (a *Allocator) noteFullScope(at address, value []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.fullScopes) < at.kind.MostHeld {
		a.fullScopes[at] = value
	}
}

// TakeSeen yields the sequences and pools that this daemon has read or written since the last call, and such scopes
// as are more than half used. The first call yields all that it remembers.
func (a *Allocator) TakeSeen() iter.Seq[Named] {
	return func(yield func(Named) bool) {
		a.mu.Lock()
		scopes := a.fullScopes
		a.fullScopes = map[address][]byte{}
		a.mu.Unlock()
		for at, value := range scopes {
			if r, err := at.kind.Decode(at.name, value); err == nil && !yield(Named{at.kind, at.name, r}) {
				return
			}
		}
		for key := range a.config.Memory.TakeNoted() {
			at, ok := a.config.Kinds.addressOf(key)
			if !ok {
				continue
			}
			if r := a.Remembered(at.kind, at.name); r != nil && !yield(Named{at.kind, at.name, r}) {
				return
			}
		}
	}
}
