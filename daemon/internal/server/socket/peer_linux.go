package socket

import "golang.org/x/sys/unix"

func peerUser(fd int) (int64, error) {
	credentials, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int64(credentials.Uid), nil
}
