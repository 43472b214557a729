package input

import (
	"fmt"
	"regexp"
	"strings"
)

var (
	// A point is no separator here, since programs write the number one as 1.000.
	groupedDigits = regexp.MustCompile(`^[1-9]\d{0,2}([,'’\pZ]\d{3})+$`)
	separator     = regexp.MustCompile(`[_,'’\pZ]`)
)

// Digits returns a whole number without the separators that group its digits, as in 16_384 and 16,384.
// It leaves other text for the caller's parser to refuse.
func Digits(text string) string {
	text = strings.TrimSpace(text)
	if groupedDigits.MatchString(text) {
		return separator.ReplaceAllString(text, "")
	}
	return strings.ReplaceAll(text, "_", "")
}

// ParseBool reads a switch in any case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.80q is not a switch: write true or false", text)
}
