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
	} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "d", "-1s", "-1d", "1d-1h", "1h1d", "1m1d", "1d1d", "1w", "soon", "106752d", "106751d24h", "1.5"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
	if _, err := ParseDuration("60"); err == nil || !strings.Contains(err.Error(), "write 60s") {
		t.Errorf("a bare number gives %v", err)
	}
}

func TestFormattedDurationsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{time.Millisecond, time.Second, time.Minute, time.Hour}).Draw(t, "unit")
		want := unit * time.Duration(rapid.IntRange(0, 100_000).Draw(t, "count"))
		if got, err := ParseDuration(FormatDuration(want)); got != want || err != nil {
			t.Fatalf("%v is written %s and read as %v, %v", want, FormatDuration(want), got, err)
		}
	})
}

func TestSpans(t *testing.T) {
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"now", "2026-03-01T12:00:00Z", "2026-03-01t12:00:00.000z", "2026-03-01 13:00:00+01", "2026-03-01T07:00-05:00",
		"2026-03-01 12:00", "1772366400000",
	} {
		if first, last, err := ParseSpan(text, noon); !first.Equal(noon) || !last.Equal(noon) || err != nil {
			t.Errorf("%q is %v to %v, %v", text, first, last, err)
		}
	}
	first, last, _ := ParseSpan("2026-03-01", noon)
	if noon.Sub(first) != 12*time.Hour || last.Sub(noon) != 12*time.Hour-time.Millisecond {
		t.Errorf("a date is %v to %v", first, last)
	}
	for _, text := range []string{"", "01/03/2026", "20260301", "1772366400", "2026-02-30"} {
		if first, _, err := ParseSpan(text, noon); err == nil {
			t.Errorf("%q is %v", text, first)
		}
	}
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
