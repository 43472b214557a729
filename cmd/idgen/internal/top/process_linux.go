package top

import (
	"time"

	"github.com/prometheus/procfs"
)

// lookUpProcess returns a start that may be up to a second early, since the time of the boot comes in whole seconds.
func lookUpProcess(pid int) (name string, started time.Time, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return "", started, err
	}
	stat, err := process.Stat()
	if err != nil {
		return "", started, err
	}
	seconds, err := stat.StartTime()
	return stat.Comm, time.UnixMilli(int64(seconds * 1000)), err
}
