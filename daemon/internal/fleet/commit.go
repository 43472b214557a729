package fleet

import (
	"bytes"
	"context"
	"errors"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
)

// errIndexRepeated is the error of a write that landed although the fleet record had changed. After a restore
// the store uses its indexes again, so by chance a new fleet record can pass the check that was meant for the old one.
var errIndexRepeated = errors.New("the store went back in time during a write")

// Commit applies ops unless the fleet record has changed since view, and returns the index of the keys written.
// After any error the caller must not use what it wrote.
func (m *Member) Commit(ctx context.Context, view View, ops ...store.Op) (uint64, error) {
	receipt, err := m.config.Store.Commit(ctx, append([]store.Op{view.fleetEntry.Check()}, ops...)...)
	//safeguard:fleet-record-comes-back
	if err == nil && !bytes.Equal(receipt.FirstValue, view.fleetEntry.Value) {
		return 0, errIndexRepeated
	}
	return receipt.Index, err
}

// write replaces the fleet record of view, and returns the record as written.
func (m *Member) write(ctx context.Context, view View, fleet Record) (Record, error) {
	fleet.Writes++
	receipt, err := m.config.Store.Commit(ctx, store.Op{Verb: store.Put, Key: Key, Index: view.fleetEntry.Index, Value: record.Encode(&fleet)})
	if err == nil && !bytes.Equal(receipt.FirstValue, view.fleetEntry.Value) {
		var overwritten Record
		_ = record.Decode(Key, receipt.FirstValue, &overwritten) // Of a damaged record there is nothing to keep.
		m.reportOverwritten(overwritten)
		return Record{}, errIndexRepeated
	}
	return fleet, err
}

// update is write for a change that is no fence. The daemon remembers the new record.
func (m *Member) update(ctx context.Context, view View, fleet Record) error {
	fleet, err := m.write(ctx, view, fleet)
	if err == nil {
		m.accept(fleet)
	}
	return err
}

// SetNeedsRecovery stops all sequences and pools, or lets them be served again, unless the fleet record has changed since view.
func (m *Member) SetNeedsRecovery(ctx context.Context, view View, needed bool) error {
	fleet := view.Fleet
	fleet.NeedsRecovery, fleet.Awaited = needed, ""
	return m.update(ctx, view, fleet)
}
