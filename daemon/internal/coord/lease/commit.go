package lease

import (
	"context"
	"errors"
	"slices"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
)

// A write is a planned step, with the record that it replaces.
type write struct {
	lease *lease
	step  step
	found stored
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

// commitAll sends writes in as few transactions as the store allows.
func (m *Manager) commitAll(ctx context.Context, view fleet.View, writes []write) error {
	if slices.ContainsFunc(writes, func(w write) bool { return w.step.action == reserve }) {
		if err := m.openSession(ctx); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(writes, m.config.Store.MaxOps()-1) {
		if err := m.commit(ctx, view, batch); err != nil {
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
	m.config.Memory.Flush()
	return nil
}

// commit sends one transaction, and publishes its spans once the store has confirmed it.
func (m *Manager) commit(ctx context.Context, view fleet.View, batch []write) error {
	sent := m.beat()
	reservation := m.reservation(sent)
	goal := m.config.Layout.TickAt(sent.Time.Add(reservation)) + 1
	ops := []store.Op{view.FleetCheck}
	machines := make([]fleet.Machine, len(batch))
	for i, w := range batch {
		machines[i] = fleet.Machine{
			Ceiling: w.step.ceilingFor(w.found, goal), Nonce: w.step.claim.nonce, Writes: w.found.Writes + 1,
			Host: m.config.Host, TimeMS: sent.Time.UnixMilli(),
		}
		ops = append(ops, w.op(machines[i], m.sessions.current))
	}
	index, err := m.config.Store.Commit(ctx, ops...)
	switch {
	case errors.Is(err, store.ErrGone):
		m.sessions.noteGone()
		m.renewAt = 0
		return err
	case errors.Is(err, store.ErrConflict):
		return err
	//safeguard:confirmed-ceiling
	case err != nil:
		return err // The write may have landed, or may land later, or never. So it grants nothing.
	}
	now := m.config.Clock.Now()
	for i, w := range batch {
		l, c := w.lease, w.step.confirmed(machines[i], index)
		m.config.Memory.NoteWrite(l.claim.number, machines[i].Writes, machines[i].Ceiling)
		l.claim = c
		if c.state == held {
			// The deadline counts from the sending, since the store may have applied the write at any time after that.
			//safeguard:fence
			granted := Span{Number: c.number, Floor: max(c.floor, view.Fleet.Fence), Ceiling: c.ceiling, Deadline: sent.Mono + reservation, Long: true}
			l.grant.Publish(l.grant.Span().followedBy(granted, m.config.Layout.TickAt(now.Time), now.Mono))
		}
	}
	if !m.sharded {
		m.config.Memory.ForgetOtherNumbers() // A rollback that loses an earlier number's writes loses this one's too.
	}
	return nil
}
