package service

import (
	"context"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/protocol"
)

const (
	sightingInterval = time.Minute
	sightingRetry    = time.Second // while the daemon holds no number or has no store
)

// Machines returns the state of the fleet's numbers.
func (s *Service) Machines(ctx context.Context) (protocol.Machines, error) {
	return inquire(ctx, s, func() (protocol.Machines, error) { return s.leases.Survey(ctx) })
}

// MachinesOrLastSeen is Machines. If the store does not answer, it returns the numbers as the daemon last saw them, and why.
func (s *Service) MachinesOrLastSeen(ctx context.Context) (protocol.Machines, error) {
	// The probe gives up on a silent store long before a listing would.
	err := s.probeStore()
	if err == nil {
		var machines protocol.Machines
		if machines, err = s.Machines(ctx); err == nil {
			return machines, nil
		}
	}
	machines := s.leases.LastSurvey()
	machines.StoreError = err.Error()
	return machines, nil
}

// WatchFleet keeps what MachinesOrLastSeen falls back on recent, until ctx ends. In a large fleet each daemon looks
// less often, so that all of them together list the numbers about once a second at most.
func (s *Service) WatchFleet(ctx context.Context) {
	for pause := sightingRetry; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		age, records, seen := s.leases.LastListing()
		interval := max(sightingInterval, time.Duration(records)*time.Second)
		switch {
		case seen && age < interval:
			pause = interval - age
		case s.leases.Failure() != nil || len(s.leases.Held()) == 0:
			pause = sightingRetry
		default:
			pause = interval
			err := s.leases.Look(ctx)
			s.config.Log.Debug("looked at the fleet's numbers", zap.Error(err)) // The lease loop reports an outage.
		}
	}
}
