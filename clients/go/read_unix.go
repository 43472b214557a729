//go:build unix

package idgen

import (
	"errors"
	"net"
	"syscall"
)

// readWithoutWaiting reads what has arrived on stream, or returns errNothingYet.
func readWithoutWaiting(stream net.Conn, buffer []byte) (size int, err error) {
	raw, err := stream.(*net.UnixConn).SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(fd uintptr) { size, err = syscall.Read(int(fd), buffer) })
	if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) {
		return 0, errNothingYet
	}
	return max(size, 0), errors.Join(closed, err)
}
