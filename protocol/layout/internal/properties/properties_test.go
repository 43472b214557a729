// Package properties holds the property tests of layouts. They are apart from the layout package because
// "go mod tidy" fetches what that package's tests import for everyone who uses the Go client.
package properties

import (
	"maps"
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/idgen/protocol/layout"
)

func anyLayout(t *rapid.T) layout.Layout {
	l := layout.Layout{
		Fields:   []layout.Field{{Name: layout.Time, Bits: rapid.IntRange(1, 63).Draw(t, "time")}},
		Epoch:    time.UnixMilli(rapid.Int64Range(0, 7e12).Draw(t, "epoch")).UTC(),
		Tick:     time.Duration(rapid.IntRange(1, 1000).Draw(t, "tick")) * time.Millisecond,
		Unsigned: rapid.Bool().Draw(t, "unsigned"),
	}
	for _, name := range rapid.Permutation([]string{"machine", "shard", "thread", "counter"}).Draw(t, "order") {
		if bits := rapid.IntRange(0, 64-l.Width()).Draw(t, name); bits > 0 {
			l.Fields = append(l.Fields, layout.Field{Name: name, Bits: bits})
		}
	}
	if err := l.Validate(); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestComposeDecodeAndBoundsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := anyLayout(t)
		tick := rapid.Int64Range(0, l.LastTick()).Draw(t, "at")
		values := map[string]uint64{}
		for _, field := range l.Fields[1:] {
			values[field.Name] = rapid.Uint64Max(l.Size(field.Name)-1).Draw(t, field.Name)
		}
		id, err := l.Compose(tick, values)
		if err != nil || !l.Unsigned && id > math.MaxInt64 {
			t.Fatalf("composed %d: %v", id, err)
		}
		decoded, err := l.Decode(id)
		if err != nil || l.TickAt(decoded.Time) != tick || !maps.Equal(decoded.Fields, values) {
			t.Fatalf("%d decodes to %+v: %v", id, decoded, err)
		}
		within := decoded.Time.Add(time.Duration(rapid.Int64Range(0, int64(l.Tick)-1).Draw(t, "within")))
		lowest, highest, err := l.Bounds(within, within)
		if err != nil || id < lowest || id > highest {
			t.Fatalf("%d is outside %d to %d: %v", id, lowest, highest, err)
		}
		if next, err := l.Compose(tick+1, nil); tick < l.LastTick() && (err != nil || next != highest+1) {
			t.Fatalf("the next tick starts at %d, after %d: %v", next, highest, err)
		}
	})
}

func TestTheLifetimeHasSharpEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := anyLayout(t)
		if l.TickAt(l.Epoch) != 0 || l.TickAt(l.Epoch.Add(-1)) != -1 {
			t.Fatal("tick 0 does not start at the epoch")
		}
		if l.TickAt(l.End().Add(-1)) != l.LastTick() || l.TickAt(l.End()) != l.LastTick()+1 || l.End().Year() > 9999 {
			t.Fatalf("the last tick, %d, does not end at %v", l.LastTick(), l.End())
		}
		if id, err := l.Compose(l.LastTick()+1, nil); err == nil {
			t.Fatalf("composed %d after the end", id)
		}
	})
}
