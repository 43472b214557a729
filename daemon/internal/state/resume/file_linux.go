package resume

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// inMemory reports whether dir is on a file system that a reboot empties.
func inMemory(dir string) bool {
	var stat unix.Statfs_t
	return unix.Statfs(dir, &stat) == nil && stat.Type == unix.TMPFS_MAGIC
}

// identify names a file. A tmpfs never uses an inode number twice. A new tmpfs may, and then the time of birth differs.
func identify(file *os.File) (string, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return "", err
	}
	var extended unix.Statx_t
	_ = unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &extended) // Kernels before 5.18 leave the time at zero.
	return fmt.Sprint(stat.Dev, stat.Ino, extended.Btime.Sec, extended.Btime.Nsec), nil
}
