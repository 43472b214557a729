package socket

import (
	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/internal/server/service"
)

func peerOf(fd int) (service.Peer, error) {
	credentials, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return service.Peer{}, err
	}
	return service.Peer{UID: int64(credentials.Uid), PID: int(credentials.Pid)}, nil
}
