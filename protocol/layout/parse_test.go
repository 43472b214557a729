package layout_test

import (
	"slices"
	"strings"
	"testing"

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

func TestParseIgnoresCaseAndSpaces(t *testing.T) {
	for _, text := range []string{" Snowflake\r\n", "TIME:41, machine : 10 ,counter:12"} {
		if got := parse(t, text).String(); got != "time:41,machine:10,counter:12" {
			t.Errorf("%q reads as %s", text, got)
		}
	}
}

func TestParseErrorsNameTheCause(t *testing.T) {
	for text, want := range badLayouts {
		if _, err := layout.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the layout %q: got %v, want %q", text, err, want)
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
