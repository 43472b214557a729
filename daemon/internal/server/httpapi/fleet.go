package httpapi

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"time"

	"example.com/idgen/daemon/internal/admin/aside"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/protocol"
)

func (c call) initFleet() error {
	afterLoss, err := c.flag("after_loss")
	if err != nil {
		return err
	}
	return reply(c, func(ctx context.Context) (protocol.Fleet, error) { return c.service.Init(ctx, afterLoss) })
}

func (c call) raiseTerms() error {
	ttl, ttlErr := c.number("lease_ttl_ms", 0, 0, uint64(fleet.LongestTTL.Milliseconds()))
	reservation, reservationErr := c.number("reservation_ms", 0, 0, uint64(fleet.LongestReservation.Milliseconds()))
	if err := cmp.Or(ttlErr, reservationErr); err != nil {
		return err
	}
	terms := fleet.Terms{TTL: time.Duration(ttl) * time.Millisecond, Reservation: time.Duration(reservation) * time.Millisecond}
	return reply(c, func(ctx context.Context) (protocol.Fleet, error) { return c.service.RaiseTerms(ctx, terms) })
}

func (c call) setAside() error {
	request := aside.Request{Generator: string(c.QueryArgs().Peek("generator"))}
	number, err := c.number("machine", 0, 0, math.MaxInt64)
	if c.QueryArgs().Has("generator") {
		err = cmp.Or(err, protocol.CheckName(request.Generator))
	}
	if err != nil {
		return err
	}
	if c.QueryArgs().Has("machine") {
		request.Number = &number
	}
	return reply(c, func(ctx context.Context) (protocol.SetAside, error) { return c.service.SetAside(ctx, request) })
}

// The routes below plan a change with GET, and make it with POST.

func (c call) reclaim() error {
	number, err := strconv.ParseUint(c.name, 10, 64)
	if err != nil {
		return protocol.Errorf(protocol.BadRequest, "%.80q is not a machine number or a shard; `idgen machines` lists them", c.name)
	}
	return reply(c, func(ctx context.Context) (protocol.Repair, error) { return c.service.Reclaim(ctx, number, c.IsPost()) })
}

func (c call) lowerFence() error {
	return reply(c, func(ctx context.Context) (protocol.Repair, error) { return c.service.LowerFence(ctx, c.IsPost()) })
}
