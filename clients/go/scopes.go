package idgen

import (
	"cmp"
	"context"

	"example.com/idgen/protocol"
)

// ScopedSequence returns n values of one scope of a sequence that `idgen sequence create --scoped` made.
// Each scope, such as a tenant or a day, counts by itself and starts on first use.
func (c *Client) ScopedSequence(ctx context.Context, name, scope string, n int) ([]int64, error) {
	if err := cmp.Or(protocol.CheckName(name), protocol.CheckScope(scope)); err != nil {
		return nil, err
	}
	return takeRuns[int64](ctx, c, &c.counters, n, protocol.OpSequence, []byte(name+"/"+scope))
}

// NextInScope returns one value of one scope of a sequence.
func (c *Client) NextInScope(ctx context.Context, name, scope string) (int64, error) {
	return only(c.ScopedSequence(ctx, name, scope, 1))
}
