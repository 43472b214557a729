package idgen

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Info is what the daemon says about itself.
type Info struct {
	Version string
	Ready   bool          // whether it can issue time-ordered IDs now
	Reason  string        // why not
	Machine *uint64       // nil when it holds no number
	Layout  layout.Layout // with the epoch, the tick and whether IDs are unsigned
	MaxAge  time.Duration // how old an ID may be when it leaves the daemon
	Store   string        // consul or local

	// Values holds every key and value as the daemon sent them, including any that are newer than this client.
	Values map[string]string
}

// Info asks the daemon for its state and layout. It works when the daemon is not ready.
func (c *Client) Info(ctx context.Context) (info Info, err error) {
	err = c.call(ctx, &c.main, func(l limit) (_ bool, err error) {
		info, err = c.main.askInfo(l)
		return true, err
	})
	return info, err
}

// Decode takes an ID apart by the daemon's layout, which it asks for once per connection.
func (c *Client) Decode(ctx context.Context, id int64) (Decoded, error) {
	if id < 0 {
		return Decoded{}, negativeID(id)
	}
	return c.DecodeUint64(ctx, uint64(id))
}

// DecodeUint64 is Decode for a daemon that runs with --unsigned.
func (c *Client) DecodeUint64(ctx context.Context, id uint64) (Decoded, error) {
	var known *layout.Layout
	err := c.call(ctx, &c.main, func(l limit) (bool, error) {
		if known = c.main.layout; known != nil {
			return true, nil
		}
		info, err := c.main.askInfo(l)
		if known = &info.Layout; err == nil && c.main.stream != nil {
			c.main.layout = known
		}
		return true, err
	})
	if err != nil {
		return Decoded{}, err
	}
	decoded, err := known.Decode(id)
	if err != nil {
		return Decoded{}, protocol.Errorf(protocol.BadRequest, "%v", err)
	}
	return decoded, nil
}

func (c *connection) askInfo(l limit) (Info, error) {
	reply, err := c.ask(l, protocol.OpInfo, 1, nil)
	if err != nil {
		return Info{}, err
	}
	info, err := parseInfo(string(reply))
	if err != nil {
		return Info{}, c.reject(err)
	}
	return info, nil
}

func parseInfo(text string) (Info, error) {
	values := map[string]string{}
	for _, line := range strings.Split(text, "\n") {
		key, value, found := strings.Cut(line, "=")
		if found {
			values[key] = value
		}
	}
	var bad error
	number := func(key string, bits int) uint64 {
		value, err := strconv.ParseUint(values[key], 10, bits)
		if err != nil && bad == nil {
			bad = fmt.Errorf("INFO's %s is %.40q", key, values[key])
		}
		return value
	}
	const durationBits = 40 // of milliseconds, so that nanoseconds fit an int64

	info := Info{
		Version: values["version"],
		Ready:   values["ready"] == "true",
		Reason:  values["reason"],
		MaxAge:  time.Duration(number("max_age_ms", durationBits)) * time.Millisecond,
		Store:   values["store"],
		Values:  values,
	}
	if values["machine"] != "" {
		machine := number("machine", 64)
		info.Machine = &machine
	}
	var err error
	if info.Layout, err = layout.Parse(values["layout"]); err != nil {
		return Info{}, fmt.Errorf("INFO's layout: %w", err)
	}
	info.Layout.Epoch = time.UnixMilli(int64(number("epoch_ms", 63))).UTC()
	info.Layout.Tick = time.Duration(number("tick_ms", durationBits)) * time.Millisecond
	info.Layout.Unsigned = values["unsigned"] == "true"
	if bad != nil {
		return Info{}, bad
	}
	return info, info.Layout.Validate()
}
