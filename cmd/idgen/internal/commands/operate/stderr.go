package operate

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// stderrLimit is how long serve waits for standard error to take a line.
const stderrLimit = 500 * time.Millisecond

// impatientStderr takes the few lines that serve prints before and after the daemon, which has a log of its own.
// A pipe that nobody reads must not keep the daemon from starting, or the process from ending.
type impatientStderr struct{}

func newImpatientStderr() impatientStderr {
	// Asking for SIGPIPE turns a write to a pipe without a reader into an error. It would otherwise end the process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return impatientStderr{}
}

func (impatientStderr) Write(line []byte) (int, error) {
	written := make(chan error, 1)
	go func(line []byte) {
		_, err := os.Stderr.Write(line)
		written <- err
	}(slices.Clone(line))
	select {
	case err := <-written:
		return len(line), err
	case <-time.After(stderrLimit):
		return len(line), os.ErrDeadlineExceeded
	}
}
