package socket

import "net"

// direct returns conn as it is, since macOS allows no system calls past its C library.
func direct(conn net.Conn) net.Conn { return conn }
