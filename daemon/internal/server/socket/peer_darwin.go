package socket

import (
	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/internal/server/service"
)

func peerOf(fd int) (service.Peer, error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return service.Peer{}, err
	}
	pid, _ := unix.GetsockoptInt(fd, unix.SOL_LOCAL, unix.LOCAL_PEERPID) // It fails once the peer has closed.
	return service.Peer{UID: int64(credentials.Uid), PID: pid}, nil
}
