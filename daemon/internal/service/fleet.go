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
