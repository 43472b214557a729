package timetext

import (
	"slices"
	"strings"
	"time"
)

// A form is a layout for time.Parse, and the length of what it names. That is zero for a moment.
type form struct {
	layout       string
	months, days int
}

// forms returns all that are read. None has the day and the month as numbers before the year, since countries differ on
// their order, and none has a zone's name, since time.Parse takes one that it does not know for UTC.
func forms() []form {
	all := []form{
		{layout: "2006-01", months: 1},
		{layout: "2006-01-02", days: 1},
		{layout: "2006-01-02Z07:00", days: 1},
		{layout: "2006-01-02 -0700", days: 1},
		{layout: "2006/01/02", days: 1},
		{layout: "20060102", days: 1},
		{layout: "2006-002", days: 1},
		{layout: "2006-01-02T15"},
		{layout: "2006-01-02T15Z07:00"},
		{layout: "20060102150405"},
		{layout: "Mon Jan 2 15:04:05 -0700 2006"},   // date(1)
		{layout: "Mon Jan 2 3:04:05 PM -0700 2006"}, // date(1) in the United States
	}
	// time.Parse allows a fraction after the seconds.
	for _, clock := range []string{
		"2006-01-02T15:04:05", "2006-01-02T15:04", "20060102T150405", "20060102T1504", "2006-002T15:04:05", // ISO 8601
		"2006-01-02 15:04:05", "2006-01-02 15:04", // databases
		"2006/01/02 15:04:05",      // Go's and nginx's logs
		"02/Jan/2006:15:04:05",     // access logs
		"02-Jan-2006 15:04:05",     // Tomcat
		"2 Jan 2006 15:04:05",      // Redis
		"Mon, 2 Jan 2006 15:04:05", // HTTP and mail
		"Mon Jan 2 15:04:05 2006",  // Git, and Apache's error log
	} {
		for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " Z07"} {
			all = append(all, form{layout: clock + zone})
		}
	}
	return all
}

// offsets holds the common names of zones that stand for one offset. Others, such as CST, IST and PST, stand for several.
var offsets = map[string]string{
	"UTC": "+0000", "GMT": "+0000", "WET": "+0000", "WEST": "+0100", "CET": "+0100", "CEST": "+0200", "EET": "+0200", "EEST": "+0300",
	"EST": "-0500", "EDT": "-0400", "MST": "-0700", "MDT": "-0600", "PDT": "-0700",
	"HKT": "+0800", "JST": "+0900", "KST": "+0900", "AEST": "+1000", "AEDT": "+1100", "NZST": "+1200", "NZDT": "+1300",
}

// readCalendar reads a text in upper case by the usual form or else the first that fits, which then becomes the usual one.
func readCalendar(text string, usual *form) (first, last time.Time, err error) {
	text = withoutZoneNames(text)
	fits := func(f form) bool {
		first, err = time.ParseInLocation(f.layout, text, time.UTC)
		*usual = f
		return err == nil && f.layout != ""
	}
	switch {
	case !fits(*usual) && !slices.ContainsFunc(forms(), fits):
		return time.Time{}, time.Time{}, errUnknownForm
	case usual.months == 0 && usual.days == 0:
		return first, first, nil
	}
	return first, first.AddDate(0, usual.months, usual.days).Add(-time.Millisecond), nil
}

// withoutZoneNames replaces the name of a zone with its offset. It drops a name that follows an offset, as Go prints it.
func withoutZoneNames(text string) string {
	words := strings.Fields(text)
	if n := len(words); n > 2 && len(words[n-1]) >= 3 && strings.Trim(words[n-1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
		if _, err := time.Parse("-0700", words[n-2]); err == nil {
			words = words[:n-1]
		}
	}
	for i, word := range words {
		if offset, known := offsets[word]; known {
			words[i] = offset
		}
	}
	return strings.Join(words, " ")
}
