package timetext_test

import (
	"math/rand"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol/layout"
)

var eightOClock = time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)

var spellingsOfEight = []string{
	"2026-03-01T08:00:00Z", "2026-03-01t08:00:00.000z", "2026-03-01T09:00:00+0100", "2026-03-01T09:00+01", "2026-03-01T08Z",
	"2026-03-01 09:00:00+01", "2026-03-01 09:00:00 +01:00", "2026-03-01 08:00", "2026-03-01 08:00:00,000", "2026-03-01 8:00 UTC",
	"2026-03-01 13:30:00 +0530 IST", "2026-03-01 08:00:00 +0000 UTC", "2026-03-01 09:00:00.000 CET", "2026-060T08:00:00Z",
	"20260301T080000Z", "20260301T0900+0100", "20260301080000", "2026/03/01 08:00:00", "01 Mar 2026 08:00:00.000",
	"Sun, 01 Mar 2026 08:00:00 GMT", "Sun Mar  1 09:00:00 CET 2026", "Sun Mar 1 09:00:00 2026 +0100", "Sun Mar  1 08:00:00 AM UTC 2026",
	"Sun Mar  1 05:00:00 PM JST 2026", "[Sun Mar 01 08:00:00.000000 2026]", "[01/Mar/2026:09:00:00 +0100]", "01-Mar-2026 08:00:00.000",
	"1772352000", "@1772352000", "1772352000.0", "1772352000000", ` "2026-03-01T08:00:00Z"` + "\r\n", "2026-03-01\u00A008:00",
}

var otherTexts = []string{
	"", "yesterday", "2026", "09:00", "Mar  1 09:00:00", "March 2026 09:00", "01/03/2026", "1/3/26", "28.02.2026 23:00", "2026-W09-7",
	"2026-366", "2026-02-30", "2026-13-01", "2026-03-01T24:01", "2026-03-01 09", "2026-03-01-05", "2026-03-01T09-15", "2026-03-01 09:00 PM",
	"2026-03-01 09:00 CST", "Sun Mar  1 09:00:00 PST 2026", "2026-03-01 09:00 Europe/Paris", "2026-03-01 09:00 UTC+1", "2026-03-01 09:00 UTC +1",
	"2026-03-01 09:00 GMT +0100", "2026-03-01 09:00 +0100 PM", "2026-03-01T09:00:00 01:00", "2026-03-01T09:00:00Z and more",
	"259599712345088189", "1772352000000000", "1772352000s", "1772352000000.5", "-1", "@", "@1m30", "@1.2.3", "@99999999999999999999", "86400",
}

func TestEverySpellingOfATimeReadsTheSame(t *testing.T) {
	for _, text := range spellingsOfEight {
		first, last, err := timetext.ParseSpan(text, time.Time{})
		if first != eightOClock || last != eightOClock || err != nil {
			t.Errorf("%q reads as %v to %v, %v", text, first, last, err)
		}
		if epoch, err := timetext.ParseEpoch(text); epoch != eightOClock || err != nil {
			t.Errorf("%q reads as the epoch %v, %v", text, epoch, err)
		}
	}
}

func TestAnyOtherTextIsToldTheForms(t *testing.T) {
	for _, text := range otherTexts {
		if got, _, err := timetext.ParseSpan(text, eightOClock); err == nil || !strings.Contains(err.Error(), "a date (2026-03-01)") {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestDigitsThatMayBeADateAreToldBothSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"2026030109":   "write 20260301T0900 for the one, or @2026030109 for",
		"202603010930": "write 20260301T0930 for the one, or @202603010.93 for",
	} {
		if got, _, err := timetext.ParseSpan(text, eightOClock); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestADateOrMonthIsASpan(t *testing.T) {
	for text, want := range map[string]string{
		"now":                    "2026-03-01T08:00:00Z 2026-03-01T08:00:00Z",
		"2026-03-01T08:00:00.25": "2026-03-01T08:00:00.25Z 2026-03-01T08:00:00.25Z",
		"25260301080000":         "2770-06-20T14:18:00Z 2770-06-20T14:18:00Z",
		"20260301":               "2026-03-01T00:00:00Z 2026-03-01T23:59:59.999Z",
		"2026-03-01Z":            "2026-03-01T00:00:00Z 2026-03-01T23:59:59.999Z",
		"2026-03-01+01:00":       "2026-02-28T23:00:00Z 2026-03-01T22:59:59.999Z",
		"2026-03-01-05:00":       "2026-03-01T05:00:00Z 2026-03-02T04:59:59.999Z",
		"2028-366":               "2028-12-31T00:00:00Z 2028-12-31T23:59:59.999Z",
		"2028-02":                "2028-02-01T00:00:00Z 2028-02-29T23:59:59.999Z",
	} {
		first, last, err := timetext.ParseSpan(text, eightOClock)
		if got := first.Format(time.RFC3339Nano) + " " + last.Format(time.RFC3339Nano); got != want || err != nil {
			t.Errorf("%q reads as %s, %v", text, got, err)
		}
	}
}

func TestFormattedTimesReadBack(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	for range 2000 {
		want := time.Unix(random.Int63n(7e9), 0).In(time.FixedZone("", (random.Intn(105)-48)*900))
		for _, form := range []string{time.RFC3339, time.RFC1123Z, time.RubyDate, "20060102T150405Z0700"} {
			if got, _, err := timetext.ParseSpan(want.Format(form), eightOClock); !got.Equal(want) || err != nil {
				t.Fatalf("%s reads as %v, %v", want.Format(form), got, err)
			}
		}
	}
}

func TestEpochs(t *testing.T) {
	for text, want := range map[string]int64{
		"2026-01-01": 1767225600000, "20260101": 1767225600000, "1288834974657": 1288834974657, "0": 0, "202603010900": 202603010900,
	} {
		if got, err := timetext.ParseEpoch(text); got.UnixMilli() != want || err != nil {
			t.Errorf("%q reads as %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"now": "not a time", "1969-12-31": "1970 to 2200", "9999999999999": "1970 to 2200", "2026-01-01T00:00:00.0005Z": "whole millisecond",
	} {
		if _, err := timetext.ParseEpoch(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range append(spellingsOfEight, otherTexts...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if first, last, err := timetext.ParseSpan(text, eightOClock); err == nil && last.Before(first) {
			t.Fatalf("%q runs from %v to %v", text, first, last)
		}
		epoch, err := timetext.ParseEpoch(text)
		if err != nil {
			return
		}
		again, err := timetext.ParseEpoch(epoch.Format(time.RFC3339Nano))
		if err != nil || !again.Equal(epoch) || layout.CheckEpoch(epoch) != nil {
			t.Fatalf("%q gives the epoch %v, which reads back as %v: %v", text, epoch, again, err)
		}
	})
}
