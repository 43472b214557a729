package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// MaxPath is the longest socket path that both Linux and macOS take.
const MaxPath = 103

// Listener is a Unix socket that this process created and removes again.
type Listener struct {
	*net.UnixListener
	lock *os.File
}

// Listen creates a socket at path, in place of one that a dead process left. A group of -1 leaves the group as it is.
func Listen(path string, mode fs.FileMode, group int) (*Listener, error) {
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return nil, fmt.Errorf("%s exists and is not a socket; move it, or name another path with --socket", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, cannotListen(path, err)
	}
	// Without the lock, two daemons that both find a stale socket could each remove the other's new one.
	lock, err := lockFile(path + ".lock")
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, inUse(path)
	} else if err != nil {
		if answers(path) == nil {
			return nil, inUse(path)
		}
		return nil, cannotListen(path, err)
	}
	l := &Listener{lock: lock}
	if err := l.bind(path, mode, group); err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Listener) bind(path string, mode fs.FileMode, group int) (err error) {
	switch err := answers(path); {
	case err == nil, errors.Is(err, syscall.EAGAIN):
		return inUse(path)
	case errors.Is(err, syscall.ECONNREFUSED):
		if err := os.Remove(path); err != nil {
			return cannotListen(path, err)
		}
	case !errors.Is(err, fs.ErrNotExist):
		return cannotListen(path, err)
	}
	// The socket is born with its mode, so that no caller finds it too closed or too open.
	mask := syscall.Umask(int(0o066 &^ mode))
	l.UnixListener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	syscall.Umask(mask)
	if err == nil {
		err = os.Chmod(path, mode)
	}
	if err == nil && group != -1 {
		err = os.Chown(path, -1, group)
	}
	if err != nil {
		return cannotListen(path, err)
	}
	return nil
}

// Close stops listening and removes the socket and its lock. It may be called again.
func (l *Listener) Close() (err error) {
	if l.UnixListener != nil {
		err = l.UnixListener.Close()
	}
	if _, open := l.lock.Stat(); open == nil {
		_ = os.Remove(l.lock.Name())
		_ = l.lock.Close()
	}
	return err
}

func lockFile(path string) (*os.File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
		if err != nil {
			return nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			_ = file.Close()
			return nil, err
		}
		// The last holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
		locked, _ := file.Stat()
		if named, err := os.Stat(path); err == nil && os.SameFile(locked, named) {
			return file, nil
		}
		_ = file.Close()
	}
}

func answers(path string) error {
	conn, err := net.DialTimeout("unix", path, time.Second)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

func inUse(path string) error {
	return fmt.Errorf("the socket %s is in use by a daemon that is running; stop that one, or name another path with --socket", path)
}

func cannotListen(path string, err error) error {
	return fmt.Errorf("cannot listen on %s: %w; give idgen the right to its folder, or name another path with --socket", path, err)
}
