package operate

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/coreos/go-systemd/v22/journal"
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

// withPriority returns a writer to standard error whose lines have a priority, if journald is what reads them.
func withPriority(stderr io.Writer, priority journal.Priority) io.Writer {
	if toJournal, _ := journal.StderrIsJournalStream(); toJournal {
		return journalWriter{stderr, priority}
	}
	return stderr
}

// journalWriter takes whole lines, and starts each with its priority, as in <4>, which journald reads and removes.
type journalWriter struct {
	out      io.Writer
	priority journal.Priority
}

func (w journalWriter) Write(text []byte) (int, error) {
	var marked []byte
	for line := range bytes.Lines(text) {
		marked = fmt.Appendf(marked, "<%d>%s", w.priority, line)
	}
	_, err := w.out.Write(marked)
	return len(text), err
}
