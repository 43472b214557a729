package service

import (
	"context"

	"example.com/idgen/protocol"
)

// Reclaim lowers the ceiling of a number that a wrong clock has spent, or without apply says what that would do.
func (s *Service) Reclaim(ctx context.Context, number uint64, apply bool) (protocol.Repair, error) {
	return s.leases.Reclaim(ctx, number, apply)
}

// LowerFence lowers a fence that a wrong clock has set, or without apply says what that would do.
func (s *Service) LowerFence(ctx context.Context, apply bool) (protocol.Repair, error) {
	return s.fleet.LowerFence(ctx, apply)
}

// Upgrade moves the fleet to format 2, or without apply says whether it could.
func (s *Service) Upgrade(ctx context.Context, apply bool) (protocol.Upgrade, error) {
	if apply {
		defer s.leases.Hurry() // This daemon then works in format 2 at once, and the others from their next renewal.
	}
	return inquire(ctx, s, func() (protocol.Upgrade, error) { return s.fleet.Upgrade(ctx, apply) })
}
