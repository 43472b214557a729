package top

import (
	"errors"
	"time"
)

// lookUpProcess finds nothing, since no daemon runs on Windows whose callers could be processes of this system.
func lookUpProcess(int) (name string, started time.Time, err error) {
	return "", started, errors.ErrUnsupported
}
