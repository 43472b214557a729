package durable

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// identify returns a file's inode and, if the kernel and the file system tell, its time of birth.
func identify(file *os.File) (inode uint64, born int64, err error) {
	info, err := file.Stat()
	if err != nil {
		return 0, 0, err
	}
	var stat unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &stat) == nil && stat.Mask&unix.STATX_BTIME != 0 {
		born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UnixNano()
	}
	return info.Sys().(*syscall.Stat_t).Ino, born, nil
}

// machineID returns a digest of the machine's ID, which systemd asks programs not to show.
// It is empty in a pod, which moves between machines with its volume, and where each boot makes up a new ID in memory.
var machineID = sync.OnceValue(func() string {
	const path = "/etc/machine-id"
	var disk unix.Statfs_t
	if os.Getenv("KUBERNETES_SERVICE_HOST") != "" || unix.Statfs(path, &disk) != nil || disk.Type == unix.TMPFS_MAGIC {
		return ""
	}
	id, _ := os.ReadFile(path)
	if id = bytes.TrimSpace(id); len(id) == 0 {
		return ""
	}
	digest := sha256.Sum256(append([]byte("idgen "), id...))
	return hex.EncodeToString(digest[:8])
})
