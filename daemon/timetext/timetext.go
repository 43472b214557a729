// Package timetext reads the times that people give to the command and to the HTTP routes.
package timetext

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/protocol/layout"
)

var errUnknownForm = errors.New("write a month (2026-03), a date (2026-03-01), " +
	"a date and time (2026-03-01T09:00:00Z, 2026-03-01 09:00+01:00, 20260301T090000Z), " +
	"a log's timestamp (Sun, 01 Mar 2026 09:00:00 GMT; Sun Mar 1 09:00:00 UTC 2026; 01/Mar/2026:09:00:00 +0100), " +
	"or Unix seconds (1772355600) or milliseconds (1772355600000)")

// ParseSpan returns the first and last millisecond of what text names, in UTC. They differ for a date or a month.
// The text is the word "now", a Unix time, or in one of the forms. A time without a zone is in UTC.
func ParseSpan(text string, now time.Time) (first, last time.Time, err error) {
	if strings.EqualFold(strings.TrimSpace(text), "now") {
		return now, now, nil
	}
	return parse(text, new(form))
}

// ParseEpoch returns the start of what text names, if a layout can start there. It does not take "now".
func ParseEpoch(text string) (time.Time, error) {
	// A fleet stores its epoch as Unix milliseconds, so those are taken as such even if they also spell a date.
	if ms, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil && ms >= 1e10 && ms < 1e13 {
		return time.UnixMilli(ms).UTC(), layout.CheckEpoch(time.UnixMilli(ms))
	}
	epoch, _, err := parse(text, new(form))
	if err != nil {
		return time.Time{}, err
	}
	return epoch, layout.CheckEpoch(epoch)
}

// parse tries the usual form before the others, and leaves there the one that fits.
func parse(text string, usual *form) (first, last time.Time, err error) {
	// Quotes and brackets come along when a time is copied from a log.
	bare := strings.ToUpper(strings.Trim(strings.TrimSpace(text), `"'[]`))
	first, isUnix := readUnix(bare)
	last = first
	switch {
	case isUnix && spellsDateAndClock(bare):
		err = fmt.Errorf("it may be a date or a Unix time; write %sT%s for the one, or @%s for the other",
			bare[:8], (bare + "00")[8:12], strconv.FormatFloat(float64(first.UnixMilli())/1000, 'f', -1, 64))
	case !isUnix:
		first, last, err = readCalendar(bare, usual)
	}
	if err != nil {
		return time.Time{}, time.Time{}, fmt.Errorf("%.80q is not a time: %w", text, err)
	}
	return first.UTC(), last.UTC(), nil
}

// readUnix tells seconds from milliseconds by the number of digits. After an @, as in date(1), any number is seconds.
func readUnix(text string) (moment time.Time, ok bool) {
	number, marked := strings.CutPrefix(text, "@")
	if strings.Trim(number, "0123456789.") != "" {
		return moment, false
	}
	switch whole, _, _ := strings.Cut(number, "."); {
	case marked || number == "0" || len(whole) == 9 || len(whole) == 10:
		_, numberErr := strconv.ParseFloat(number, 64) // or a duration such as 1m30 would pass
		since, err := time.ParseDuration(number + "s")
		return time.Unix(0, 0).Add(since), numberErr == nil && err == nil
	case len(whole) == 14 && spellsDateAndClock(whole):
		return moment, false // As milliseconds, it would lie centuries ahead.
	case len(whole) >= 11 && len(whole) <= 15:
		ms, err := strconv.ParseInt(number, 10, 64)
		return time.UnixMilli(ms), err == nil
	}
	return moment, false
}

// spellsDateAndClock reports whether digits are a date of this era with its hour, minute or second, as in 202603010900.
func spellsDateAndClock(digits string) bool {
	const form = "20060102150405"
	if len(digits) != 10 && len(digits) != 12 && len(digits) != 14 {
		return false
	}
	moment, err := time.Parse(form[:len(digits)], digits)
	return err == nil && moment.Year() >= 1970 && moment.Year() <= 2200
}
