package top

import (
	"time"

	"golang.org/x/sys/unix"
)

func lookUpProcess(pid int) (name string, started time.Time, err error) {
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", started, err
	}
	return unix.ByteSliceToString(process.Proc.P_comm[:]), time.Unix(process.Proc.P_starttime.Sec, 0), nil
}
