package layout_test

import (
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"example.com/idgen/protocol/layout"
)

type fields = map[string]uint64

func parse(t *testing.T, text string) layout.Layout {
	t.Helper()
	l, err := layout.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func TestKnownAnswers(t *testing.T) {
	for _, known := range []struct {
		layout string
		id     uint64
		time   string
		fields fields
	}{
		{"snowflake", 4194304000151557, "2026-01-12T13:46:40Z", fields{"machine": 37, "counter": 5}},
		{"snowflake", 4194304000155648, "2026-01-12T13:46:40Z", fields{"machine": 38, "counter": 0}},
		{"discord", 175928847299117063, "2016-04-30T11:18:25.796Z", fields{"worker": 1, "process": 0, "counter": 7}},
		{"twitter", 1050118621198921728, "2018-10-10T20:19:24.211Z", fields{"datacenter": 10, "worker": 27, "counter": 0}},
		// Tick 1387263000, from this project's epoch.
		{"instagram", 11637205501278089, "2026-01-17T01:21:03Z", fields{"shard": 1341, "counter": 905}},
	} {
		l := parse(t, known.layout)
		decoded, err := l.Decode(known.id)
		if err != nil || decoded.Time.Format(time.RFC3339Nano) != known.time || !maps.Equal(decoded.Fields, known.fields) {
			t.Errorf("%s: %d decodes to %+v, %v", known.layout, known.id, decoded, err)
		}
		if id, err := l.Compose(l.TickAt(decoded.Time), known.fields); id != known.id || err != nil {
			t.Errorf("%s: composed %d, want %d: %v", known.layout, id, known.id, err)
		}
	}
}

func TestPresets(t *testing.T) {
	for _, want := range []struct {
		name, fields string
		tickMS       int64
		perSecond    float64
		years        float64
		highest      uint64
	}{
		{"thread", "time:41,machine:10,thread:3,counter:10", 1, 8_192_000, 34.8, math.MaxInt64},
		{"snowflake", "time:41,machine:10,counter:12", 1, 4_096_000, 69.7, math.MaxInt64},
		{"instagram", "time:41,shard:13,counter:10", 1, 1_024_000, 34.8, math.MaxInt64},
		{"pods", "time:41,machine:13,counter:9", 1, 512_000, 69.7, math.MaxInt64},
		{"compact56", "time:41,machine:8,thread:2,counter:4", 1, 64_000, 69.7, 1<<55 - 1},
		{"js53", "time:37,machine:8,counter:8", 10, 25_600, 43.6, 1<<53 - 1},
		{"sonyflake", "time:39,counter:8,machine:16", 10, 25_600, 174.2, math.MaxInt64},
	} {
		l := parse(t, want.name)
		years := math.Round(l.End().Sub(l.Epoch).Hours()/24/365.25*10) / 10
		_, highest, _ := l.Bounds(l.Epoch, l.End())
		if l.String() != want.fields || l.Tick.Milliseconds() != want.tickMS || l.PerSecond() != want.perSecond ||
			years != want.years || highest != want.highest || !l.Issuable() {
			t.Errorf("%s is %s, tick %v, %v a second, %v years, up to %d", want.name, l, l.Tick, l.PerSecond(), years, highest)
		}
	}
	if parse(t, "twitter").Issuable() || parse(t, "discord").Issuable() {
		t.Error("twitter and discord are for decoding only")
	}
}

func TestRefusals(t *testing.T) {
	l := parse(t, "js53")
	_, tooWide := l.Decode(1 << 53)
	_, tooLarge := l.Compose(0, fields{"machine": 256})
	_, absent := l.Compose(0, fields{"shard": 0})
	_, early := l.Compose(-1, nil)
	_, _, backwards := l.Bounds(l.End(), l.Epoch)
	_, _, before := l.Bounds(l.Epoch.Add(-time.Hour), l.Epoch.Add(-time.Millisecond))
	_, _, after := l.Bounds(l.End(), l.End())
	l.Tick = 1500 * time.Microsecond
	for err, want := range map[*error]string{
		&tooWide: "53 bits", &tooLarge: "machine 256", &absent: "shard 0", &early: "tick -1", &backwards: "earlier time first",
		&before: "lasts from 2026", &after: "to 2069", new(l.Validate()): "whole milliseconds",
	} {
		if *err == nil || !strings.Contains((*err).Error(), want) {
			t.Errorf("got %v, want %q", *err, want)
		}
	}
}
