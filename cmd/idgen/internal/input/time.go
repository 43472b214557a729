package input

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// ParseDuration reads a duration as Go writes it, or with days first, as in 30d and 1d12h. It is never negative.
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	if number, err := strconv.ParseUint(compact, 10, 64); err == nil && number > 0 {
		return 0, fmt.Errorf("%d has no unit: write %[1]ds for seconds, or use ms, m, h or d", number)
	}
	days, rest, hasDays := strings.Cut(compact, "d")
	if !hasDays {
		days, rest = "0", compact
	} else if rest == "" {
		rest = "0s"
	}
	// Days are read as hours and then multiplied, so that fractions work.
	hours, daysErr := time.ParseDuration(days + "h")
	remainder, err := time.ParseDuration(rest)
	if err != nil || daysErr != nil || strings.Trim(days, "0123456789.") != "" || remainder < 0 ||
		hours > (1<<63-1-remainder)/24 {
		return 0, fmt.Errorf("%.80q is not a duration: write one such as 10ms, 60s, 1h30m or 30d, up to 292 years", text)
	}
	return 24*hours + remainder, nil
}

// FormatDuration writes a duration as briefly as ParseDuration reads it.
func FormatDuration(duration time.Duration) string {
	days := ""
	if duration >= day {
		days = fmt.Sprintf("%dd", duration/day)
		if duration %= day; duration == 0 {
			return days
		}
	}
	text := duration.String()
	if duration >= time.Minute && duration%time.Minute == 0 {
		text = strings.TrimSuffix(text, "0s")
		if duration%time.Hour == 0 {
			text = strings.TrimSuffix(text, "0m")
		}
	}
	return days + text
}

// ParseSpan reads a time, and returns its first and last millisecond: they differ for a date, which is a whole day.
// A time without a zone is in UTC.
func ParseSpan(text string, now time.Time) (first, last time.Time, err error) {
	upper := strings.ToUpper(strings.TrimSpace(text))
	if upper == "NOW" {
		return now, now, nil
	}
	if date, err := time.Parse(time.DateOnly, upper); err == nil {
		return date, date.Add(day - time.Millisecond), nil
	}
	// A shorter number was meant as seconds, a year or a date without dashes.
	if ms, err := strconv.ParseInt(upper, 10, 64); err == nil && ms >= 1e11 && ms < 1e15 {
		return time.UnixMilli(ms).UTC(), time.UnixMilli(ms).UTC(), nil
	}
	for _, clock := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "Z07", ""} {
			if moment, err := time.Parse(time.DateOnly+"T"+clock+zone, strings.Replace(upper, " ", "T", 1)); err == nil {
				return moment, moment, nil
			}
		}
	}
	return first, last, fmt.Errorf("%.80q is not a time: write 2026-03-01, 2026-03-01T12:00:00Z, Unix milliseconds or now", text)
}
