package layout_test

import (
	"math/rand"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // so that the named zones do not depend on the host

	"example.com/idgen/protocol/layout"
)

var eightOClock = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

var spellingsOfEight = []string{
	"2026-03-01T08:00:00Z", "2026-03-01t08:00:00.000z", "2026-03-01T09:00:00+0100", "2026-03-01T09:00+01", "2026-03-01T08Z",
	"2026-03-01 09:00:00+01", "2026-03-01 09:00:00 +01:00", "2026-03-01 08:00", "2026-03-01 08:00:00,000", "2026-3-1 8:00 UTC",
	"2026-03-01T03:00:00−05:00", "2026-03-01 13:30:00 +0530 IST", "2026-03-01 11:00:00 +0300 +03", "2026-03-01 09:00 UTC+1",
	"2026-03-01 09:00:00 +0100 CET m=+0.000012", "2026-03-01T09:00+01:00[Europe/Paris]", "2026-03-01 09:00 Europe/Paris",
	"2026-W09-7T08:00Z", "2026W097T08Z", "2026-060T08:00:00Z",
	"20260301T080000Z", "20260301T0900+0100", "20260301080000", "2026/03/01 08:00:00", "2026-03-01_08:00:00", "2026-02-28T24:00-08",
	"Sun, 01 Mar 2026 08:00:00 GMT", "Sun Mar  1 09:00:00 CET 2026", "Sun Mar 1 09:00:00 2026 +0100", "Sun Mar  1 08:00:00 AM UTC 2026",
	"Sun Mar 01 2026 09:00:00 GMT+0100 (Central European Standard Time)", "[01/Mar/2026:09:00:00 +0100]", "01-MAR-2026 08:00",
	"March 1st, 2026 at 8:00\u202Fa.m.", "1 March 2026 5pm JST", "2/28/2026, 11:00:00 PM -09:00", "28.02.2026 23:00 -0900",
	"1772352000", "@1772352000", "1772352000.0", "1772352000000", "1772352000000000us", "1772352000000000000 ns",
	` "2026-03-01T08:00:00Z"` + "\r\n", "“2026-03-01\u00A008:00”",
}

var ambiguousTimes = map[string]string{
	"2027-W53-1":                     "has no such day",
	"2026-366":                       "has no such day",
	"01/03/2026":                     "write 2026-01-03 or 2026-03-01",
	"1/3/26":                         "lacks a year of four digits",
	"Mar  1 09:00:00":                "lacks a year",
	"09:00":                          "lacks a date",
	"":                               "lacks a date",
	"2026":                           "lacks a month and a day",
	"March 2026 09:00":               "lacks the day",
	"2026-03-01 09:00 CST":           "lacks an offset",
	"2026-10-25 02:30 Europe/Paris":  "skip or repeat",
	"2026-03-29 02:30 Europe/Paris":  "skip or repeat",
	"2026-03-01 09:00 Europe/Pariss": "does not know the zone",
	"2026-03-01T09:00:00 01:00":      "lacks its sign",
	"2026-03-01T09:00:00 0100":       "lacks its sign",
	"259599712345088189":             "lacks a unit",
	"202603010900":                   "write 20260301T0900",
	"2026-02-30":                     "no day 30 in month 2",
	"2026-13-01":                     "month 13",
	"2026-03-01T24:01":               "no day has such a time",
	"2026-03-01 13:00 PM":            "1 to 12",
	"2026-03-01T09:00+01:60":         "such an offset",
	"9999999999999999999s":           "too far",
	"2026-03-01T09:00:00Z and more":  "write one such as",
	"2026-03-01 09":                  "write one such as",
	"yesterday":                      "write one such as",
}

func TestEverySpellingOfATimeReadsTheSame(t *testing.T) {
	for _, text := range spellingsOfEight {
		if got, err := layout.ParseTime(text); got != eightOClock || err != nil {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
}

func TestAnAmbiguousTimeIsToldWhatItLacks(t *testing.T) {
	for text, want := range ambiguousTimes {
		if got, err := layout.ParseTime(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestADateOrMonthIsASpan(t *testing.T) {
	for text, want := range map[string]string{
		"now":                    "2026-03-01T08:00:00Z 2026-03-01T08:00:00Z",
		"2026-03-01T08:00:00.25": "2026-03-01T08:00:00.25Z 2026-03-01T08:00:00.25Z",
		"20260301":               "2026-03-01T00:00:00Z 2026-03-01T23:59:59.999Z",
		"03/03/2026":             "2026-03-03T00:00:00Z 2026-03-03T23:59:59.999Z",
		"2026-03-01+01:00":       "2026-02-28T23:00:00Z 2026-03-01T22:59:59.999Z",
		"2026-03-01-05:00":       "2026-03-01T05:00:00Z 2026-03-02T04:59:59.999Z",
		"2026-W01-1":             "2025-12-29T00:00:00Z 2025-12-29T23:59:59.999Z",
		"2028-366":               "2028-12-31T00:00:00Z 2028-12-31T23:59:59.999Z",
		"2028-02":                "2028-02-01T00:00:00Z 2028-02-29T23:59:59.999Z",
		"Dec 2026":               "2026-12-01T00:00:00Z 2026-12-31T23:59:59.999Z",
	} {
		first, last, err := layout.ParseSpan(text, eightOClock)
		if got := first.Format(time.RFC3339Nano) + " " + last.Format(time.RFC3339Nano); got != want || err != nil {
			t.Errorf("%q reads as %s, %v", text, got, err)
		}
	}
}

func TestFormattedTimesReadBack(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 2000 {
		want := time.Unix(random.Int63n(7e9), 0).In(time.FixedZone("", (random.Intn(105)-48)*900))
		for _, form := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate, "20060102T150405Z0700", "January 2, 2006 3:04:05 PM -07:00"} {
			if got, err := layout.ParseTime(want.Format(form)); !got.Equal(want) || err != nil {
				t.Fatalf("%s reads as %v, %v", want.Format(form), got, err)
			}
		}
	}
}

func FuzzParseSpan(f *testing.F) {
	for _, text := range spellingsOfEight {
		f.Add(text)
	}
	for text := range ambiguousTimes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if first, last, err := layout.ParseSpan(text, eightOClock); err == nil && last.Before(first) {
			t.Fatalf("%q runs from %v to %v", text, first, last)
		}
	})
}
