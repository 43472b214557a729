package counter

import (
	"bytes"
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
// that is record.ErrUnreadable. The daemon does not begin to remember a counter just because it has listed it.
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
		if known, ok := a.config.Memory.Counter(entry.Key); ok && !bytes.Equal(known.Record, entry.Value) {
			a.remember(address{kind, name}, r, entry.Value)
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

// RememberedBeside returns how many counters this daemon remembers that are not among the given ones.
func (a *Allocator) RememberedBeside(counters []Named) int {
	others := len(a.config.Memory.CounterKeys())
	for _, c := range counters {
		if _, known := a.config.Memory.Counter(c.Kind.Folder + c.Name); known {
			others--
		}
	}
	return others
}

// TakeSeen yields the counters that this daemon has read or written since the last call. The first call yields all that it remembers.
func (a *Allocator) TakeSeen() iter.Seq[Named] {
	return func(yield func(Named) bool) {
		a.mu.Lock()
		scopes := a.seenScopes
		a.seenScopes = map[string][]byte{}
		a.mu.Unlock()
		for key, value := range scopes {
			at, _ := a.config.Kinds.addressOf(key)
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
