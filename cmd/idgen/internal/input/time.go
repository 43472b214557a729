package input

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Typical values, for ParseDuration, of the settings that have no default to serve as one.
const (
	TypicalTick        = 10 * time.Millisecond
	TypicalReservation = 6 * time.Hour
	TypicalTTL         = 2 * day
	TypicalQuarantine  = day
)

// unitWord is a unit that is spelled out, as in 90 seconds or 5min.
var unitWord = regexp.MustCompile(`(?:(m)illi(s)econd|(m)(s)ec|(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?`)

// misreadable holds the spellings that could mean something else to the one who wrote them.
var misreadable = []struct {
	spelling *regexp.Regexp
	why      string
}{
	{regexp.MustCompile(`^[^hH]*\d[\s\pZ]*M([^\pL]|$)`), "M may be months or minutes; write days, as in 180d, or minutes, as in 6m"},
	{regexp.MustCompile(`(?i)\d[\s\pZ]*(w|mo|y)`), "there is no unit for weeks, months or years; write days, as in 180d"},
	{regexp.MustCompile(`(^|\D)[1-9]\d{0,2}\.\d\d0(\D|$)`), "the point may mark thousands or a fraction; leave out the point, or the fraction's last zeros"},
	{regexp.MustCompile(`[\d.][\s\pZ]+[\d.]`), "a space stands between two numbers; give each its unit, as in 1h30m"},
}

// ParseDuration reads a duration as Go writes it, or with days first, as in 30d and 1d12h. It is never negative.
// If the unit is missing, the error suggests one from the typical value.
func ParseDuration(text string, typical time.Duration) (time.Duration, error) {
	for _, m := range misreadable {
		if m.spelling.MatchString(text) {
			return 0, fmt.Errorf("%.80q is not a duration: %s", text, m.why)
		}
	}
	compact := unitWord.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(text), "")), "$1$2$3$4$5$6$7$8")
	if number, err := strconv.ParseFloat(compact, 64); err == nil && number > 0 && strings.Trim(compact, "0123456789.") == "" {
		likely := likelyUnit(number, typical)
		return 0, fmt.Errorf("%.80s has no unit: write %.80[1]s%s for %s; the units are ms, s, m, h and d", compact, likely.symbol, likely.name)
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

type unit struct {
	symbol, name string
	length       time.Duration
}

// likelyUnit returns the unit that brings a number closest to the typical value. People count in milliseconds, in
// seconds, or in the unit in which they would say the typical value.
func likelyUnit(number float64, typical time.Duration) unit {
	candidates := []unit{{"ms", "milliseconds", time.Millisecond}, {"s", "seconds", time.Second}}
	for _, large := range []unit{{"d", "days", day}, {"h", "hours", time.Hour}, {"m", "minutes", time.Minute}} {
		if typical >= 2*large.length {
			candidates = append(candidates, large)
			break
		}
	}
	distance := func(u unit) float64 { return math.Abs(math.Log(number * float64(u.length) / float64(typical))) }
	return slices.MinFunc(candidates, func(a, b unit) int { return cmp.Compare(distance(a), distance(b)) })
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
