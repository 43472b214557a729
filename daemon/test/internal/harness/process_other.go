//go:build !linux

package harness

import "syscall"

// dieWithParent has no means here, so only a test's cleanup ends its children.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{} }
