package api

import (
	"context"
	"fmt"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Layout returns the daemon's layout.
func (c Client) Layout(ctx context.Context) (layout.Layout, error) {
	var status protocol.DaemonStatus
	if err := c.Get(ctx, StatusRoute, &status); err != nil {
		return layout.Layout{}, err
	}
	l, err := layout.Parse(status.Layout)
	if err == nil {
		l.Epoch, l.Tick = time.UnixMilli(status.EpochMS).UTC(), time.Duration(status.TickMS)*time.Millisecond
		l.Unsigned = status.Unsigned
		err = l.Validate()
	}
	if err != nil {
		return layout.Layout{}, fmt.Errorf("the daemon's layout is unreadable: %w", err)
	}
	return l, nil
}
