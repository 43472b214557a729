package decode

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/protocol/layout"
)

const tweet = "1050118621198921728"

func preset(name string, unsigned bool) func() layout.Layout {
	return func() layout.Layout {
		l, _ := layout.Parse(name)
		l.Unsigned = unsigned
		return l
	}
}

func TestKnownAnswers(t *testing.T) {
	for word, want := range map[string]string{
		tweet:                                  `{"id":"1050118621198921728","time":"2018-10-10T20:19:24.211Z","datacenter":10,"worker":27,"counter":0}`,
		"017F22E2-79B0-7CC3-98C4-DC0C0C07398F": `{"id":"017f22e2-79b0-7cc3-98c4-dc0c0c07398f","time":"2022-02-22T19:22:22Z","kind":"uuid","version":7}`,
		"c232ab00941411ecb3c89f6bdeced846":     `{"id":"c232ab00-9414-11ec-b3c8-9f6bdeced846","time":"2022-02-22T19:22:22Z","kind":"uuid","version":1}`,
		"1EC9414C-232A-6B00-B3C8-9F6BDECED846": `{"id":"1ec9414c-232a-6b00-b3c8-9f6bdeced846","time":"2022-02-22T19:22:22Z","kind":"uuid","version":6}`,
		"01arz3ndektsv4rrffq69g5fav":           `{"id":"01ARZ3NDEKTSV4RRFFQ69G5FAV","time":"2016-07-30T23:54:10.259Z","kind":"ulid"}`,
		"00000000010000000000000123":           `{"id":"00000000010000000000000123","time":"1970-01-01T00:00:00.001Z","kind":"ulid"}`,
		"919108f7-52d1-4320-9bac-f847db4148a8": `{"id":"919108f7-52d1-4320-9bac-f847db4148a8","kind":"uuid","version":4}`,
		"00000000-0000-0000-0000-000000000000": `{"id":"00000000-0000-0000-0000-000000000000","kind":"uuid"}`,
		"7FFFFFFF0000000001000002":             `{"id":"7fffffff0000000001000002","time":"2038-01-19T03:14:07Z","kind":"objectid","random":1,"counter":2}`,
		"800000000000000000000000":             `{"id":"800000000000000000000000","time":"2038-01-19T03:14:08Z","kind":"objectid","random":0,"counter":0}`,
		"ffffffffffffffffffffffff":             `{"id":"ffffffffffffffffffffffff","time":"2106-02-07T06:28:15Z","kind":"objectid","random":1099511627775,"counter":16777215}`,
	} {
		if value, err := Word(word, preset("twitter", false)); err != nil || value.JSON() != want {
			t.Errorf("%s gives %s, %v", word, value.JSON(), err)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for word, want := range map[string]string{
		"1.05E+18": "spreadsheet", "1.050118621198922e18": "spreadsheet", "1E+18": "spreadsheet", "1050118621198921700.00": "spreadsheet",
		"18446744073709551616": "too large", "-5": "--unsigned", tweet: "another layout",
		"12x": "not an ID", "0x": "not an ID", "81ARZ3NDEKTSV4RRFFQ69G5FAV": "not an ID", "017f22e2-79b0-7cc3-98c4-dc0c0c07398": "not an ID",
	} {
		if _, err := Word(word, preset("js53", false)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", word, err, want)
		}
	}
}

func TestANegativeNumberIsAnUnsignedIDFromASignedColumn(t *testing.T) {
	if value, err := Word("-1", preset("thread", true)); err != nil || value.ID != "18446744073709551615" {
		t.Fatalf("got %v, %v", value, err)
	}
}

func TestRoundingIsJudgedOnAllIDsTogether(t *testing.T) {
	for _, c := range []struct {
		name           string
		exact, rounded uint64
		warns          bool
	}{
		{"consecutive IDs", 10_000, 0, false}, {"one by chance", 4, 1, false},
		{"one rounded", 0, 1, true}, {"all rounded", 0, 50, true}, {"a tenth rounded", 90, 10, true},
	} {
		var rounding Rounding
		for i := range c.exact {
			rounding.Add(Value{ID: strconv.FormatUint(259599712345088189+i, 10)})
		}
		for i := range c.rounded {
			rounding.Add(Value{ID: strconv.FormatUint(259599712345088000+1000*i, 10)})
		}
		if warning := rounding.Warning(); (warning != "") != c.warns {
			t.Errorf("%s: got %q", c.name, warning)
		}
	}
}

func TestAnIDFromTheFutureSuggestsItsGenerator(t *testing.T) {
	now := time.Date(2026, 12, 25, 0, 0, 0, 0, time.UTC)
	value, _ := Word(tweet, preset("thread", false))
	warning := FutureWarning(value, now)
	if !strings.Contains(warning, "layout or epoch is probably wrong") || !strings.Contains(warning, "2018-10-10 under --layout twitter") {
		t.Errorf("got %q", warning)
	}
	if warning := FutureWarning(value, value.Time.Add(-time.Hour)); warning != "" {
		t.Errorf("a clock that is an hour behind gives %q", warning)
	}
}
