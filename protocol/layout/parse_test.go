package layout_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/protocol/layout"
)

var badLayouts = map[string]string{
	"":                              "use one of thread, snowflake",
	"snowflak":                      "use one of thread, snowflake",
	"machine:10,time:41":            "first field must be time",
	"time:41,machine:10,counter:14": "65 bits",
	"time:41,counter:5,counter:5":   "counter appears twice",
	"time:41,machine:0":             "machine has 0 bits",
	"time:41,machine:-1":            "machine has -1 bits",
	"time:64":                       "time has 64 bits",
	"time:41,worker:5":              `"worker" is not a field name`,
	"time:41,machine":               `"machine" is not a field`,
	"time:41,,counter:1":            `"" is not a field`,
	"time:9223372036854775807":      "give it 1 to 63",
}

var badEpochs = map[string]string{
	"":                          "not a time",
	"now":                       "not a time",
	"01/02/2026":                "which is the day",
	"2026":                      "lacks a month",
	"-1":                        "not a time",
	"1969-12-31":                "1970 to 2200",
	"1767225600000000":          "lacks a unit",
	"2026-01-01T00:00:00.0005Z": "whole millisecond",
}

func TestParseIgnoresCaseAndSpaces(t *testing.T) {
	for _, text := range []string{" Snowflake\r\n", "TIME:41, machine : 10 ,counter:12"} {
		if got := parse(t, text).String(); got != "time:41,machine:10,counter:12" {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestParseEpochForms(t *testing.T) {
	for _, text := range []string{"2026-01-01", " 2026-01-01T00:00:00Z ", "2026-01-01T01:00:00+0100", "1767225600000", "1767225600", "20260101"} {
		if got, err := layout.ParseEpoch(text); err != nil || got.Format(time.RFC3339Nano) != "2026-01-01T00:00:00Z" {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
}

func TestParseErrorsNameTheCause(t *testing.T) {
	for text, want := range badLayouts {
		if _, err := layout.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the layout %q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range badEpochs {
		if _, err := layout.ParseEpoch(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the epoch %q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseAndDecode(f *testing.F) {
	for _, text := range append(layout.Presets(), "time:63,counter:1", "time:1,machine:63", "time:1") {
		f.Add(text, uint64(1))
		f.Add(text, uint64(1<<64-1))
	}
	for text := range badLayouts {
		f.Add(text, uint64(0))
	}
	f.Fuzz(func(t *testing.T, text string, id uint64) {
		l, err := layout.Parse(text)
		if err != nil {
			return
		}
		if l.Issuable() && !slices.Equal(parse(t, l.String()).Fields, l.Fields) {
			t.Fatalf("%s does not read back", l)
		}
		decoded, err := l.Decode(id)
		if err != nil {
			return
		}
		if _, err := decoded.Time.MarshalJSON(); err != nil || decoded.Time.Before(l.Epoch) {
			t.Fatalf("%d has the time %v: %v", id, decoded.Time, err)
		}
		if again, err := l.Compose(l.TickAt(decoded.Time), decoded.Fields); err == nil && again != id {
			t.Fatalf("%d comes back as %d", id, again)
		}
	})
}

func FuzzParseEpoch(f *testing.F) {
	for _, text := range []string{"0", "2026-01-01", "2200-12-31T23:59:59.999Z", "1288834974657", "1970-01-01T00:00:00+01:00"} {
		f.Add(text)
	}
	for text := range badEpochs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		epoch, err := layout.ParseEpoch(text)
		if err != nil {
			return
		}
		l := parse(t, "thread")
		l.Epoch = epoch
		again, err := layout.ParseEpoch(epoch.Format(time.RFC3339Nano))
		if err != nil || !again.Equal(epoch) || l.Validate() != nil {
			t.Fatalf("%s gives the epoch %v, which reads back as %v: %v", strconv.Quote(text), epoch, again, err)
		}
	})
}
