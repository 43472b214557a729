package httpapi

import (
	"bytes"
	"net"
	"slices"
)

const (
	hostHeader = "host:"
	otherLine  = -1
)

// anyHost replaces the value of each Host header that it reads. A Unix socket has no host, so some libraries send an
// empty one or the socket's path. fasthttp refuses both, and an empty one before any hook could correct it.
//
// It need not tell headers from bodies: every body is JSON, in which no line can begin with "Host:".
type anyHost struct {
	net.Conn
	column int    // within a line that is, or may yet be, a Host header; else otherLine
	unread []byte // what followed an empty value, and had to make room
}

func (c *anyHost) Read(b []byte) (n int, err error) {
	if len(c.unread) > 0 {
		n = copy(b, c.unread)
		c.unread = c.unread[n:]
	} else {
		n, err = c.Conn.Read(b)
	}
	for i := 0; i < n; i++ {
		switch {
		case c.column == otherLine:
			end := bytes.IndexByte(b[i:n], '\n')
			if end < 0 {
				return n, err
			}
			i, c.column = i+end, 0
		case b[i] == '\n':
			c.column = 0
		case c.column < len(hostHeader) && b[i] != hostHeader[c.column] && b[i] != "HOST:"[c.column]:
			c.column = otherLine
		case c.column < len(hostHeader):
			c.column++
		case b[i] != '\r':
			b[i] = 'x'
			c.column++
		case c.column == len(hostHeader): // The value is empty, so one is inserted.
			c.unread, c.column = slices.Concat(b[i:n], c.unread), otherLine
			b[i] = 'x'
			return i + 1, err
		}
	}
	return n, err
}
