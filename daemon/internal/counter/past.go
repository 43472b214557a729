package counter

import (
	"bytes"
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
	Margins   []uint64 `json:"margins,omitempty"` // the general margin of each recovery, oldest first
	Blocks    uint64   `json:"blocks"`            // as for Allowance
	Open      bool     `json:"open"`              // a backup was imported, and awaits its recovery
	Unbounded bool     `json:"unbounded"`         // some loss never got a general margin, and no later one can make up for that
}

// Validate implements record.Record.
func (p *Past) Validate() error { return nil }

// IsZero reports whether no name can have been forgotten.
func (p Past) IsZero() bool { return len(p.Margins) == 0 && !p.Open && !p.Unbounded }

// Recovered notes a recovery with its general margin, which is 0 if it had none.
func (p *Past) Recovered(margin, blocks uint64) {
	switch {
	case margin > 0:
		p.Margins = append(p.Margins, margin)
	case p.Unbounded:
		// Each recovery may have moved a forgotten pool to longer keys, and a margin by name makes up for only one of them.
		p.Margins = append(p.Margins, 1)
	default:
		p.Unbounded = true
	}
	p.Blocks, p.Open = max(p.Blocks, blocks), false
}

// Absorb makes p cover all that other does.
func (p *Past) Absorb(other Past) {
	for i, margin := range other.Margins {
		if i == len(p.Margins) {
			p.Margins = append(p.Margins, 0)
		}
		p.Margins[i] = max(p.Margins[i], margin)
	}
	p.Blocks, p.Open, p.Unbounded = max(p.Blocks, other.Blocks), p.Open || other.Open, p.Unbounded || other.Unbounded
}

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
		before := record.Encode(&past)
		if change(&past); bytes.Equal(record.Encode(&past), before) {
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
	warning, unbounded := "", past.Unbounded
	//safeguard:new-names-pass-the-margins
	if len(past.Margins) > 0 {
		moved, err := at.kind.Clone(at.name, fresh)
		if err != nil {
			return nil, "", err
		}
		// The forgotten counter may itself have been created past all but the last of these.
		for _, margin := range past.Margins {
			moved.Skip(Sum(margin, Allowance(moved, margin, past.Blocks)), a.config.Clock.Now().Wall)
		}
		if moved.Left() == 0 {
			unbounded = true
		} else {
			fresh, moved.Common().Floor = moved, moved.Common().Next
			warning = fmt.Sprintf("the store has once lost writes, so the %s starts past all that a forgotten one of that name can have issued; %s", at, ifNew)
		}
	}
	progress := fresh.Common()
	switch progress.Unproven = false; {
	//safeguard:unbounded-past
	case unbounded:
		progress.Unproven, progress.NeedsRecovery, progress.Overdue = true, true, true
		warning = fmt.Sprintf("the %s starts blocked, because the store may have forgotten one of that name and no margin fits it; "+
			"run `idgen recover --margin %s=N`, with 0 if it never issued anything; %s", at, at.name, ifNew)
	//safeguard:created-blocked
	case view.Blocked || past.Open:
		progress.Unproven, progress.NeedsRecovery = true, true
		warning = fmt.Sprintf("the %s starts blocked, because the store may have forgotten one of that name; run `idgen recover`", at)
	}
	return fresh, warning, nil
}
