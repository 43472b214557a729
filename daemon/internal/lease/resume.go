package lease

import (
	"errors"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/resume"
)

// resumable returns the leases that the last process left for this one, by number, and says in the log why there are none.
func (m *Manager) resumable() map[uint64]*resume.Slot {
	slots, why := m.config.Resume.Found()
	known, found := m.config.Memory.Fleet(), map[uint64]*resume.Slot{}
	for _, slot := range slots {
		switch left, _ := slot.Lease(); {
		//safeguard:resume-same-fleet
		case known.Format < fleet.Format2 || left.Fleet != resume.Digest(known.Identity):
			why = errors.New("the state folder does not know the fleet of the resume record")
			slot.Void()
		case !m.config.Numbers.Has(left.Number):
			why = errors.New("the resume record is for other numbers")
			slot.Void()
		default:
			found[left.Number] = slot
		}
	}
	m.didResume = len(found) > 0
	if why != nil && m.config.Crashed {
		m.notResumed = why
		m.config.Log.Warn("cannot resume the last process's lease; claiming anew", zap.Error(why))
	}
	return found
}

// newLease returns a lease for one of choices. If slot holds a lease of the last process, IDs can be issued at once.
func (m *Manager) newLease(choices Numbers, slot *resume.Slot, now clock.Instant) *lease {
	if slot == nil {
		return &lease{grant: Grant{slot: m.config.Resume.NewSlot()}, choices: choices, wanted: true}
	}
	l := &lease{grant: Grant{slot: slot}, choices: choices, wanted: true}
	//safeguard:inherited-lanes
	l.grant.inherited.Store(new(slot.Lanes()))
	left, _ := slot.Lease()
	l.claim = claim{
		state: resumed, number: left.Number, id: left.Claim, startedMS: left.StartedMS, ceiling: left.Ceiling, writes: left.Writes, sent: left.Sent,
	}
	// With a nonce of its own, this process can tell its writes from those of any twin that resumed the same claim.
	//safeguard:resume-with-a-new-nonce
	l.claim.process = uint32(m.config.Scheduler.Uint64())
	// The last process may have used every tick below the mark. A release must not lower the ceiling past that either.
	//safeguard:resume-from-the-mark
	l.claim.floor = max(left.Floor, slot.Mark())
	// Time does not go back across a resume, so a clock that is behind the last write has to catch up first.
	l.grant.Publish(&Span{
		Number: left.Number, Floor: max(l.claim.floor, left.WrittenAt), Ceiling: left.Ceiling,
		Deadline: now.Mono + m.config.Layout.TimeOf(left.Ceiling).Sub(now.Time), Long: m.reachesFar(left.Ceiling, now.Time),
	})
	return l
}

// offer puts a claim whose write was sent in tick, and which the store has just confirmed, in the resume record.
func (l *lease) offer(rules fleet.Record, tick int64) {
	if c := l.claim; rules.Format >= fleet.Format2 {
		l.grant.slot.Save(resume.Lease{
			Fleet: resume.Digest(rules.Identity), Number: c.number, Claim: c.id, StartedMS: c.startedMS,
			Floor: l.grant.Span().Floor, Ceiling: l.grant.Span().Ceiling, WrittenAt: tick, Writes: c.writes, Sent: c.sent,
		})
	}
}

// offered reports whether the next process could resume the lease.
func (l *lease) offered() bool {
	_, ok := l.grant.slot.Lease()
	return ok
}

// LeftForResuming reports whether the resume record holds a lease for the next process. It must not overlap Run or Release.
func (m *Manager) LeftForResuming() bool {
	for _, l := range m.leases {
		if l.offered() {
			return true
		}
	}
	return false
}

// Resumed reports whether this process took over a lease of the last one. After a crash it also says why it did not, or not all.
func (m *Manager) Resumed() (bool, error) { return m.didResume, m.notResumed }

// CanResume returns nil if a restart or a crash would not stop IDs, and otherwise why it would.
func (m *Manager) CanResume() error {
	if m.config.Memory.Fleet().Format == fleet.Format1 {
		return errors.New(ShortFormat.Explain())
	}
	return m.config.Resume.Lasting()
}
