package protocol

import (
	"os"
	"strings"
	"time"
)

const longestTimeout = 24 * time.Hour // that the environment may set

// TimeoutFromEnvironment returns the time in [TimeoutVariable], or fallback if that is unset or empty.
func TimeoutFromEnvironment(fallback time.Duration) (time.Duration, error) {
	text := os.Getenv(TimeoutVariable)
	if text == "" {
		return fallback, nil
	}
	// Go reads more forms than the other clients do, and one value must mean the same to all.
	number, hasUnit := strings.CutSuffix(text, "s")
	whole, fraction, hasPoint := strings.Cut(strings.TrimSuffix(number, "m"), ".")
	shared := hasUnit && isDigits(whole) && (!hasPoint || isDigits(fraction))
	timeout, err := time.ParseDuration(text)
	if !shared || err != nil || timeout < time.Millisecond || timeout > longestTimeout {
		return 0, Errorf(BadRequest, "%s is %.40q; set it to a time from 1ms to 86400s, such as 250ms or 1.5s", TimeoutVariable, text)
	}
	return timeout, nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
