package lease

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

// A sighting is the latest listing of the fleet's numbers, kept for operators to read while the store is away.
// Nothing is decided by it. It is replaced, never changed.
type sighting struct {
	at       clock.Instant
	machines []protocol.Machine // in rising order
}

func (m *Manager) noteSighting(found records, rules fleet.Record) *sighting {
	seen := &sighting{at: m.config.Clock.Now(), machines: make([]protocol.Machine, 0, len(found))}
	for _, number := range slices.Sorted(maps.Keys(found)) {
		machine := m.describe(number, found[number], rules, seen.at.Wall)
		machine.Number = number
		seen.machines = append(seen.machines, machine)
	}
	m.sighting.Store(seen)
	return seen
}

// Look lists the fleet's numbers for LastSurvey. Unlike Survey it makes one call, and never writes to the store.
func (m *Manager) Look(ctx context.Context) error {
	entries, err := m.config.Store.List(ctx, fleet.MachineFolder)
	if err == nil {
		m.noteSighting(decodeAll(entries), m.config.Fleet.Latest())
	}
	return err
}

// LastListing returns how long ago this process last listed the fleet's numbers and how many there were, or false if it never has.
func (m *Manager) LastListing() (age time.Duration, records int, ok bool) {
	seen := m.sighting.Load()
	if seen == nil {
		return 0, 0, false
	}
	return m.config.Clock.Now().Mono - seen.at.Mono, len(seen.machines), true
}

// LastSurvey is Survey as of the latest listing, without a call to the store. The daemon's own numbers are as it
// knows them now, since it may have claimed or renewed them after that listing.
func (m *Manager) LastSurvey() protocol.Machines {
	seen := cmp.Or(m.sighting.Load(), &sighting{})
	byNumber := map[uint64]protocol.Machine{}
	for _, machine := range seen.machines {
		byNumber[machine.Number] = machine
	}
	for _, number := range m.Held() {
		if span := m.spanOf(number); span != nil {
			byNumber[number] = m.describeOwn(span)
		}
	}
	survey := m.survey(slices.SortedFunc(maps.Values(byNumber), func(a, b protocol.Machine) int { return cmp.Compare(a.Number, b.Number) }))
	survey.SeenAt = seen.at.Wall.UTC()
	return survey
}

// spanOf returns the span that the daemon has of a number, or nil.
func (m *Manager) spanOf(number uint64) *Span {
	grant := m.Shard(number)
	if !m.sharded {
		grant = m.Machine()
	}
	if grant != nil {
		if span := grant.Span(); span != nil && span.Number == number {
			return span
		}
	}
	return nil
}

func (m *Manager) describeOwn(span *Span) protocol.Machine {
	return protocol.Machine{
		Number: span.Number, Host: m.config.Host, State: "held", Ceiling: m.config.Layout.TimeOf(span.Ceiling),
		Version: m.config.Version, Format: record.Format, ReservationMS: m.LastReservation().Reservation.Milliseconds(),
	}
}
