package layout

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	basicDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)$`)
	weekDate  = regexp.MustCompile(`(?i)^(\d{4})-?W(\d\d)-?([1-7])$`)
	dayOfYear = regexp.MustCompile(`^\d{4}-\d{3}$`)
	ordinal   = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
)

// readDate returns the start of a day in UTC, or of a month if the text names no day.
func readDate(text string) (date time.Time, wholeMonth bool, err error) {
	if weekDate.MatchString(text) || dayOfYear.MatchString(text) {
		date, err = readDateWithoutMonth(text)
		return date, false, err
	}
	numbers, month, err := splitDate(text)
	if err != nil {
		return date, false, err
	}
	yearAt := slices.IndexFunc(numbers, func(digits string) bool { return len(digits) == 4 })
	switch {
	case len(numbers) == 0 && month == 0:
		return date, false, errors.New("it lacks a date; write one as in 2026-03-01T09:00:00Z")
	case yearAt < 0:
		return date, false, errors.New("it lacks a year of four digits; write the date as in 2026-03-01")
	}
	year, day := numberOf(numbers[yearAt]), 1
	rest := slices.Delete(numbers, yearAt, yearAt+1)
	switch {
	case len(rest) == 0 && month == 0:
		return date, false, errors.New("it lacks a month and a day; write them as in 2026-03-01")
	case len(rest) == 0:
		wholeMonth = true
	case len(rest) == 1 && month == 0:
		month, wholeMonth = numberOf(rest[0]), true
	case len(rest) == 1:
		day = numberOf(rest[0])
	case len(rest) == 2 && month == 0 && yearAt == 0:
		month, day = numberOf(rest[0]), numberOf(rest[1])
	case len(rest) == 2 && month == 0 && yearAt == 2:
		// Countries differ on which of the two comes first, so only a day above 12 settles it.
		a, b := numberOf(rest[0]), numberOf(rest[1])
		month, day = min(a, b), max(a, b)
		if month > 0 && day <= 12 && a != b {
			return date, false, fmt.Errorf("it does not say which is the day and which the month; write %d-%02d-%02d or %[1]d-%02[3]d-%02[2]d", year, a, b)
		}
	default:
		return date, false, errUnknownForm
	}
	date = time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if int(date.Month()) != month || date.Day() != day {
		return date, false, fmt.Errorf("the calendar has no day %d in month %d of %d", day, month, year)
	}
	return date, wholeMonth, nil
}

// readDateWithoutMonth reads the week dates and ordinal dates of ISO 8601, as in 2026-W09-7 and 2026-060.
func readDateWithoutMonth(text string) (time.Time, error) {
	errNoSuchDay := errors.New("that year has no such day")
	match := weekDate.FindStringSubmatch(text)
	if match == nil {
		date, err := time.Parse("2006-002", text)
		if err != nil {
			return date, errNoSuchDay
		}
		return date, nil
	}
	// Weeks begin on Monday, and the first is the one with the fourth of January.
	fourth := time.Date(numberOf(match[1]), time.January, 4, 0, 0, 0, 0, time.UTC)
	week, weekday := numberOf(match[2]), numberOf(match[3])
	date := fourth.AddDate(0, 0, 7*(week-1)+weekday-1-(int(fourth.Weekday())+6)%7)
	if _, actual := date.ISOWeek(); actual != week {
		return date, errNoSuchDay
	}
	return date, nil
}

// splitDate returns the numbers of a date in order, and its month if that is written in English. It drops a weekday.
func splitDate(text string) (numbers []string, month int, err error) {
	text = ordinal.ReplaceAllString(basicDate.ReplaceAllString(strings.ToLower(text), "$1-$2-$3"), "$1")
	if strings.HasPrefix(text, "-") {
		return nil, 0, errUnknownForm
	}
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,./-", r) }) {
		switch named := monthNamed(word); {
		case strings.Trim(word, "0123456789") == "" && (len(word) <= 2 || len(word) == 4):
			numbers = append(numbers, word)
		case named != 0 && month == 0:
			month = named
		case !isWeekday(word) && word != "at" && word != "of":
			return nil, 0, errUnknownForm
		}
	}
	return numbers, month, nil
}

func monthNamed(word string) int {
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return int(month)
		}
	}
	return 0
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if abbreviates(word, day.String()) {
			return true
		}
	}
	return false
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}
