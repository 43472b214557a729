// Package ceilings holds the two ways in which an operator changes a number's ceiling: an import raises it, and a reclaim lowers it.
package ceilings

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// attempts bounds the tries of one transaction, each of which may meet a renewal.
const attempts = 20

// Import raises the stored ceilings to those of another store's records, and returns how many it wrote.
// With final, that store has issued IDs up to those very ceilings and no further.
func Import(ctx context.Context, guard *restore.Guard, s store.Store, l layout.Layout, now time.Time, machines map[uint64]fleet.Machine, final bool) (int, error) {
	total := 0
	for numbers := range slices.Chunk(slices.Sorted(maps.Keys(machines)), s.MaxOps()-restore.OwnKeys) {
		keys := make([]string, len(numbers))
		for i, number := range numbers {
			keys[i] = fleet.MachineKey(number)
		}
		raised, err := rewrite(ctx, guard, keys, func(i int, current fleet.Stored, _ restore.View) (*fleet.Machine, error) {
			imported := machines[numbers[i]]
			// A number that the file has set aside gives no more shares, since the other store may have given them.
			//safeguard:imports-keep-a-number-aside
			if imported.IsAside() && (!current.IsAside() || imported.SharesLeft < current.SharesLeft) {
				return new(fleet.Aside(imported.Generator, imported.Floor)), nil
			}
			// A holder's own ceiling is no protection, since the holder is issuing below it.
			overlaps := final && current.Held() && imported.Ceiling > l.TickAt(now)
			if imported.Ceiling <= current.Ceiling && !overlaps || current.IsAside() {
				return nil, nil
			}
			return &fleet.Machine{Ceiling: max(imported.Ceiling, current.Ceiling), Nonce: fleet.ImportNonce, Host: imported.Host, TimeMS: imported.TimeMS}, nil
		})
		if total += raised; err != nil {
			return total, err
		}
	}
	return total, nil
}

// A change returns the record to store in place of the current one under the i-th key, or nil to leave that.
type change func(i int, current fleet.Stored, view restore.View) (*fleet.Machine, error)

// rewrite changes the records under keys in one transaction, again after each conflict, and returns how many it wrote.
func rewrite(ctx context.Context, guard *restore.Guard, keys []string, next change) (written int, err error) {
	for range attempts {
		if written, err = rewriteOnce(ctx, guard, keys, next); !errors.Is(err, store.ErrConflict) {
			break
		}
	}
	return written, err
}

func rewriteOnce(ctx context.Context, guard *restore.Guard, keys []string, next change) (int, error) {
	view, err := guard.Read(ctx, keys...)
	if err != nil {
		return 0, err
	}
	var ops []store.Op
	for i, entry := range view.Entries {
		current := fleet.DecodeMachine(entry)
		if current.Damage != nil {
			return 0, current.Damage
		}
		machine, err := next(i, current, view)
		if err != nil {
			return 0, err
		}
		if machine != nil {
			machine.Writes = current.Writes + 1
			ops = append(ops, entry.Put(record.Encode(machine)))
		}
	}
	if len(ops) == 0 {
		return 0, nil
	}
	if _, err := guard.Commit(ctx, view, ops...); err != nil {
		return 0, err
	}
	return len(ops), nil
}
