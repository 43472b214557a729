package httpapi

import (
	"context"
	"strconv"

	"example.com/idgen/protocol"
)

// The routes here plan a change with GET, and make it with POST.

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

func (c call) upgrade() error {
	return reply(c, func(ctx context.Context) (protocol.Upgrade, error) { return c.service.Upgrade(ctx, c.IsPost()) })
}
