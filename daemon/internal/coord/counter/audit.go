package counter

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/coord/memory"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/protocol"
)

// Named is a counter with its record.
type Named struct {
	Kind   *Kind
	Name   string
	Record Record
}

// List reads all counters of a kind, in order of name. If some are
// unreadable, it returns the others with an error that is record.ErrUnreadable.
func (a *Allocator) List(ctx context.Context, kind *Kind) ([]Named, error) {
	entries, err := a.config.Store.List(ctx, kind.Folder)
	if err != nil {
		return nil, err
	}
	var all []Named
	var unreadable []error
	for _, entry := range entries {
		name := strings.TrimPrefix(entry.Key, kind.Folder)
		if protocol.CheckName(name) != nil {
			continue // such as the key that Consul's web interface makes for a folder
		}
		r, err := kind.Decode(name, entry.Value)
		if err != nil {
			unreadable = append(unreadable, err)
			continue
		}
		a.remember(address{kind, name}, r, entry.Value)
		all = append(all, Named{kind, name, r})
	}
	return all, errors.Join(unreadable...)
}

// Remembered returns the furthest state that this daemon has seen of each counter of a kind, in order of name.
func (a *Allocator) Remembered(kind *Kind) []Named {
	var all []Named
	counters := a.config.Memory.Counters()
	for _, key := range slices.Sorted(maps.Keys(counters)) {
		if name, ok := strings.CutPrefix(key, kind.Folder); ok {
			if r, err := kind.Decode(name, counters[key].Record); err == nil {
				all = append(all, Named{kind, name, r})
			}
		}
	}
	return all
}

// Audit compares every counter with this daemon's memory, puts back what a
// rollback lost, and does the records' upkeep. Every daemon runs it now and then.
func (a *Allocator) Audit(ctx context.Context) error {
	defer a.config.Memory.SaveSoon()
	// Joining comes first, so that nothing is remembered of another fleet's counters.
	if _, err := a.config.Fleet.Sync(ctx); err != nil {
		return err
	}
	tidy := func(current Record, view fleet.View) (Record, error) {
		if current == nil || view.Fleet.NeedsRecovery || !current.Tidy(a.config.Clock.Now().Wall) {
			return nil, nil
		}
		return current, nil
	}
	for _, kind := range a.config.Kinds {
		remembered := a.Remembered(kind)
		listed, err := a.List(ctx, kind)
		if err != nil && !errors.Is(err, record.ErrUnreadable) {
			return err
		}
		var due []string
		stored := make(map[string]memory.Position, len(listed))
		for _, c := range listed {
			stored[c.Name] = c.Record.Position()
			if c.Record.Tidy(a.config.Clock.Now().Wall) {
				due = append(due, c.Name)
			}
		}
		for _, c := range remembered {
			if position, ok := stored[c.Name]; !ok || position.Before(c.Record.Position()) {
				due = append(due, c.Name)
			}
		}
		// Loading a counter puts it back if it is behind.
		for _, name := range due {
			if _, err := a.Update(ctx, kind, name, tidy); err != nil && !errors.Is(err, record.ErrUnreadable) {
				return err
			}
		}
	}
	return nil
}
