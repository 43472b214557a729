package layout

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	// numericZone is an offset. Go, JavaScript and Java print the zone's name after it, which adds nothing.
	numericZone = regexp.MustCompile(`(?i)^(?:UTC|GMT)? ?([+-])(\d\d?)(?::?(\d\d))?(?: [A-Z]{3,5}| [+-]\d+| ?\(.*\)|\[.*\])?(?: m=[+-][\d.]+)?$`)
	signless    = regexp.MustCompile(`^\d\d(:?\d\d)?$`)
	zoneName    = regexp.MustCompile(`^[A-Za-z]+(/[\w+-]+)+$`)
	letters     = regexp.MustCompile(`^[A-Za-z]{2,5}$`)
)

// hoursEast holds the common abbreviations that name one offset. Others, such as CST, IST and PST, name several.
var hoursEast = map[string]time.Duration{
	"": 0, "Z": 0, "Z[UTC]": 0, "UT": 0, "UTC": 0, "GMT": 0,
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3,
	"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7,
	"HKT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}

// offsetOf returns how far a zone is ahead of UTC when its clocks show wall.
func offsetOf(zone string, wall time.Time) (time.Duration, error) {
	if hours, known := hoursEast[strings.ToUpper(zone)]; known {
		return hours * time.Hour, nil
	}
	switch match, name := numericZone.FindStringSubmatch(zone), strings.Trim(zone, "[]"); {
	case match != nil:
		hours, minutes := numberOf(match[2]), numberOf(match[3])
		if hours > 24 || minutes > 59 {
			return 0, errors.New("no zone has such an offset; write one such as +01:00")
		}
		offset := time.Duration(hours*60+minutes) * time.Minute
		if match[1] == "-" {
			offset = -offset
		}
		return offset, nil
	case zoneName.MatchString(name):
		return offsetAtPlace(name, wall)
	case signless.MatchString(zone):
		return 0, fmt.Errorf("the offset %s lacks its sign; write + or -, and in a URL %%2B for +", zone)
	case letters.MatchString(zone):
		return 0, fmt.Errorf("it lacks an offset, since %s does not name just one zone; write one such as +01:00, or Z for UTC", zone)
	}
	return 0, errUnknownForm
}

// offsetAtPlace looks up a zone such as Europe/Paris. It refuses a time that a change of the clocks skips or repeats.
func offsetAtPlace(name string, wall time.Time) (time.Duration, error) {
	place, err := time.LoadLocation(name)
	if err != nil {
		return 0, fmt.Errorf("this host does not know the zone %s; write an offset such as +01:00", name)
	}
	offsetAt := func(moment time.Time) time.Duration {
		_, seconds := moment.In(place).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.AddDate(0, 0, -1)), offsetAt(wall.AddDate(0, 0, 1))
	beforeFits, afterFits := offsetAt(wall.Add(-before)) == before, offsetAt(wall.Add(-after)) == after
	switch {
	case beforeFits && (!afterFits || before == after):
		return before, nil
	case afterFits && !beforeFits:
		return after, nil
	}
	return 0, fmt.Errorf("it lacks an offset, since the clocks of %s skip or repeat that time; write one such as +01:00", name)
}
