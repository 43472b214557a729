package faults

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

const droppedLines = "idgen_log_lines_dropped_total"

// onFullPipe prepares a daemon whose standard output and error are a pipe that is full. It returns the reading end.
func onFullPipe(t *testing.T, flags ...string) (*harness.Daemon, *os.File) {
	d := harness.NewDaemon(t, flags...)
	path := filepath.Join(d.Dir, "pipe")
	check(t, syscall.Mkfifo(path, 0o600))
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	check(t, err)
	for err == nil {
		_, err = syscall.Write(fd, []byte("\n"))
	}
	pipe := os.NewFile(uintptr(fd), path)
	t.Cleanup(func() { _ = pipe.Close() })
	d.Wrapper = []string{"sh", "-c", `exec "$@" >"$0" 2>&1`, path}
	d.Env = []string{"IDGEN_UNHEARD_OF=1"} // which draws a warning before the daemon starts
	return d, pipe
}

// logUntilDropped has a daemon log reloads until it drops a line.
func logUntilDropped(t *testing.T, d *harness.Daemon) {
	t.Helper()
	harness.Eventually(t, "a dropped line", func() error {
		for range 200 {
			d.Signal(syscall.SIGHUP)
			time.Sleep(200 * time.Microsecond) // signals that come together count as one
		}
		if d.Metric(droppedLines) == 0 {
			return errors.New("none yet")
		}
		return nil
	})
}

func TestUnreadLogStopsNothing(t *testing.T) {
	t.Parallel()
	fleet := harness.SharedConsul(t).NewFleet()
	d, _ := onFullPipe(t, fleet.Flags("--lease-ttl", "3s")...)
	key := numberKey(t, d.Start())
	createCounters(d)
	logUntilDropped(t, d)
	waitRenewed(t, fleet, key)
	newValues(t).drawAll(d)
	d.Stop()
	if fleet.Record(key).Session != "" {
		t.Error("the stop did not give the number back")
	}

	// A daemon that must give up does so, though it cannot say why.
	d.Flags = append(d.Flags, "--layout", "snowflake", "--log-format", "text")
	if code := d.Start().Wait(); code != 2 {
		t.Errorf("with another layout than its fleet's, the daemon exited with %d", code)
	}
}

func TestDroppedLogLinesAreReportedOnceThePipeDrains(t *testing.T) {
	t.Parallel()
	d, pipe := onFullPipe(t)
	logUntilDropped(t, d.Start().WaitReady())
	check(t, pipe.SetReadDeadline(time.Now().Add(harness.Patience)))
	lines := bufio.NewScanner(pipe)
	for lines.Scan() {
		if lacks(lines.Text(), "log lines were dropped") == nil {
			check(t, lacks(lines.Text(), fmt.Sprintf(`"dropped":%.0f}`, d.Metric(droppedLines))))
			return
		}
	}
	t.Fatalf("no line reports the loss: %v", lines.Err())
}

func TestLogWhoseReaderHasGoneStopsNothing(t *testing.T) {
	t.Parallel()
	d, pipe := onFullPipe(t)
	d.Start().WaitReady()
	check(t, pipe.Close())
	logUntilDropped(t, d)
	createCounters(d)
	newValues(t).drawAll(d)
	d.Stop()
}
