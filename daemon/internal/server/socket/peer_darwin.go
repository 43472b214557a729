package socket

import "golang.org/x/sys/unix"

func peerUser(fd int) (int64, error) {
	credentials, err := unix.GetsockoptXucred(fd, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int64(credentials.Uid), nil
}
