package state

import (
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/internal/schedule"
)

// notifyOfChanges signals when path may have come to name another file, until stop is called.
// Writes to the folders on the way signal nothing. Where inotify is refused, it leaves it to the poll.
func notifyOfChanges(path string) (changes <-chan struct{}, stop func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, func() {}
	}
	const gone = unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_DONT_FOLLOW | unix.IN_MASK_ADD
	for _, step := range stepsTo(path) {
		_, _ = unix.InotifyAddWatch(fd, step, gone)
	}
	// The removal of a file that is still open shows only as a change in its count of links.
	_, _ = unix.InotifyAddWatch(fd, path, gone|unix.IN_ATTRIB)

	events := os.NewFile(uintptr(fd), "inotify")
	signal := schedule.NewSignal()
	var reading sync.WaitGroup
	reading.Go(func() { signalReads(events, signal) })
	return signal, func() {
		_ = events.Close()
		reading.Wait()
	}
}

// stepsTo lists path and all that lies above it, both as it is written and with its symbolic links resolved.
func stepsTo(path string) (steps []string) {
	written, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(written)
	for _, step := range []string{written, resolved} {
		for ; filepath.IsAbs(step) && step != "/"; step = filepath.Dir(step) {
			steps = append(steps, step)
		}
	}
	return steps
}

func signalReads(events *os.File, signal schedule.Signal) {
	buffer := make([]byte, 4096)
	for {
		if _, err := events.Read(buffer); err != nil {
			return
		}
		signal.Raise()
	}
}
