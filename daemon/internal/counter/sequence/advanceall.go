package sequence

import (
	"context"
	"maps"
	"slices"
	"strings"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

// AdvanceAll is Advance for many sequences and scopes, by name, and starts the scopes that are not in use. It checks them all
// before it writes any, and can be repeated after a failure. Without apply it only checks.
func AdvanceAll(ctx context.Context, counters *counter.Allocator, values map[string]uint64, apply bool) (protocol.Advanced, error) {
	all := make([]counter.Named, 0, len(values))
	families := map[string]*Record{} // by the name of each family that has scopes among the values
	for _, name := range slices.Sorted(maps.Keys(values)) {
		all = append(all, counter.Named{Kind: KindOf(name), Name: name})
		parent, _, isScope := strings.Cut(name, "/")
		if !isScope || families[parent] != nil {
			continue
		}
		r, _, err := counters.Get(ctx, Kind, parent)
		if err == nil {
			_, err = counter.AsFamily(Kind, parent, r)
		}
		if err != nil {
			return protocol.Advanced{}, err
		}
		families[parent] = r.(*Record)
	}

	outcomes := make([]struct{ advanced, started bool }, len(all))
	advance := func(i int, current counter.Record, view restore.View) (next counter.Record, err error) {
		name, starts := all[i].Name, false
		if parent, _, isScope := strings.Cut(name, "/"); isScope {
			family := families[parent]
			if starts, current = !counter.BelongsTo(current, family), family.Member(current); starts {
				if err := counter.Usable(Kind, parent, family, view); err != nil {
					return nil, err
				}
			}
		}
		next, err = Advance(name, values[name])(current, view)
		outcomes[i].advanced, outcomes[i].started = next != nil, next != nil && starts
		return next, err
	}
	err := counters.UpdateAll(ctx, "checking", all, func(i int, current counter.Record, view restore.View) (counter.Record, error) {
		_, err := advance(i, current, view)
		return nil, err
	})
	if err != nil {
		return protocol.Advanced{}, err
	}
	done := protocol.Advanced{Applied: apply}
	for i, outcome := range outcomes {
		if outcome.advanced {
			done.Advanced++
		}
		if !outcome.started {
			continue
		}
		done.Started++
		parent, _, _ := strings.Cut(all[i].Name, "/")
		scopes := families[parent].Scopes
		if scopes.Count++; scopes.Count > scopes.Max {
			return done, protocol.Errorf(protocol.Exhausted, "nothing was advanced: the sequence %s would pass its max-scopes, %d; "+
				"raise that with `idgen sequence set %[1]s --max-scopes N`", parent, scopes.Max)
		}
	}
	if !apply {
		return done, nil
	}
	if err := counters.UpdateAll(ctx, "advancing", all, advance); err != nil || len(families) == 0 {
		return done, err
	}
	return done, counters.Recount(ctx)
}
