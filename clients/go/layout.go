package idgen

import (
	"context"

	"example.com/idgen/protocol/layout"
)

// Layout says what the bits of an ID mean. Its methods, such as Decode and Bounds, need no daemon.
type Layout = layout.Layout

// Decoded is an ID taken apart: its time, and its other fields by name.
type Decoded = layout.Decoded

// ParseLayout reads a preset's name, such as "thread", or a list of fields such as "time:41,machine:10,counter:12".
// If the fleet sets its own epoch or tick, or is unsigned, set those fields of the result and call its Validate.
func ParseLayout(text string) (Layout, error) { return layout.Parse(text) }

// Layout asks the daemon for its layout, with the epoch and tick. It works when the daemon is not ready.
func (c *Client) Layout(ctx context.Context) (Layout, error) {
	info, err := c.Info(ctx)
	return info.Layout, err
}
