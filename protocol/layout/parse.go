package layout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// defaultEpochMS is 2026-01-01T00:00:00Z.
const defaultEpochMS = 1767225600000

type preset struct {
	name    string
	fields  string
	tick    time.Duration
	epochMS int64
}

var presets = []preset{
	{"thread", "time:41,machine:10,thread:3,counter:10", time.Millisecond, defaultEpochMS},
	{"snowflake", "time:41,machine:10,counter:12", time.Millisecond, defaultEpochMS},
	{"instagram", "time:41,shard:13,counter:10", time.Millisecond, defaultEpochMS},
	{"pods", "time:41,machine:13,counter:9", time.Millisecond, defaultEpochMS},
	{"compact56", "time:41,machine:8,thread:2,counter:4", time.Millisecond, defaultEpochMS},
	{"js53", "time:37,machine:8,counter:8", 10 * time.Millisecond, defaultEpochMS},
	{"sonyflake", "time:39,counter:8,machine:16", 10 * time.Millisecond, defaultEpochMS},
	{"twitter", "time:41,datacenter:5,worker:5,counter:12", time.Millisecond, 1288834974657},
	{"discord", "time:42,worker:5,process:5,counter:12", time.Millisecond, 1420070400000},
}

// Presets returns the names that Parse knows. The last two, twitter and discord, are for decoding only.
func Presets() []string {
	names := make([]string, len(presets))
	for i, p := range presets {
		names[i] = p.name
	}
	return names
}

// Parse reads a preset's name, or a list of fields such as time:41,machine:10,counter:12.
// A list gets ticks of 1 ms from 2026-01-01; set Epoch and Tick for others, then call Validate.
func Parse(text string) (Layout, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	chosen := preset{fields: text, tick: time.Millisecond, epochMS: defaultEpochMS}
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.name == text }); i >= 0 {
		chosen = presets[i]
	} else if !strings.Contains(text, ":") {
		return Layout{}, fmt.Errorf("%.80q is not a layout: use one of %s, or fields such as time:41,machine:10,counter:12",
			text, strings.Join(Presets(), ", "))
	}
	l := Layout{Epoch: time.UnixMilli(chosen.epochMS).UTC(), Tick: chosen.tick}
	for _, part := range strings.Split(chosen.fields, ",") {
		name, bitsText, _ := strings.Cut(part, ":")
		name = strings.TrimSpace(name)
		bits, err := strconv.Atoi(strings.TrimSpace(bitsText))
		if err != nil {
			return Layout{}, fmt.Errorf("%.80q is not a field: write a name and its bits, as in machine:10", part)
		}
		if chosen.name == "" && !issuable(name) {
			return Layout{}, fmt.Errorf("%.80q is not a field name: use time, machine, shard, thread and counter", name)
		}
		l.Fields = append(l.Fields, Field{Name: name, Bits: bits})
	}
	if err := l.Validate(); err != nil {
		return Layout{}, err
	}
	return l, nil
}

// Issuable reports whether the daemon can fill every field.
func (l Layout) Issuable() bool {
	return !slices.ContainsFunc(l.Fields, func(f Field) bool { return !issuable(f.Name) })
}

func issuable(name string) bool {
	return slices.Contains([]string{Time, Machine, Shard, Thread, Counter}, name)
}

// CheckEpoch returns an error unless a layout can start at epoch.
func CheckEpoch(epoch time.Time) error {
	if year := epoch.UTC().Year(); year < 1970 || year > 2200 || epoch.Nanosecond()%int(time.Millisecond) != 0 {
		return fmt.Errorf("the epoch is %s; use a whole millisecond in the years 1970 to 2200", epoch.UTC().Format(time.RFC3339Nano))
	}
	return nil
}
