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
