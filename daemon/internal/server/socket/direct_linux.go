package socket

import (
	"io"
	"net"
	"syscall"
	"unsafe"
)

// directConn reads and writes without telling Go's scheduler. The socket is non-blocking, so nothing can
// hold up the thread, and an announced system call wakes the runtime's monitor after every idle moment.
type directConn struct {
	net.Conn
	raw syscall.RawConn

	// One call at a time is under way. Its state is here so that it allocates nothing.
	attempt func(fd uintptr) bool
	trap    uintptr
	buffer  []byte
	n       int
	errno   syscall.Errno
}

// direct returns a faster conn for one goroutine.
func direct(conn net.Conn) net.Conn {
	raw, err := conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return conn
	}
	c := &directConn{Conn: conn, raw: raw}
	c.attempt = func(fd uintptr) (done bool) {
		n, _, errno := syscall.RawSyscall(c.trap, fd, uintptr(unsafe.Pointer(unsafe.SliceData(c.buffer))), uintptr(len(c.buffer)))
		c.n, c.errno = int(n), errno
		return errno != syscall.EAGAIN
	}
	return c
}

func (c *directConn) call(trap uintptr, p []byte, wait func(func(uintptr) bool) error) (int, error) {
	c.trap, c.buffer = trap, p
	err := wait(c.attempt)
	if c.buffer = nil; err == nil && c.errno != 0 {
		err = c.errno
	}
	if err != nil {
		return 0, err
	}
	return c.n, nil
}

func (c *directConn) Read(p []byte) (int, error) {
	n, err := c.call(syscall.SYS_READ, p, c.raw.Read)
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
