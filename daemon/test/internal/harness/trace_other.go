//go:build !(linux && amd64)

package harness

import (
	"errors"
	"os/exec"
	"runtime"
	"syscall"
)

func startTraced(*exec.Cmd) error {
	return errors.New("not possible on " + runtime.GOOS + "/" + runtime.GOARCH)
}

func (*Clock) serve(cmd *exec.Cmd) syscall.WaitStatus { return waitUntraced(cmd) }
