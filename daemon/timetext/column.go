package timetext

import "time"

// Column reads many times that are mostly in one form. It tries the form of the last one first, which is many times faster.
type Column struct{ usual form }

// Parse returns the start of what text names, as ParseSpan does. It does not take "now".
func (c *Column) Parse(text string) (time.Time, error) {
	first, _, err := parse(text, &c.usual)
	return first, err
}
