//go:build !unix

package idgen

import (
	"errors"
	"net"
)

// readWithoutWaiting needs Unix, as the daemon does. Elsewhere the package builds, and gets no lane.
func readWithoutWaiting(net.Conn, []byte) (int, error) { return 0, errors.ErrUnsupported }
