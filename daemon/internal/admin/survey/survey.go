// Package survey describes the fleet's numbers to operators. Nothing is decided by it.
package survey

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/migrate"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
)

const (
	listingInterval = time.Minute
	listingRetry    = time.Second      // while the daemon has no store
	longestPause    = 30 * time.Second // between the renewals of any healthy holder
)

// Surveyor lists the fleet's numbers, and keeps the latest listing for when the store is away. It is safe for concurrent use.
type Surveyor struct {
	Store    store.Store
	Guard    *restore.Guard
	Leases   *lease.Board
	Settings lease.Settings
	Clock    *clock.Clock

	latest atomic.Pointer[listing]
}

// A listing is replaced, never changed.
type listing struct {
	at       time.Time
	machines map[uint64]protocol.Machine
}

// Survey reads the state of every number that was ever claimed.
func (s *Surveyor) Survey(ctx context.Context) (protocol.Machines, error) {
	// This read fails for a token whose listing would be empty for lack of a right.
	view, err := s.Guard.Read(ctx)
	if err != nil {
		return protocol.Machines{}, err
	}
	entries, err := s.Store.List(ctx, fleet.MachineFolder)
	if err != nil {
		return protocol.Machines{}, err
	}
	seen := &listing{at: s.Clock.Now().Wall, machines: map[uint64]protocol.Machine{}}
	for number, stored := range fleet.DecodeMachines(entries) {
		seen.machines[number] = s.describe(number, stored, view.Fleet, seen.at)
	}
	s.latest.Store(seen)
	return s.report(seen.machines), nil
}

// Last is Survey as of the latest listing, without a call to the store. The daemon's own numbers
// are as it knows them now, since it may have claimed or renewed them after that listing.
func (s *Surveyor) Last() protocol.Machines {
	seen := cmp.Or(s.latest.Load(), &listing{})
	machines := map[uint64]protocol.Machine{}
	maps.Copy(machines, seen.machines)
	for _, span := range s.Leases.Spans {
		machines[span.Number] = protocol.Machine{
			Number: span.Number, Host: s.Settings.Host, State: "held", Ceiling: s.Settings.Layout.TimeOf(span.Ceiling),
			Version: s.Settings.Version, Format: record.Format, ReservationMS: s.Leases.LastReservation().Length.Milliseconds(),
		}
	}
	report := s.report(machines)
	report.SeenAt = seen.at.UTC()
	return report
}

// InUse returns how many of the numbers that the daemon may have were held or reserved at the latest listing, or false if there was none.
func (s *Surveyor) InUse() (count int, ok bool) {
	if s.latest.Load() == nil {
		return 0, false
	}
	for _, machine := range s.Last().Machines {
		if machine.State != "free" && s.Leases.Allowed().Has(machine.Number) {
			count++
		}
	}
	return count, true
}

// KeepRecent lists the numbers now and then, until ctx ends. In a large fleet each daemon looks
// less often, so that all of them together list the numbers about once a second at most.
func (s *Surveyor) KeepRecent(ctx context.Context) {
	for pause := listingRetry / 10; ctx.Err() == nil; {
		clock.Sleep(ctx, pause)
		pause = listingRetry
		if ctx.Err() != nil || s.Leases.Failure() != nil || s.Guard.Standing().Trust != restore.Trusted {
			continue
		}
		if report, err := s.Survey(ctx); err == nil { // The lease loop reports an outage.
			pause = max(listingInterval, time.Duration(len(report.Machines))*time.Second)
		}
	}
}

// report puts machines in rising order, and marks the daemon's own.
func (s *Surveyor) report(machines map[uint64]protocol.Machine) protocol.Machines {
	field, own := lease.Field(s.Settings.Layout), s.Leases.Held()
	report := protocol.Machines{Field: field, Total: s.Settings.Layout.Size(field), Machines: make([]protocol.Machine, 0, len(machines))}
	for _, number := range slices.Sorted(maps.Keys(machines)) {
		machine := machines[number]
		_, machine.Self = slices.BinarySearch(own, number)
		report.Machines = append(report.Machines, machine)
	}
	return report
}

func (s *Surveyor) describe(number uint64, stored fleet.Stored, r fleet.Record, now time.Time) protocol.Machine {
	if stored.Damage != nil {
		return protocol.Machine{Number: number, State: "unreadable", Note: stored.Damage.Error()}
	}
	if stored.IsAside() {
		return protocol.Machine{Number: number, State: "aside", Generator: stored.Generator, Note: "for " + stored.Purpose()}
	}
	l, written := s.Settings.Layout, time.UnixMilli(stored.TimeMS)
	machine := protocol.Machine{
		Number: number, Host: stored.Host, State: "free", Ceiling: l.TimeOf(stored.Ceiling), Version: stored.Version, Format: migrate.WriterFormat(stored.Machine),
	}
	switch ahead := written.Sub(now); {
	case stored.Held():
		machine.State = "held"
		pause := max(s.Settings.LongestPause, min(r.LiveTerms().TTL/6, longestPause))
		if ahead > time.Second {
			machine.Note = fmt.Sprintf("its clock is at least %v ahead of this host's", ahead.Round(time.Second))
		} else if late := -ahead - pause; late > 2*time.Second {
			machine.Note = fmt.Sprintf("its clock is at least %v behind this host's, or it has stopped renewing", late.Round(time.Second))
		}
	case !stored.Passed(l.TickAt(now)):
		machine.State = "reserved"
		if lease.BeyondAnyLease(machine.Ceiling.Sub(now), number, r) {
			machine.Note = "spent until its ceiling, by a clock that was ahead of this host's; see `idgen fleet reclaim`"
		}
	default:
		return machine
	}
	if !stored.ByOperator() && !stored.Released {
		machine.ReservationMS = max(l.TimeOf(stored.Ceiling-1).Sub(l.TimeOf(l.TickAt(written))), 0).Milliseconds()
	}
	return machine
}
