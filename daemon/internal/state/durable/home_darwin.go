package durable

import (
	"os"
	"syscall"
)

// identify returns a file's inode and its time of birth.
func identify(file *os.File) (inode uint64, born int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Birthtimespec.Nano(), nil
}

// machineID is empty, since macOS has no file that names the machine.
func machineID() string { return "" }
