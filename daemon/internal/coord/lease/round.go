package lease

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/store"
)

// How soon to look again for a number that is not free.
const (
	pollFew      = 200 * time.Millisecond
	pollPerEntry = 2 * time.Millisecond // added for each record of a listing, to spare the store
	longestPoll  = 2 * time.Second
)

// records holds what a round has read, by number.
type records map[uint64]stored

// round reads the records of the seats that need attention, decides, and writes.
// If a seat is left without a number, it returns when to look again.
func (k *Keeper) round(ctx context.Context, renewing bool) (poll time.Duration, err error) {
	if renewing && k.session != "" {
		if err := k.Store.RenewSession(ctx, k.session); errors.Is(err, store.ErrGone) {
			k.sessionGone()
		} else if err != nil {
			return 0, err
		}
	}
	if err := k.endStaleSessions(ctx); err != nil {
		return 0, err
	}
	var due []*seat
	for _, s := range k.seats {
		if c := s.claim; c == nil && s.wanted || c != nil && (renewing || !c.confirmed || c.releasing) {
			due = append(due, s)
		}
	}
	view, found, err := k.read(ctx, due, renewing && k.sharded)
	if err != nil {
		return 0, err
	}
	var writes []write
	dropped := false
	for _, s := range due {
		claimed := s.claim != nil
		if claimed {
			k.review(s, found[s.claim.number]) // if that drops it, the next round reads the other choices
		} else {
			k.choose(s, found)
		}
		if s.claim != nil {
			writes = append(writes, write{seat: s, found: found[s.claim.number]})
		}
		if s.wanted && (s.claim == nil || s.claim.releasing) {
			poll = min(pollFew+time.Duration(len(found))*pollPerEntry, longestPoll)
			dropped = dropped || claimed && s.claim == nil
		}
	}
	if k.holdsStrayLock(found) {
		k.abandonSession()
	}
	if len(k.stale) > 0 {
		k.renewAt = 0
		return 0, store.ErrConflict // ending those sessions will move the indexes just read
	}
	for batch := range slices.Chunk(writes, k.Store.MaxOps()-1) {
		if err := k.commit(ctx, view, batch); err != nil {
			return 0, err
		}
	}
	if dropped {
		poll = time.Millisecond
	}
	return poll, nil
}

// holdsStrayLock reports whether the session locks a shard that was released. A restore
// can bring such a lock back, and it would last for as long as the session is renewed.
func (k *Keeper) holdsStrayLock(found records) bool {
	for shard, s := range k.byShard {
		if s.claim == nil && k.session != "" && found[shard].session == k.session {
			return true
		}
	}
	return false
}

// read fetches at least the records that the seats may write, or all.
func (k *Keeper) read(ctx context.Context, seats []*seat, all bool) (fleet.View, records, error) {
	var keys []string
	for _, s := range seats {
		switch {
		case s.claim != nil:
			keys = append(keys, fleet.MachineKey(s.claim.number))
		case s.choices.Len() == 1:
			keys = append(keys, fleet.MachineKey(s.choices.At(0)))
		default:
			all = true
		}
	}
	if !all && len(keys) <= k.Store.MaxOps()-fleet.ReadOps {
		view, err := k.Read(ctx, keys...)
		if err != nil {
			return view, nil, err
		}
		found := decodeAll(view.Entries)
		if k.sharded {
			view, err = k.checkShards(ctx, view, found, false)
		}
		return view, found, err
	}
	// The listing comes first, so that Read notices a rollback that it was taken after.
	entries, err := k.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return fleet.View{}, nil, err
	}
	view, err := k.Read(ctx)
	if err != nil {
		return view, nil, err
	}
	found := decodeAll(entries)
	if k.sharded {
		k.publishHolders(found)
		view, err = k.checkShards(ctx, view, found, true)
	}
	return view, found, err
}

func decodeAll(entries []store.Entry) records {
	found := make(records, len(entries))
	for _, entry := range entries {
		if number, ok := fleet.NumberOf(entry.Key); ok {
			found[number] = decode(entry)
		}
	}
	return found
}

// checkShards looks for a rollback among the shards, of which Read checks only one.
func (k *Keeper) checkShards(ctx context.Context, view fleet.View, found records, complete bool) (fleet.View, error) {
	remembered := k.Writes()
	for _, shard := range slices.Sorted(maps.Keys(remembered)) {
		if s, ok := found[shard]; !ok && !complete || s.err != nil || s.Writes >= remembered[shard] {
			continue
		}
		// A listing is no proof, since it leaves out what the token may not read.
		view, err := k.Read(ctx, fleet.MachineKey(shard))
		if err != nil {
			return view, err
		}
		k.CheckWrites(view.Entries[0], k.Writes()[shard])
		return view, store.ErrConflict // the next Read raises the fence
	}
	return view, nil
}

// review drops the seat's claim if the record has passed to another.
func (k *Keeper) review(s *seat, found stored) {
	c := s.claim
	if c.stands(found) {
		if found.session != "" && found.session != k.session && !slices.Contains(k.stale, found.session) {
			k.stale = append(k.stale, found.session) // an earlier one of ours, which a restore brought back
		}
		return
	}
	s.revoke()
	s.claim = nil
	s.lack.Store(nil)
	if c.confirmed && !c.releasing {
		k.Log.Warn("lost the number to another writer", zap.Uint64(k.field(), c.number), zap.String("host", found.Host), zap.Error(found.err))
	}
	// Locks are advisory, so ours may still be on the other's value. A restore can also
	// put it back, unseen by a daemon that has moved on and reads only its new machine.
	if found.session == k.session || !k.sharded {
		k.abandonSession()
	}
}

// commit sends a batch of writes, and publishes their spans once the store has confirmed them.
func (k *Keeper) commit(ctx context.Context, view fleet.View, batch []write) error {
	if k.session == "" && slices.ContainsFunc(batch, func(w write) bool { return !w.seat.claim.releasing }) {
		session, err := k.Store.OpenSession(ctx, k.TTL)
		if err != nil {
			return err
		}
		k.session = session
		k.NoteSession(session)
		k.Flush() // before it locks anything, so that a crash cannot leave an unknown session holding a number
	}
	sent := k.beat()
	reservation := k.reservation(sent)
	reach := k.Layout.TickAt(sent.Time.Add(reservation)) + 1
	ops := []store.Op{view.Checks[0]}
	for i := range batch {
		ops = append(ops, batch[i].op(k.session, k.config.Host, sent.Time, reach))
	}
	index, err := k.Store.Commit(ctx, ops...)
	if errors.Is(err, store.ErrGone) {
		k.sessionGone()
	}
	if err != nil {
		return err
	}
	now := k.Clock.Now()
	for _, w := range batch {
		k.NoteWrites(w.seat.claim.number, w.found.Writes+1, w.ceiling, !k.sharded)
		w.confirm(index, view.Fleet.Fence, k.Layout.TickAt(now.Time), now.Mono, sent.Mono+reservation)
	}
	return nil
}

// sessionGone notes that the session has ended. Spans do not depend on it; the next renewal locks again.
func (k *Keeper) sessionGone() {
	k.Log.Info("the session has ended; locking again with a new one")
	k.session, k.renewAt = "", 0
}

func (k *Keeper) abandonSession() {
	if k.session != "" {
		k.stale, k.session = append(k.stale, k.session), ""
	}
}

func (k *Keeper) endStaleSessions(ctx context.Context) error {
	for len(k.stale) > 0 {
		// One that this token may not end will run out by itself.
		if err := k.Store.EndSession(ctx, k.stale[0]); err != nil && !errors.Is(err, store.ErrDenied) {
			return err
		}
		k.stale = k.stale[1:]
	}
	return nil
}
