// Package layout composes and decodes 64-bit time-ordered IDs.
package layout

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// The fields that the daemon can fill.
const (
	Time    = "time"
	Machine = "machine"
	Shard   = "shard"
	Thread  = "thread"
	Counter = "counter"
)

// lastMS ends every layout with the year 9999, the last that RFC 3339 can write.
const lastMS = 253402300799000

// Field is a named group of bits.
type Field struct {
	Name string
	Bits int
}

// Layout says what the bits of an ID mean.
type Layout struct {
	Fields   []Field // from the highest bits to the lowest, with time first
	Epoch    time.Time
	Tick     time.Duration
	Unsigned bool // whether IDs may use the sign bit
}

// String returns the fields in the form that Parse reads.
func (l Layout) String() string {
	parts := make([]string, len(l.Fields))
	for i, field := range l.Fields {
		parts[i] = fmt.Sprintf("%s:%d", field.Name, field.Bits)
	}
	return strings.Join(parts, ",")
}

// Validate reports what is wrong with a layout. The other methods need a valid one.
func (l Layout) Validate() error {
	if len(l.Fields) == 0 || l.Fields[0].Name != Time {
		return errors.New("the first field must be time, as in time:41,machine:10,counter:12")
	}
	seen := map[string]bool{}
	for _, field := range l.Fields {
		if seen[field.Name] {
			return fmt.Errorf("the field %s appears twice; name each field once", field.Name)
		}
		seen[field.Name] = true
		if field.Bits < 1 || field.Bits > 63 {
			return fmt.Errorf("the field %s has %d bits; give it 1 to 63, or leave it out", field.Name, field.Bits)
		}
	}
	if l.Width() > 64 {
		return fmt.Errorf("the fields add up to %d bits; an ID has at most 64", l.Width())
	}
	if l.Tick < time.Millisecond || l.Tick > time.Second || l.Tick%time.Millisecond != 0 {
		return fmt.Errorf("the tick is %v; use whole milliseconds from 1ms to 1s", l.Tick)
	}
	return CheckEpoch(l.Epoch)
}

// Width returns the number of bits in all fields together.
func (l Layout) Width() int {
	width := 0
	for _, field := range l.Fields {
		width += field.Bits
	}
	return width
}

// Bits returns the width of a field, or 0 if the layout lacks it.
func (l Layout) Bits(name string) int {
	for _, field := range l.Fields {
		if field.Name == name {
			return field.Bits
		}
	}
	return 0
}

// Size returns how many values a field has. A field that the layout lacks has one: 0.
func (l Layout) Size(name string) uint64 { return 1 << l.Bits(name) }

// Shift returns how many bits lie below a field, or 0 if the layout lacks it.
func (l Layout) Shift(name string) int {
	shift := l.Width()
	for _, field := range l.Fields {
		if shift -= field.Bits; field.Name == name {
			break
		}
	}
	return shift
}

// PerSecond returns how many IDs one machine number or shard can issue in a second.
func (l Layout) PerSecond() float64 {
	return float64(l.Size(Thread)) * float64(l.Size(Counter)) * 1000 / float64(l.Tick.Milliseconds())
}

// TickAt returns the tick in which t lies. It is negative before the epoch.
func (l Layout) TickAt(t time.Time) int64 {
	elapsedMS, tickMS := t.UnixMilli()-l.Epoch.UnixMilli(), l.Tick.Milliseconds()
	if elapsedMS < 0 {
		elapsedMS -= tickMS - 1
	}
	return elapsedMS / tickMS
}

// TimeOf returns the time at which a tick starts, in UTC, and at most the end of the year 9999.
func (l Layout) TimeOf(tick int64) time.Time {
	tick = min(tick, l.TickAt(time.UnixMilli(lastMS)))
	return time.UnixMilli(l.Epoch.UnixMilli() + tick*l.Tick.Milliseconds()).UTC()
}

// LastTick returns the last tick that has IDs.
func (l Layout) LastTick() int64 {
	bits := l.Bits(Time)
	if l.Width() == 64 && !l.Unsigned {
		bits--
	}
	return min(math.MaxInt64>>(63-bits), l.TickAt(time.UnixMilli(lastMS))-1)
}

// End returns the first moment that has no IDs.
func (l Layout) End() time.Time { return l.TimeOf(l.LastTick() + 1) }

// Compose builds an ID from a tick and the values of the other fields. Absent ones are 0.
func (l Layout) Compose(tick int64, values map[string]uint64) (uint64, error) {
	if tick < 0 || tick > l.LastTick() {
		return 0, fmt.Errorf("tick %d is outside the layout's 0 to %d", tick, l.LastTick())
	}
	id := uint64(tick) << l.Shift(Time)
	for name, value := range values {
		if name == Time || l.Bits(name) == 0 || value >= l.Size(name) {
			return 0, fmt.Errorf("%s %d does not fit the layout %s", name, value, l)
		}
		id |= value << l.Shift(name)
	}
	return id, nil
}

// Value returns one field of an ID, or 0 if the layout lacks it.
func (l Layout) Value(id uint64, name string) uint64 {
	return id >> l.Shift(name) & (l.Size(name) - 1)
}

// Decoded is an ID taken apart.
type Decoded struct {
	ID     uint64
	Time   time.Time
	Fields map[string]uint64 // all but time
}

// Decode takes an ID apart. It refuses one that is wider than the layout.
func (l Layout) Decode(id uint64) (Decoded, error) {
	if id>>l.Width() != 0 {
		return Decoded{}, fmt.Errorf("%d has more than the %d bits of the layout %s; it comes from another layout", id, l.Width(), l)
	}
	decoded := Decoded{ID: id, Time: l.TimeOf(int64(l.Value(id, Time))), Fields: map[string]uint64{}}
	for _, field := range l.Fields[1:] {
		decoded.Fields[field.Name] = l.Value(id, field.Name)
	}
	return decoded, nil
}

// Bounds returns the lowest and highest ID whose tick holds a time from from to to, both included.
// A span that reaches outside the layout's lifetime is cut to it.
func (l Layout) Bounds(from, to time.Time) (lowest, highest uint64, err error) {
	if to.Before(from) {
		return 0, 0, fmt.Errorf("%s is after %s; give the earlier time first",
			from.Format(time.RFC3339Nano), to.Format(time.RFC3339Nano))
	}
	first, last := max(l.TickAt(from), 0), min(l.TickAt(to), l.LastTick())
	if first > last {
		return 0, 0, fmt.Errorf("no ID has such a time: the layout lasts from %s to %s",
			l.TimeOf(0).Format(time.RFC3339), l.End().Format(time.RFC3339))
	}
	shift := l.Shift(Time)
	return uint64(first) << shift, uint64(last)<<shift | (1<<shift - 1), nil
}
