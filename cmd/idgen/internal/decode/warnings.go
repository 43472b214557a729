package decode

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/protocol/layout"
)

const (
	// spreadsheetDigits is how many significant digits of a number a spreadsheet keeps.
	spreadsheetDigits = 15
	// clockError is more than a working host's clock is wrong by, even with a wrong time zone.
	clockError = 24 * time.Hour
)

// Rounding notices IDs that a spreadsheet has rounded. One true ID in a thousand ends in three zeros too, so it
// judges all the IDs together. The zero value is ready for use.
type Rounding struct {
	long, rounded int
	example       string
}

// Add counts a value.
func (r *Rounding) Add(v Value) {
	if v.Kind != "" || len(v.ID) < spreadsheetDigits+3 {
		return
	}
	r.long++
	if strings.Trim(v.ID[spreadsheetDigits:], "0") == "" {
		r.rounded++
		r.example = v.ID
	}
}

// Warning returns a remark if more of the IDs look rounded than chance explains, or else "".
func (r *Rounding) Warning() string {
	most, many := 2*r.rounded > r.long, r.rounded >= 3 && 20*r.rounded > r.long
	if !most && !many {
		return ""
	}
	warning := r.example + " has only zeros after 15 digits"
	if r.rounded > 1 {
		warning += fmt.Sprintf(", as have %d of the %d IDs", r.rounded, r.long)
	}
	return warning + "; if it came through a spreadsheet, it has been rounded and only its time is right"
}

// FutureWarning returns a remark if the value is an ID of a layout and has not been issued yet by now, or else "".
func FutureWarning(v Value, now time.Time) string {
	if v.Kind != "" || v.Time.Before(now.Add(clockError)) {
		return ""
	}
	warning := fmt.Sprintf("the time of %s, %s, is in the future, so the layout or epoch is probably wrong; give its generator's --layout and --epoch",
		v.ID, v.Time.Format(time.DateOnly))
	id, _ := strconv.ParseUint(v.ID, 10, 64) // Word has written it.
	var guesses []string
	for _, name := range layout.Presets() {
		l, _ := layout.Parse(name)
		if decoded, err := l.Decode(id); err == nil && !l.Issuable() && decoded.Time.Before(now) {
			guesses = append(guesses, fmt.Sprintf("%s under --layout %s", decoded.Time.Format(time.DateOnly), name))
		}
	}
	if len(guesses) > 0 {
		warning += ". It is " + strings.Join(guesses, ", and ")
	}
	return warning
}
