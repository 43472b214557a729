package timetext

import (
	"strings"
	"time"
)

// Column reads many times that are mostly in one form. It tries the form of the last one first, which is many times faster.
type Column struct{ usual form }

// Parse returns the start of what text names, as ParseSpan does. It does not take "now".
func (c *Column) Parse(text string) (time.Time, error) {
	// With a colon, the text cannot be a Unix time.
	if strings.Contains(c.usual.layout, ":") {
		if moment, err := time.ParseInLocation(c.usual.layout, text, time.UTC); err == nil {
			return moment.UTC(), nil
		}
	}
	first, _, err := parse(text, &c.usual)
	return first, err
}
