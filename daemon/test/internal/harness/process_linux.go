package harness

import "syscall"

// dieWithParent leaves no child behind a test process that times out or is killed.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
