package service

import (
	"context"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/admin/aside"
	"example.com/idgen/daemon/internal/admin/ceilings"
	"example.com/idgen/daemon/internal/admin/status"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol"
)

// Init founds a fleet with this daemon's layout and terms, unless the store has one. With afterLoss, it takes the place of a lost one.
func (s *Service) Init(ctx context.Context, afterLoss bool) (protocol.Fleet, error) {
	found := s.guard.Found
	if afterLoss {
		found = s.guard.FoundAfterLoss
	}
	founded, err := found(ctx)
	if err != nil {
		return protocol.Fleet{}, err
	}
	shown := describeFleet(s.guard.Standing().Fleet)
	if shown.Founded = founded; founded {
		s.config.Log.Info("founded a fleet", zap.String("fleet", shown.Identity))
	}
	return shown, nil
}

// RaiseTerms lets the fleet's daemons take leases on terms.
func (s *Service) RaiseTerms(ctx context.Context, terms fleet.Terms) (protocol.Fleet, error) {
	raised, err := s.guard.RaiseTerms(ctx, terms)
	if err != nil {
		return protocol.Fleet{}, err
	}
	s.leases.Hurry()
	return describeFleet(raised), nil
}

func describeFleet(r fleet.Record) protocol.Fleet {
	terms := r.Terms()
	return protocol.Fleet{
		Identity: r.Identity, Layout: r.Layout, EpochMS: r.EpochMS, TickMS: r.TickMS,
		LeaseTTLMS: terms.TTL.Milliseconds(), ReservationMS: max(terms.TTL, terms.Reservation).Milliseconds(),
	}
}

// Reclaim lowers the ceiling of a number that a wrong clock has spent, or without apply says what that would do.
func (s *Service) Reclaim(ctx context.Context, number uint64, apply bool) (protocol.Repair, error) {
	repair, err := ceilings.Reclaim(ctx, s.guard, s.config.Layout, s.config.Clock, number, apply)
	if repair.Applied {
		s.config.Log.Warn("an operator lowered a ceiling", zap.Uint64("number", number), zap.Time("from", repair.From), zap.Time("to", repair.To))
	}
	return repair, err
}

// LowerFence lowers a fence that a wrong clock has set, or without apply says what that would do.
func (s *Service) LowerFence(ctx context.Context, apply bool) (protocol.Repair, error) {
	return s.guard.LowerFence(ctx, apply)
}

// SetAside gives a database's generator its machine number, or a backfill its share of one.
func (s *Service) SetAside(ctx context.Context, request aside.Request) (protocol.SetAside, error) {
	granted, err := aside.Grant(ctx, s.config.Node, request)
	if err == nil {
		s.config.Log.Info("gave out a number that is set aside", zap.Uint64("machine", granted.Machine), zap.String("generator", request.Generator))
	}
	return granted, err
}

// KeepAside keeps the numbers that are set aside in the store, until ctx ends.
func (s *Service) KeepAside(ctx context.Context) { aside.Keep(ctx, s.config.Node) }

// Machines returns the state of the fleet's numbers.
func (s *Service) Machines(ctx context.Context) (protocol.Machines, error) {
	return inquire(ctx, s, func() (protocol.Machines, error) { return s.Surveyor.Survey(ctx) })
}

// MachinesOrLastSeen is Machines. If the store does not answer, it returns the numbers as the daemon last saw them, and why.
func (s *Service) MachinesOrLastSeen(ctx context.Context) (protocol.Machines, error) {
	machines, err := inquire(ctx, s, func() (protocol.Machines, error) {
		if err := status.Ping(s.config.Store); err != nil {
			return protocol.Machines{}, err
		}
		return s.Surveyor.Survey(ctx)
	})
	if err != nil {
		machines = s.Surveyor.Last()
		machines.StoreError = err.Error()
	}
	return machines, nil
}
