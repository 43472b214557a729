package lease

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/store"
)

// concurrentCommits is how many transactions are under way at once. Thousands of shards need hundreds of them.
const concurrentCommits = 16

// A write is a planned step, with the record that it replaces and the terms that it asks for.
type write struct {
	lease    *lease
	step     step
	found    stored
	whyShort ShortReason
	terms    fleet.Terms
}

// A transaction is writes that succeed or fail together.
type transaction struct {
	writes   []write
	machines []fleet.Machine // what each write stores
	index    uint64
	err      error
}

// op returns the operation that stores machine. A reservation locks the record with session, and a release unlocks it.
func (w write) op(machine fleet.Machine, session string) store.Op {
	op := store.Op{Key: fleet.MachineKey(w.step.claim.number), Index: w.found.index, Value: record.Encode(&machine)}
	switch {
	case w.step.action == reserve:
		op.Verb, op.Session = store.Lock, session
	case w.found.session != "":
		op.Verb, op.Session = store.Unlock, w.found.session
	default:
		op.Verb = store.Put
	}
	return op
}

// firstReservation returns a write that reserves, if there is one. All that do have the same terms.
func firstReservation(writes []write) (write, bool) {
	i := slices.IndexFunc(writes, func(w write) bool { return w.step.action == reserve })
	if i < 0 {
		return write{}, false
	}
	return writes[i], true
}

// commitAll sends writes in as few transactions as the store allows.
func (m *Manager) commitAll(ctx context.Context, view fleet.View, writes []write) error {
	if _, reserves := firstReservation(writes); reserves {
		if err := m.openSession(ctx); err != nil {
			return err
		}
	}
	size := m.config.Store.MaxOps() - 1
	for wave := range slices.Chunk(writes, size*concurrentCommits) {
		if err := m.commitTogether(ctx, view, slices.Collect(slices.Chunk(wave, size))); err != nil {
			return err
		}
	}
	return nil
}

// openSession makes sure that there is a current session.
func (m *Manager) openSession(ctx context.Context) error {
	if m.sessions.current != "" {
		return nil
	}
	session, err := m.config.Store.OpenSession(ctx, m.config.TTL)
	if err != nil {
		return err
	}
	m.sessions.current = session
	// The session is on disk before it locks anything, so that after a crash the next process can end it.
	m.config.Memory.NoteSession(session)
	m.config.Memory.Flush(ctx)
	return nil
}

// commitTogether sends one transaction for each batch, all at once, and then applies their outcomes.
func (m *Manager) commitTogether(ctx context.Context, view fleet.View, batches [][]write) error {
	if err := ctx.Err(); err != nil {
		return err // Leases whose release is never sent stay in the resume record.
	}
	sent, senders := m.beat(), schedule.NewGroup(m.config.Scheduler)
	transactions := make([]transaction, len(batches))
	for i, batch := range batches {
		t, ops := &transactions[i], make([]store.Op, len(batch))
		t.writes = batch
		for j, w := range batch {
			t.machines = append(t.machines, m.recordFor(w, sent))
			ops[j] = w.op(t.machines[j], m.sessions.current)
			w.lease.beforeSending(w.step.action, t.machines[j].Writes)
		}
		senders.Go("commit", func() { t.index, t.err = m.config.Fleet.Commit(ctx, view, ops...) })
	}
	senders.Join(context.Background()) // Each commit ends when ctx does.

	var firstErr error
	for _, t := range transactions {
		m.applyOutcome(t, view.Fleet, sent)
		firstErr = cmp.Or(firstErr, t.err)
	}
	return firstErr
}

// goal returns the ceiling that a write, sent at sent, would like, and how far ahead that is.
func (m *Manager) goal(w write, sent clock.Instant) (int64, time.Duration) {
	reservation := m.reservation(w.whyShort, sent.Mono)
	return m.config.Layout.TickAt(sent.Time.Add(reservation)) + 1, reservation
}

// recordFor returns the record that a write stores.
func (m *Manager) recordFor(w write, sent clock.Instant) fleet.Machine {
	c := w.step.claim
	goal, _ := m.goal(w, sent)
	return fleet.Machine{
		Ceiling: w.step.ceilingFor(w.found, goal), Nonce: c.nonce(), Writes: max(w.found.Writes, c.writes) + 1,
		Host: m.config.Host, TimeMS: sent.Time.UnixMilli(), Member: m.config.Memory.Member(), Floor: c.floor,
		TTLMS: w.terms.TTLMS, ReservationMS: w.terms.ReservationMS, Released: w.step.action == release, Reported: m.reported.Load(),
		Version: m.config.Version, NewestFormat: record.Format,
	}
}

// beforeSending brings the resume record up to date with a write that is about to leave, and may land whatever becomes of this process.
func (l *lease) beforeSending(what action, writes uint64) {
	l.claim.sent = max(l.claim.sent, writes)
	l.grant.slot.NoteSent(l.claim.sent)
	//safeguard:void-before-a-release
	if what == release {
		l.grant.slot.Void()
	}
}

// applyOutcome moves the claims of a transaction on, and publishes their spans if the store has confirmed it.
func (m *Manager) applyOutcome(t transaction, rules fleet.Record, sent clock.Instant) {
	switch {
	case errors.Is(t.err, store.ErrGone) || errors.Is(t.err, store.ErrConflict):
		// Nothing was written, so a record with these write counts would be a twin's.
		for _, w := range t.writes {
			w.lease.claim.sent = w.step.claim.sent
			w.lease.grant.slot.NoteSent(w.step.claim.sent)
		}
		if errors.Is(t.err, store.ErrGone) && m.sessions.current != "" {
			m.sessions.noteGone()
			m.renewAt = 0
		}
		return
	//safeguard:confirmed-ceiling
	case t.err != nil:
		return // The write may have landed, or may land later, or never. So it grants nothing.
	}
	now := m.config.Clock.Now()
	for i, w := range t.writes {
		l, written := w.lease, t.machines[i]
		goal, reservation := m.goal(w, sent)
		m.config.Memory.NoteWrite(l.claim.number, written.Writes, written.Ceiling)
		if !m.sharded {
			m.config.Memory.ForgetOtherNumbers(written.Ceiling) // A rollback that loses an earlier number's writes loses this one's too.
		}
		l.claim = w.step.confirmed(goal, written.Writes, t.index)
		if l.claim.state != held {
			m.leaveMachine()
			continue
		}
		// The deadline counts from the sending, since the store may have applied the write at any time after that.
		granted := Span{Number: l.claim.number, Ceiling: l.claim.ceiling, Deadline: sent.Mono + reservation, Long: w.terms.ReservationMS > 0}
		//safeguard:fence-as-floor
		granted.Floor = max(l.claim.floor, w.step.fence)
		l.grant.Publish(l.grant.Span().followedBy(granted, m.config.Layout.TickAt(now.Time), now.Mono))
		l.offer(rules, m.config.Layout.TickAt(sent.Time))
		m.granted.Store(&LastReservation{Reservation: reservation, WhyShort: w.whyShort, Terms: w.terms})
	}
}
