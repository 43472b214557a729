package input

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "10ms": 10 * time.Millisecond, "1h30m": 90 * time.Minute, " 60 s ": time.Minute, "5S": 5 * time.Second,
		"30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "1.5d": 36 * time.Hour, "0d": 0,
		"6m": 6 * time.Minute, "6 Min": 6 * time.Minute, "6MS": 6 * time.Millisecond, "1H30M": 90 * time.Minute, "010s": 10 * time.Second,
		"0.250s": 250 * time.Millisecond, "1h 30m": 90 * time.Minute,
	} {
		if got, err := ParseDuration(text, time.Minute); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "d", "-1s", "-1d", "1d-1h", "1h1d", "1m1d", "1d1d", "1w", "soon", "106752d", "106751d24h", "1.5"} {
		if got, err := ParseDuration(text, time.Minute); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
	if _, err := ParseDuration("60", time.Minute); err == nil || !strings.Contains(err.Error(), "write 60s") {
		t.Errorf("a bare number gives %v", err)
	}
}

func TestADurationThatCouldBeMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"6M": "months or minutes", "6 M": "months or minutes", "1.5M": "months or minutes", "1d6M": "months or minutes", "6M15d": "months or minutes",
		"6mo": "write days", "6 months": "write days", "2W": "write days", "1y": "write days",
		"86.400s": "thousands", "1.000ms": "thousands", "1 30m": "between two numbers",
		"1,5h": "not a duration", "1e3s": "not a duration", "0x10s": "not a duration", "P6M": "not a duration", "1:30": "not a duration",
	} {
		if got, err := ParseDuration(text, time.Minute); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q is %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestFormattedDurationsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		want := unit * time.Duration(rapid.IntRange(0, 100_000).Draw(t, "count"))
		if got, err := ParseDuration(FormatDuration(want), time.Minute); got != want || err != nil {
			t.Fatalf("%v is written %s and read as %v, %v", want, FormatDuration(want), got, err)
		}
	})
}

func TestNearest(t *testing.T) {
	names := []string{"consul", "consul-prefix", "lease-ttl", "machines", "tick", "http"}
	for word, want := range map[string]string{
		"machine": "machines", "tikc": "tick", "leasettl": "lease-ttl", "ttl": "lease-ttl", "prefix": "consul-prefix",
		"consul-addr": "consul", "consul.prefix": "consul-prefix", "host": "", "colour": "", "": "",
	} {
		if got := Nearest(word, names); got != want {
			t.Errorf("%q suggests %q, want %q", word, got, want)
		}
	}
}
