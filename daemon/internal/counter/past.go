package counter

import (
	"context"
	"fmt"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
)

// PastKey is where the Past is.
const PastKey = "past"

// Past is what is known of the counters that the store has forgotten altogether. Nobody can name those, so a
// name that has no record is taken for one of them. It is zero in a fleet that has never lost a write.
//
// No daemon needs to remember it: the margin for a loss that takes this record away covers the earlier losses too.
type Past struct {
	record.Header
	Issued uint64 `json:"issued,string"` // the sum of the general margins of all recoveries
	Blocks uint64 `json:"blocks"`        // as for Allowance
	Open   bool   `json:"open"`          // the latest loss has had no general margin, so Issued does not cover it
}

// Validate implements record.Record.
func (p *Past) Validate() error { return nil }

// IsZero reports whether no name can have been forgotten.
func (p Past) IsZero() bool { return p.Issued == 0 && !p.Open }

// Past reads the fleet's Past.
func (a *Allocator) Past(ctx context.Context) (Past, error) {
	entries, err := a.config.Store.Read(ctx, PastKey)
	if err != nil {
		return Past{}, err
	}
	return DecodePast(entries[0])
}

// DecodePast reads the entry of PastKey, which may be missing.
func DecodePast(entry store.Entry) (past Past, err error) {
	if entry.Exists() {
		err = record.Decode("the record "+PastKey, entry.Value, &past)
	}
	return past, err
}

// UpdatePast applies change to the fleet's Past, again after each conflict.
func (a *Allocator) UpdatePast(ctx context.Context, change func(*Past)) error {
	return a.inBatches(ctx, "", 1, func(int, int) error {
		view, err := a.config.Guard.Read(ctx, PastKey)
		if err != nil {
			return err
		}
		past, err := DecodePast(view.Entries[0])
		if err != nil {
			return err
		}
		before := past
		if change(&past); past == before {
			return nil
		}
		_, err = a.config.Guard.Commit(ctx, view, view.Entries[0].Put(record.Encode(&past)))
		return err
	})
}

// passPast keeps a new counter clear of the values that a forgotten one of its name may have issued. It returns
// the counter as it is to be stored, and a warning that says what it did.
func (a *Allocator) passPast(ctx context.Context, at address, fresh Record, view restore.View) (Record, string, error) {
	// This read follows the view, so the commit fails if a recovery ends in between.
	past, err := a.Past(ctx)
	if err != nil {
		return nil, "", err
	}
	const ifNew = "if a name is new, say so with --new when you create it"
	warning, unbounded := "", past.Open
	//safeguard:new-names-pass-the-margins
	if past.Issued > 0 {
		moved, err := at.kind.Clone(at.name, fresh)
		if err != nil {
			return nil, "", err
		}
		moved.Skip(Sum(past.Issued, Allowance(fresh, past.Issued, past.Blocks)), a.config.Clock.Now().Wall)
		if moved.Left() == 0 {
			unbounded = true
		} else {
			fresh, moved.Common().Floor = moved, moved.Common().Next
			warning = fmt.Sprintf("the store has once lost writes, so the %s starts past all that a forgotten one of that name can have issued; %s", at, ifNew)
		}
	}
	progress := fresh.Common()
	switch progress.Unproven = false; {
	//safeguard:created-blocked
	case view.Blocked:
		progress.Unproven, progress.NeedsRecovery = true, true
		warning = fmt.Sprintf("the %s starts blocked, because the store may have forgotten one of that name; run `idgen recover`", at)
	//safeguard:unbounded-past
	case unbounded:
		progress.Unproven, progress.NeedsRecovery = true, true
		warning = fmt.Sprintf("the %s starts blocked, because the store may have forgotten one of that name and no margin fits it; "+
			"run `idgen recover --margin %s=N`, with 0 if it never issued anything; %s", at, at.name, ifNew)
	}
	return fresh, warning, nil
}
