package counter

import (
	"context"
	"slices"
	"sync"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/store"
)

// Together these fit one transaction of Consul.
const (
	latestWrites = 6  // counters that every routine audit checks
	patrolLength = 20 // counters that it checks in turn
)

// auditState is what one audit leaves to the next.
type auditState struct {
	mu      sync.Mutex
	written []string // the keys that this daemon wrote last, oldest first
	own     span     // the latest run of changes that this daemon announced itself, and so need not read back

	// Only Audit uses these, and its calls do not overlap.
	caughtUp bool   // whether the last audit succeeded
	fence    int64  // the fleet's fence when it began
	changes  uint64 // the count of the list of changes then
	patrolAt int    // where the patrol goes on among the remembered keys
}

// A span is a part of the list of changes, by the counts before and after it.
type span struct{ from, to uint64 }

func (s *auditState) noteAnnouncement(added span) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own.to != added.from {
		s.own.from = added.from
	}
	s.own.to = added.to
}

// takeKnownChanges returns the count up to which the daemon knows the list of changes.
func (s *auditState) takeKnownChanges() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := s.own
	s.own = span{}
	if own.from <= s.changes && s.changes <= own.to {
		return own.to
	}
	return s.changes
}

func (s *auditState) noteWrite(at address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := at.key()
	s.written = append(slices.DeleteFunc(s.written, func(other string) bool { return other == key }), key)
	s.written = slices.Delete(s.written, 0, max(len(s.written)-latestWrites, 0))
}

// routine returns the keys that an audit checks although nothing points to them.
func (s *auditState) routine(remembered []string) []string {
	s.mu.Lock()
	keys := slices.Clone(s.written)
	s.mu.Unlock()
	for range min(patrolLength, len(remembered)) {
		s.patrolAt = (s.patrolAt + 1) % len(remembered)
		keys = append(keys, remembered[s.patrolAt])
	}
	return keys
}

// Audit keeps this daemon's blocks and memory in step with the store. Every daemon runs it now and then. Calls must not overlap.
//
// As a rule its cost does not depend on the number of counters, because it checks only three small groups:
//
//   - those that the list of changes names, which is how a new counter, an advance or a delete reaches the other daemons;
//   - those that this daemon wrote last, since a restore that has lost any of its writes has lost the last one;
//   - a few others in turn, which finds a key that was deleted or edited by hand.
//
// It checks all that the daemon remembers if there is a sign of a rollback, which the caller may give with suspicious, or if the
// list of changes cannot be relied on. That is always so in format 1, where daemons of the first release do not keep the list.
func (a *Allocator) Audit(ctx context.Context, suspicious bool) error {
	state := &a.audits
	wasCaughtUp := state.caughtUp
	state.caughtUp = false
	known := state.takeKnownChanges()
	// Joining comes first, so that nothing is remembered of another fleet's counters.
	view, err := a.config.Fleet.Sync(ctx, ChangesKey)
	if err != nil {
		return err
	}
	list, damage := decodeChanges(view.Entries[0])
	changed, complete := list.since(known)
	all := suspicious || !wasCaughtUp || damage != nil || view.Fleet.Format < fleet.Format2
	//safeguard:full-audit-at-a-fence
	if view.Fleet.Fence != state.fence {
		all = true
	}
	//safeguard:missed-changes
	if !complete {
		all = true
	}
	if !all {
		keys := append(state.routine(a.config.Memory.CounterKeys()), changed...)
		slices.Sort(keys)
		all, err = a.check(ctx, slices.Compact(keys))
	}
	if all && err == nil {
		err = a.AuditAll(ctx)
	}
	if all && err == nil {
		err = a.discover(ctx)
	}
	if err != nil {
		return err
	}
	// An old daemon may write until the upgrade, so the first audit in format 2 checks everything once more.
	state.caughtUp, state.fence, state.changes = view.Fleet.Format >= fleet.Format2, view.Fleet.Fence, list.Count
	return nil
}

// AuditAll compares every counter that this daemon remembers with the store, and puts back what a rollback lost.
func (a *Allocator) AuditAll(ctx context.Context) error {
	_, err := a.check(ctx, a.config.Memory.CounterKeys())
	return err
}

// discover reads the sequences and pools that the daemon does not remember yet. Every daemon remembers them all, since one that
// a restore took away could otherwise be created again from its start. A family's record does that for its scopes.
func (a *Allocator) discover(ctx context.Context) error {
	for _, kind := range a.config.Kinds {
		if kind.Parent != nil {
			continue
		}
		keys, err := store.Keys(ctx, a.config.Store, kind.Folder)
		if err != nil {
			return err
		}
		keys = slices.DeleteFunc(keys, func(key string) bool {
			_, known := a.config.Memory.Counter(key)
			return known
		})
		if _, err := a.check(ctx, keys); err != nil {
			return err
		}
	}
	return nil
}

// check reads the counters under keys, which puts them back if they are behind, and does their upkeep.
// It leaves alone damaged records, and the scopes that this daemon has not used.
func (a *Allocator) check(ctx context.Context, keys []string) (putBack bool, err error) {
	defer a.config.Memory.SaveSoon()
	tidy := func(_ int, s slot, view fleet.View) (Record, error) {
		if s.record == nil || view.Fleet.NeedsRecovery || !s.record.Tidy(a.config.Clock.Now().Wall) {
			return nil, nil
		}
		return s.record, nil
	}
	err = a.inBatches(ctx, "comparing with what this daemon remembers", len(keys), func(from, to int) error {
		var counters []address
		for _, key := range keys[from:to] {
			at, isCounter := a.config.Kinds.addressOf(key)
			if _, known := a.config.Memory.Counter(key); isCounter && (known || at.kind.Parent == nil && at.kind.CheckName(at.name) == nil) {
				counters = append(counters, at)
			}
		}
		if len(counters) == 0 {
			return nil
		}
		loaded, err := a.updateBatch(ctx, counters, tidy)
		putBack = putBack || loaded.putBack
		return err
	})
	return putBack, err
}
