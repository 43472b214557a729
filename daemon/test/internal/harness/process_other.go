//go:build !linux

package harness

import "syscall"

// dieWithParent does nothing on this system, so only the cleanup of a test ends its children.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
