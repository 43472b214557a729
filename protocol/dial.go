package protocol

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// ExplainDial returns the cause of a failure to connect to the daemon's socket, followed by a remedy.
// The caller adds the socket's path.
func ExplainDial(err error) error {
	advice := "check the path, which " + SocketVariable + " can set"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		advice = "start `idgen serve`, or set " + SocketVariable + " to its socket"
	case errors.Is(err, syscall.ECONNREFUSED):
		advice = "nothing listens there, so start `idgen serve`"
	case errors.Is(err, fs.ErrPermission):
		advice = "this user needs access, so check the daemon's --socket-mode and --socket-group"
	case errors.Is(err, syscall.EAGAIN):
		advice = "the daemon accepts no connections, so check whether it is stopped or overloaded"
	}
	var errno syscall.Errno
	if errors.As(err, &errno) {
		err = errno // its wrappers only repeat the path
	}
	return fmt.Errorf("%w; %s", err, advice)
}
