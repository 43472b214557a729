package resume

import (
	"errors"
	"os"
)

// inMemory is always false, since macOS has no folder that is sure to be in memory.
func inMemory(string) bool { return false }

func identify(*os.File) (string, error) { return "", errors.ErrUnsupported }
