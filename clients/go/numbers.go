package idgen

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"example.com/idgen/protocol"
)

// Take returns n rising IDs.
func (c *Client) Take(ctx context.Context, n int) ([]int64, error) {
	return takeIDs[int64](ctx, c, n, mark{})
}

// TakeUint64 is Take for a daemon that runs with --unsigned.
func (c *Client) TakeUint64(ctx context.Context, n int) ([]uint64, error) {
	return takeIDs[uint64](ctx, c, n, mark{})
}

// After returns an ID above id, which may come from any host of the fleet.
// It fails with ErrClock if this host's clock does not get there in time.
func (c *Client) After(ctx context.Context, id int64) (int64, error) {
	if id < 0 {
		return 0, negativeID(id)
	}
	return signed(c.AfterUint64(ctx, uint64(id)))
}

// AfterUint64 is After for a daemon that runs with --unsigned.
func (c *Client) AfterUint64(ctx context.Context, id uint64) (uint64, error) {
	return only(takeIDs[uint64](ctx, c, 1, mark{id, true}))
}

// ShardIDs returns n rising IDs whose shard field is shard.
func (c *Client) ShardIDs(ctx context.Context, shard uint32, n int) ([]int64, error) {
	return takeShard[int64](ctx, c, shard, n)
}

// ShardIDsUint64 is ShardIDs for a daemon that runs with --unsigned.
func (c *Client) ShardIDsUint64(ctx context.Context, shard uint32, n int) ([]uint64, error) {
	return takeShard[uint64](ctx, c, shard, n)
}

// NextInShard returns one ID whose shard field is shard.
func (c *Client) NextInShard(ctx context.Context, shard uint32) (int64, error) {
	return only(c.ShardIDs(ctx, shard, 1))
}

// NextInShardUint64 is NextInShard for a daemon that runs with --unsigned.
func (c *Client) NextInShardUint64(ctx context.Context, shard uint32) (uint64, error) {
	return only(c.ShardIDsUint64(ctx, shard, 1))
}

type number interface{ int64 | uint64 }

func takeIDs[T number](ctx context.Context, c *Client, n int, after mark) ([]T, error) {
	return collect(ctx, c, &c.main, n, func(l limit, ids []T, count int) ([]T, error) {
		runs, err := c.askIDs(l, count, after)
		if err != nil {
			return nil, err
		}
		c.stock.skipPast(runs[len(runs)-1].Last())
		return expand(ids, runs)
	})
}

func takeShard[T number](ctx context.Context, c *Client, shard uint32, n int) ([]T, error) {
	return collect(ctx, c, &c.main, n, fetchRuns[T](&c.main, protocol.OpShardIDs, binary.BigEndian.AppendUint32(nil, shard)))
}

func fetchRuns[T number](conn *connection, op protocol.Op, body []byte) fetch[T] {
	return func(l limit, values []T, count int) ([]T, error) {
		runs, err := conn.askRuns(l, op, count, body)
		if err != nil {
			return nil, err
		}
		return expand(values, runs)
	}
}

func expand[T number](values []T, runs []protocol.Run) ([]T, error) {
	if last := runs[len(runs)-1].Last(); T(last) < 0 {
		return nil, tooLarge(last)
	}
	for _, run := range runs {
		values = slices.Grow(values, int(run.Length))
		for i := range run.Length {
			values = append(values, T(run.At(i)))
		}
	}
	return values, nil
}

func signed(id uint64, err error) (int64, error) {
	if id > math.MaxInt64 {
		return 0, tooLarge(id)
	}
	return int64(id), err
}

func tooLarge(value uint64) error {
	return fmt.Errorf("%d does not fit an int64; with --unsigned, use the calls whose names end in Uint64", value)
}

func negativeID(id int64) error {
	return protocol.Errorf(protocol.BadRequest, "%d is negative, so not an ID; with --unsigned, use the calls whose names end in Uint64", id)
}
