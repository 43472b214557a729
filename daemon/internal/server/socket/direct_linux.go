package socket

import (
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// quickSuccession is the longest time between two requests of a caller that keeps the daemon awake.
const quickSuccession = 200 * time.Microsecond

// lastReader is the connection that had the latest request.
var lastReader atomic.Pointer[directConn]

// directConn reads and writes with raw system calls, which Go's scheduler is not told about. That is safe because the
// socket is non-blocking, so no call can hold up the thread. An ordinary call wakes the runtime's monitor thread after
// every idle moment, which makes a request to an idle daemon cost two thirds more. Only a lone caller whose requests come in
// quick succession gets ordinary calls, since on some machines they raise its rate by half.
type directConn struct {
	net.Conn
	raw syscall.RawConn

	lastRead time.Time
	lone     bool // whether the last two requests to the daemon were this connection's, in quick succession

	// Only one call is under way at a time. Its arguments and results are kept here, so that a call allocates nothing.
	attempt func(fd uintptr) bool
	trap    uintptr
	buffer  []byte
	n       int
	errno   syscall.Errno
}

// direct wraps conn in a directConn, which only one goroutine at a time may use.
func direct(conn net.Conn) net.Conn {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return conn
	}
	c := &directConn{Conn: conn, raw: raw}
	c.attempt = func(fd uintptr) (done bool) {
		var n uintptr
		var errno syscall.Errno
		if start := unsafe.Pointer(unsafe.SliceData(c.buffer)); c.lone {
			n, _, errno = syscall.Syscall(c.trap, fd, uintptr(start), uintptr(len(c.buffer)))
		} else {
			n, _, errno = syscall.RawSyscall(c.trap, fd, uintptr(start), uintptr(len(c.buffer)))
		}
		c.n, c.errno = int(n), errno
		return errno != syscall.EAGAIN
	}
	return c
}

func (c *directConn) call(trap uintptr, p []byte, wait func(func(uintptr) bool) error) (int, error) {
	c.trap, c.buffer = trap, p
	err := wait(c.attempt)
	c.buffer = nil
	if err == nil && c.errno != 0 {
		err = c.errno
	}
	if err != nil {
		return 0, err
	}
	return c.n, nil
}

func (c *directConn) Read(p []byte) (int, error) {
	n, err := c.call(syscall.SYS_READ, p, c.raw.Read)
	now := time.Now()
	c.lone = lastReader.Swap(c) == c && now.Sub(c.lastRead) < quickSuccession
	c.lastRead = now
	if n == 0 && err == nil && len(p) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (c *directConn) Write(p []byte) (written int, err error) {
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = c.call(syscall.SYS_WRITE, p[written:], c.raw.Write)
	}
	return written, err
}
