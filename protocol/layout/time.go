package layout

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// longestTime is more bytes than any spelling of a time has.
const longestTime = 200

var (
	errUnknownForm = errors.New("write one such as 2026-03-01, 2026-03-01T09:00:00+01:00, or Unix seconds or milliseconds")

	// clockForms each capture the hour, minute, second, fraction, and A or P of a twelve-hour clock.
	clockForms = []*regexp.Regexp{
		regexp.MustCompile(`(?i)(?:^|[ T:_])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?: ?([AP])\.?M\b\.?)?`),
		regexp.MustCompile(`(?i)\BT(\d\d)(?:(\d\d)(?:(\d\d)(?:[.,](\d+))?)?)?()`),
		regexp.MustCompile(`(?i)(?:^| )(\d\d?)()()() ?([AP])\.?M\b\.?`),
	}
	zoneAfterDate  = regexp.MustCompile(`(?i)(Z| UTC| GMT|(\+| [+-])\d\d:?\d\d|-\d\d:\d\d)$`)
	yearAfterClock = regexp.MustCompile(`(^| )\d{4}( |$)`)
	fourDigits     = regexp.MustCompile(`\d{4}`)
	unixTime       = regexp.MustCompile(`(?i)^(@?)(\d{1,19})(?:\.(\d{1,9}))? ?(s|ms|us|µs|ns)?$`)
	plainSigns     = strings.NewReplacer("−", "-", "–", "-", "‑", "-")
)

// ParseTime reads a time in any spelling that has only one meaning, and returns it in UTC. That includes ISO 8601 and
// RFC 3339, what databases, logs, mail and date(1) print, and Unix seconds or milliseconds. A time without a zone is
// in UTC, and a date or a month stands for its start. For an ambiguous text, the error says what it lacks.
func ParseTime(text string) (time.Time, error) {
	first, _, err := parseSpan(text)
	return first, err
}

// ParseSpan reads what ParseTime reads, and the word "now". It returns the first and last millisecond of what the
// text names, which differ for a date or a month.
func ParseSpan(text string, now time.Time) (first, last time.Time, err error) {
	if strings.EqualFold(tidy(text), "now") {
		return now, now, nil
	}
	return parseSpan(text)
}

func parseSpan(text string) (first, last time.Time, err error) {
	tidied := tidy(text)
	number := unixTime.FindStringSubmatch(tidied)
	switch {
	case len(tidied) > longestTime:
		err = errUnknownForm
	case number != nil:
		first, last, err = readNumber(number)
	default:
		first, last, err = readCalendar(tidied)
	}
	if err != nil {
		return time.Time{}, time.Time{}, fmt.Errorf("%.80q is not a time: %w", text, err)
	}
	return first.UTC(), last.UTC(), nil
}

// tidy removes the quotes, odd spaces and typographic dashes that come with pasted text.
func tidy(text string) string {
	text = strings.Trim(strings.Join(strings.Fields(plainSigns.Replace(text)), " "), " \"'`“”‘’\uFEFF\u200B\u200E")
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return text[1 : len(text)-1]
	}
	return text
}

// readNumber reads a match of unixTime. Without a unit, the number of digits tells a date from seconds and milliseconds.
func readNumber(match []string) (first, last time.Time, err error) {
	digits, fraction, unit := match[2], match[3], strings.ToLower(match[4])
	if unit == "" && (match[1] == "@" || digits == "0") {
		unit = "s"
	}
	if unit == "" {
		switch size, isDate := len(digits), fraction == "" && looksLikeDate(digits); {
		case size == 4:
			return first, last, errors.New("it lacks a month and a day; write them as in 2026-03-01")
		case size == 8 && fraction == "":
			return readCalendar(digits)
		case size == 14 && isDate:
			return readCalendar(digits[:8] + "T" + digits[8:])
		case isDate:
			return first, last, fmt.Errorf("it may be a date or a Unix time; write %sT%s, or add the unit s or ms", digits[:8], digits[8:])
		case size == 9 || size == 10:
			unit = "s"
		case size >= 11 && size <= 15:
			unit = "ms"
		default:
			return first, last, errors.New("it lacks a unit; if it is a Unix time, add s, ms, us or ns")
		}
	}
	perSecond := map[string]int64{"s": 1, "ms": 1e3, "us": 1e6, "µs": 1e6, "ns": 1e9}[unit]
	count, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || perSecond == 0 || count/perSecond >= 1e12 {
		return first, last, errors.New("it lies too far in the future; check its unit")
	}
	first = time.Unix(count/perSecond, (count%perSecond*1e9+int64(nanoseconds(fraction)))/perSecond)
	return first, first, nil
}

// looksLikeDate reports whether digits are a date of this era with its hour, minute or second, as in 202603010900.
func looksLikeDate(digits string) bool {
	const form = "20060102150405"
	if len(digits) != 10 && len(digits) != 12 && len(digits) != 14 {
		return false
	}
	moment, err := time.Parse(form[:len(digits)], digits)
	return err == nil && moment.Year() >= 1970 && moment.Year() <= 2200
}

// readCalendar reads a date with an optional clock and zone.
func readCalendar(text string) (first, last time.Time, err error) {
	dateText, clock, zone := cutAtClock(text)
	date, wholeMonth, err := readDate(dateText)
	if err != nil {
		return first, last, err
	}
	if clock == nil {
		end := date.AddDate(0, 0, 1)
		if wholeMonth {
			end = date.AddDate(0, 1, 0)
		}
		offset, err := offsetOf(zone, date)
		return date.Add(-offset), end.Add(-offset - time.Millisecond), err
	}
	if wholeMonth {
		return first, last, errors.New("it lacks the day of the month")
	}
	sinceMidnight, err := readClock(clock)
	if err != nil {
		return first, last, err
	}
	wall := date.Add(sinceMidnight)
	offset, err := offsetOf(zone, wall)
	return wall.Add(-offset), wall.Add(-offset), err
}

// cutAtClock splits a time into its date, the captures of its clock if it has one, and its zone.
func cutAtClock(text string) (date string, clock []string, zone string) {
	for _, form := range clockForms {
		place := form.FindStringIndex(text)
		if place == nil {
			continue
		}
		date, zone = text[:place[0]], text[place[1]:]
		// date(1) and Git print the year after the clock.
		if year := yearAfterClock.FindString(zone); year != "" && !fourDigits.MatchString(date) {
			date, zone = date+" "+year, strings.Replace(zone, year, " ", 1)
		}
		return date, form.FindStringSubmatch(text)[1:], strings.TrimSpace(zone)
	}
	zone = zoneAfterDate.FindString(text)
	return strings.TrimSuffix(text, zone), nil, strings.TrimSpace(zone)
}

// readClock returns the time since midnight for the captures of one of clockForms.
func readClock(clock []string) (time.Duration, error) {
	hour, minute, second, half := numberOf(clock[0]), numberOf(clock[1]), numberOf(clock[2]), strings.ToUpper(clock[4])
	if half != "" {
		if hour < 1 || hour > 12 {
			return 0, errors.New("with AM or PM, the hour is 1 to 12")
		}
		hour %= 12
		if half == "P" {
			hour += 12
		}
	}
	sinceMidnight := time.Duration((hour*60+minute)*60+second)*time.Second + nanoseconds(clock[3])
	if minute > 59 || second > 59 || sinceMidnight > 24*time.Hour {
		return 0, errors.New("no day has such a time; the clock runs from 00:00:00 to 24:00:00")
	}
	return sinceMidnight, nil
}

// nanoseconds reads the digits after the decimal point of a number of seconds.
func nanoseconds(fraction string) time.Duration {
	return time.Duration(numberOf((fraction + "000000000")[:9]))
}

// numberOf returns the value of digits that a pattern has matched, and 0 for none.
func numberOf(digits string) int {
	number, _ := strconv.Atoi(digits)
	return number
}
