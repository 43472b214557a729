package fleet

import (
	"context"
	"errors"
	"fmt"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
)

// View is the store at one moment at which it showed no sign of having gone back.
type View struct {
	Fleet   Record
	Entries []store.Entry // one for each key that was asked for
	// LeaseCheck makes a commit fail if the lease records that vouch for this view have changed.
	LeaseCheck []store.Op

	fleetEntry store.Entry
}

// SyncKeys is the most keys that Sync reads beside those that it is given.
const SyncKeys = 3

// syncReads bounds the reads of one Sync. Each write of the fleet record is followed by another read, and may lose a race.
const syncReads = 5

// Sync reads keys together with the fleet record, and first puts the fleet record in order if it has to:
// it raises a fence if the store has gone back, founds the fleet if there is none, and upgrades an embedded store.
func (m *Member) Sync(ctx context.Context, keys ...string) (View, error) {
	for range syncReads {
		known := m.recall(keys)
		view, found, err := m.read(ctx, known, keys)
		if err != nil {
			return View{}, err
		}
		finding := DetectRollback(known, found)
		switch finding.Verdict {
		case WentBack:
			m.ReportRollback(finding.Evidence, known.Fence)
		case AlreadyFenced:
			m.acceptFence(view.Fleet, false)
		case Intact:
		}

		switch owed := m.owedFence(); {
		case owed.evidence != "":
			err = m.raiseFence(ctx, view, recalled(known.Fleet), owed)
		case finding.Verdict == WentBack:
			continue // A concurrent Sync has accepted a fence during the read, so the read is out of date.
		case found.Fleet == nil:
			err = m.update(ctx, view, view.Fleet)
		case m.config.Embedded && view.Fleet.Format < Format2 && m.fencePassed(view.Fleet):
			err = m.update(ctx, view, view.Fleet.upgraded())
		default:
			m.accept(view.Fleet)
			return view, nil
		}
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return View{}, err
		}
	}
	return View{}, fmt.Errorf("the fleet record keeps changing: %w", store.ErrConflict)
}

// recall returns what the daemon remembers of the fleet and of the records under keys.
func (m *Member) recall(keys []string) memory.Snapshot {
	var numbers []uint64
	for _, key := range keys {
		if number, ok := NumberOf(key); ok {
			numbers = append(numbers, number)
		}
	}
	return m.config.Memory.Recall(numbers, keys)
}

// read fetches keys, the fleet record, and the lease records that the daemon wrote and saw change last. Those change
// at every renewal, so they show nearly any rollback. If the store has no fleet record, the view has a draft of one.
func (m *Member) read(ctx context.Context, known memory.Snapshot, keys []string) (View, Found, error) {
	own := []string{Key}
	for _, number := range known.Witnesses() {
		own = append(own, MachineKey(number))
	}
	joined := m.Latest().Identity != ""
	entries, err := m.config.Store.Read(ctx, append(own, keys...)...)
	if err != nil {
		return View{}, Found{}, err
	}
	view := View{Fleet: m.draft(known.Fleet), Entries: entries[len(own):], fleetEntry: entries[0]}
	for _, entry := range entries[1:len(own)] {
		view.LeaseCheck = append(view.LeaseCheck, entry.Check())
	}
	found := m.decode(entries[1:])
	if entries[0].Exists() {
		found.Fleet = &Record{}
		if err := record.Decode("the fleet record", entries[0].Value, found.Fleet); err != nil {
			return View{}, Found{}, err
		}
		view.Fleet = *found.Fleet
	}
	return view, found, m.checkMayJoin(found.Fleet, known.Fleet, joined)
}

// decode reads the entries of machines and counters.
func (m *Member) decode(entries []store.Entry) Found {
	found := Found{Machines: map[uint64]Machine{}, Counters: map[string]*memory.Position{}}
	for _, entry := range entries {
		if number, ok := NumberOf(entry.Key); ok {
			if machine, err := DecodeMachine(entry); err == nil {
				found.Machines[number] = machine
			}
		} else if !entry.Exists() {
			found.Counters[entry.Key] = nil
		} else if position, ok := m.config.Position(entry.Key, entry.Value); ok {
			found.Counters[entry.Key] = &position
		}
	}
	return found
}
