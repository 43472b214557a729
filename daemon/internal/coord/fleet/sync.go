package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/coord/memory"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
)

// View is the store at one moment at which it showed no sign of having gone back.
type View struct {
	Fleet   Record
	Entries []store.Entry // one for each key that was asked for

	// These two make a commit fail if the view is out of date.
	FleetCheck store.Op
	LeaseCheck []store.Op // of the lease record that the daemon wrote last; empty if there is none
}

// SyncKeys is how many keys Sync reads beside those that it is given.
const SyncKeys = 2

// syncReads bounds the reads of one Sync. Each write of the fleet record is followed by another read, and may lose a race.
const syncReads = 4

// Sync reads keys together with the fleet record, and first puts the fleet record in order if it has to:
// it raises a fence if the store has gone back, founds the fleet if there is none, and records this daemon's TTL.
func (m *Member) Sync(ctx context.Context, keys ...string) (View, error) {
	for range syncReads {
		known := m.recall(keys)
		view, found, err := m.read(ctx, known, keys)
		if err != nil {
			return View{}, err
		}
		switch finding := DetectRollback(known, found); finding.Verdict {
		case WentBack:
			m.oweFence(finding.Evidence)
		case AlreadyFenced:
			m.acceptFence(view.Fleet, false)
		case Intact:
		}

		switch evidence := m.owedFence(); {
		case evidence != "":
			err = m.raiseFence(ctx, view, known, evidence)
		case found.Fleet == nil || view.Fleet.LongestTTL() < m.config.TTL:
			_, err = m.write(ctx, view, m.withTTL(view.Fleet, known))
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

// read fetches keys, the fleet record, and the lease record that the daemon wrote last. That record changes
// at every renewal, so it shows nearly any rollback. If the store has no fleet record, the view has a draft of one.
func (m *Member) read(ctx context.Context, known memory.Snapshot, keys []string) (View, Found, error) {
	own := []string{Key}
	if known.Number != nil && known.Writes[*known.Number] > 0 {
		own = append(own, MachineKey(*known.Number))
	}
	joined := m.Latest().Identity != ""
	entries, err := m.config.Store.Read(ctx, append(own, keys...)...)
	if err != nil {
		return View{}, Found{}, err
	}
	view := View{Fleet: m.draft(known), Entries: entries[len(own):], FleetCheck: entries[0].Check()}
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
	return view, found, m.checkFits(view.Fleet, known, joined)
}

// draft returns the record with which this daemon would found its fleet. After a wipe
// the fleet keeps its identity, so that the daemons that are stopped now can start again.
func (m *Member) draft(known memory.Snapshot) Record {
	l := m.config.Layout
	return Record{
		Identity: cmp.Or(known.Identity, m.config.Identity), Layout: l.String(), TickMS: l.Tick.Milliseconds(), EpochMS: l.Epoch.UnixMilli(),
	}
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

// checkFits refuses a fleet that this daemon must not join.
func (m *Member) checkFits(fleet Record, known memory.Snapshot, joined bool) error {
	if setting, recorded, given := fleet.Differs(m.config.Layout); setting != "" {
		return mismatch(setting, "this daemon has the %s %s, but its fleet has %s; use the fleet's, "+
			"or start a new fleet with another --state-dir and, on Consul, another --consul-prefix", setting, given, recorded)
	}
	// For a daemon that is already running, a new identity means a wipe, and DetectRollback deals with that.
	if known.Identity != "" && known.Identity != fleet.Identity && !joined {
		return mismatch("state-dir", "the state folder remembers the fleet %s, but the store holds the fleet %s; "+
			"check --consul and --consul-prefix, or, to join this fleet, use an empty state folder", known.Identity, fleet.Identity)
	}
	return nil
}

// withTTL returns fleet with a longest TTL that covers this daemon's, and any that it remembers.
func (m *Member) withTTL(fleet Record, known memory.Snapshot) Record {
	fleet.LongestTTLMS = max(fleet.LongestTTLMS, known.LongestTTLMS, (m.config.TTL + time.Millisecond - 1).Milliseconds())
	return fleet
}

// raiseFence writes a fence above every ceiling that the store can have lost. Each of those was granted
// before now, for at most the fleet's longest TTL, by a clock that is within the tolerance of this host's.
func (m *Member) raiseFence(ctx context.Context, view View, known memory.Snapshot, evidence string) error {
	fleet := m.withTTL(view.Fleet, known)
	end := m.config.Clock.Now().Time.Add(fleet.LongestTTL() + m.config.Clock.Tolerance())
	// Daemons tell one fence from the next by its value, so a new one is always higher than the last.
	fleet.Fence = max(fleet.Fence+1, known.Fence+1, m.config.Layout.TickAt(end)+1)
	fleet.NeedsRecovery = true
	fleet, err := m.write(ctx, view, fleet)
	if err != nil {
		return err
	}
	m.config.Log.Error("the store went back in time: IDs pause until the fence, and sequences and pools until `idgen recover`",
		zap.String("evidence", evidence), zap.Time("fence", m.config.Layout.TimeOf(fleet.Fence)))
	m.acceptFence(fleet, true)
	return nil
}

// SetNeedsRecovery stops all sequences and pools, or lets them be served again, unless the fleet record has changed since view.
func (m *Member) SetNeedsRecovery(ctx context.Context, view View, needed bool) error {
	fleet := view.Fleet
	fleet.NeedsRecovery = needed
	fleet, err := m.write(ctx, view, fleet)
	if err == nil {
		m.accept(fleet)
	}
	return err
}

// write replaces the fleet record of view, and returns the record as written.
func (m *Member) write(ctx context.Context, view View, fleet Record) (Record, error) {
	fleet.Writes++
	_, err := m.config.Store.Commit(ctx, store.Op{Verb: store.Put, Key: Key, Index: view.FleetCheck.Index, Value: record.Encode(&fleet)})
	return fleet, err
}
