package lease

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol"
)

// Survey reads the state of every number that was ever claimed.
func (m *Manager) Survey(ctx context.Context) (protocol.Machines, error) {
	view, err := m.config.Fleet.Sync(ctx)
	if err != nil {
		return protocol.Machines{}, err
	}
	entries, err := m.config.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return protocol.Machines{}, err
	}
	return m.survey(m.noteSighting(decodeAll(entries), view.Fleet).machines), nil
}

// survey returns machines, which are in rising order, as a report in which the daemon's own numbers are marked.
func (m *Manager) survey(machines []protocol.Machine) protocol.Machines {
	survey := protocol.Machines{Field: m.field(), Total: m.config.Layout.Size(m.field()), Machines: make([]protocol.Machine, len(machines))}
	own := m.Held()
	for i, machine := range machines {
		_, machine.Self = slices.BinarySearch(own, machine.Number)
		survey.Machines[i] = machine
	}
	return survey
}

func (m *Manager) describe(number uint64, s stored, rules fleet.Record, now time.Time) protocol.Machine {
	if s.err != nil {
		return protocol.Machine{State: "unreadable", Note: s.err.Error()}
	}
	machine := protocol.Machine{Host: s.Host, State: "free", Ceiling: m.config.Layout.TimeOf(s.Ceiling), Version: s.Version, Format: s.WriterFormat()}
	ahead := time.UnixMilli(s.TimeMS).Sub(now)
	switch {
	case s.session != "":
		machine.State = "held"
		if ahead > time.Second {
			machine.Note = fmt.Sprintf("its clock is at least %v ahead of this host's", ahead.Round(time.Second))
		} else if late := -ahead - m.longestSilence(rules); late > 2*time.Second {
			machine.Note = fmt.Sprintf("its clock is at least %v behind this host's, or it has stopped renewing", late.Round(time.Second))
		}
	case !s.freeAt(m.config.Layout.TickAt(now)):
		machine.State = "reserved"
		if m.beyondAnyLease(machine.Ceiling, rules.LongestLease(number)) {
			machine.Note = "spent until its ceiling, by a clock that was ahead of this host's; see `idgen fleet reclaim`"
		}
	default:
		return machine
	}
	machine.ReservationMS = s.Reach(m.config.Layout).Milliseconds()
	return machine
}

// longestSilence returns how long a healthy holder may go without a write.
func (m *Manager) longestSilence(rules fleet.Record) time.Duration {
	if m.config.Embedded {
		return longestPause
	}
	return renewalPause(rules.LongestTTL())
}

// Allowed returns the machine numbers that the manager may choose from, or the shards that it wants.
func (m *Manager) Allowed() Numbers {
	if m.sharded {
		return m.Shards()
	}
	return m.config.Numbers
}
