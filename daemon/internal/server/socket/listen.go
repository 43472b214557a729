package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// MaxPath is the longest socket path that both Linux and macOS take.
const MaxPath = 103

const lockSuffix = ".lock"

// Listener is a Unix socket that this process creates, restores if it is deleted, and removes again.
type Listener struct {
	path  string
	mode  fs.FileMode
	group int

	current atomic.Pointer[net.UnixListener]

	mu         sync.Mutex
	closed     bool
	lock       *os.File
	lockInfo   fs.FileInfo // these two tell the listener's own files from a successor's at the same paths
	socketInfo fs.FileInfo
}

// Listen creates a socket at path, in place of one that a dead process left. A group of -1 leaves the group as it is.
func Listen(path string, mode fs.FileMode, group int) (*Listener, error) {
	l := &Listener{path: path, mode: mode, group: group}
	if err := l.create(); err != nil {
		_ = l.Close()
		return nil, err
	}
	return l, nil
}

// Restore creates the socket and its lock file again if they were deleted or replaced, and reports
// whether the socket was. It leaves alone a socket on which another daemon listens. After an error, callers cannot connect.
func (l *Listener) Restore() (restored bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false, nil
	}
	if IsAt(l.path, l.socketInfo) {
		_ = l.takeLock() // without it the socket still works, and a daemon that starts finds it in use
		return false, nil
	}
	err = l.create()
	return err == nil, err
}

// IsAt reports whether path still names a file. The file must be open or bound, or another might have its inode by now.
func IsAt(path string, file fs.FileInfo) bool {
	named, err := os.Lstat(path)
	return err == nil && file != nil && os.SameFile(named, file)
}

func (l *Listener) create() error {
	if info, err := os.Lstat(l.path); err == nil && info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket; move it, or name another path with --socket", l.path)
	}
	if err := os.MkdirAll(filepath.Dir(l.path), 0o755); err != nil {
		return cannotListen(l.path, err)
	}
	// Without the lock, two daemons that both find a stale socket could each remove the other's new one.
	if err := l.takeLock(); err != nil {
		if errors.Is(err, syscall.EWOULDBLOCK) || answers(l.path) == nil {
			return inUse(l.path)
		}
		return cannotListen(l.path, err)
	}
	if err := removeStale(l.path); err != nil {
		return err
	}
	if err := l.bind(); err != nil {
		return cannotListen(l.path, err)
	}
	return nil
}

// takeLock locks the file beside the socket, unless the listener holds the one that is there.
func (l *Listener) takeLock() error {
	if IsAt(l.path+lockSuffix, l.lockInfo) {
		return nil
	}
	lock, info, err := lockFile(l.path + lockSuffix)
	if err != nil {
		return err
	}
	if l.lock != nil {
		_ = l.lock.Close()
	}
	l.lock, l.lockInfo = lock, info
	return nil
}

// removeStale removes a socket on which nobody listens.
func removeStale(path string) error {
	err := answers(path)
	switch {
	case err == nil, errors.Is(err, syscall.EAGAIN):
		return inUse(path)
	case errors.Is(err, syscall.ECONNREFUSED):
		err = os.Remove(path)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotListen(path, err)
	}
	return nil
}

// bind creates the socket, and moves Accept over to it.
func (l *Listener) bind() error {
	// The socket is born with its mode, so that no caller finds it too closed or too open.
	mask := syscall.Umask(int(0o066 &^ l.mode))
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: l.path, Net: "unix"})
	syscall.Umask(mask)
	if err != nil {
		return err
	}
	info, err := os.Lstat(l.path)
	if err == nil {
		err = os.Chmod(l.path, l.mode)
	}
	if err == nil && l.group != -1 {
		err = os.Chown(l.path, -1, l.group)
	}
	if err != nil {
		_ = listener.Close() // which removes the file
		return err
	}
	listener.SetUnlinkOnClose(false) // by then the path may be another daemon's
	l.socketInfo = info
	if previous := l.current.Swap(listener); previous != nil {
		_ = previous.Close()
	}
	return nil
}

// Accept implements net.Listener. It carries on through a Restore.
func (l *Listener) Accept() (net.Conn, error) {
	for {
		listener := l.current.Load()
		conn, err := listener.Accept()
		if err == nil || l.current.Load() == listener {
			return conn, err
		}
	}
}

// Addr implements net.Listener.
func (l *Listener) Addr() net.Addr { return l.current.Load().Addr() }

// Close stops listening, and removes the socket and the lock file if they are its own. It may be called again.
func (l *Listener) Close() (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil
	}
	l.closed = true
	if listener := l.current.Load(); listener != nil {
		removeOwn(l.path, l.socketInfo)
		err = listener.Close()
	}
	if l.lock != nil {
		removeOwn(l.path+lockSuffix, l.lockInfo)
		_ = l.lock.Close()
	}
	return err
}

func removeOwn(path string, own fs.FileInfo) {
	if IsAt(path, own) {
		_ = os.Remove(path)
	}
}

func lockFile(path string) (*os.File, fs.FileInfo, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
		if err != nil {
			return nil, nil, err
		}
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
			_ = file.Close()
			return nil, nil, err
		}
		// The last holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
		locked, _ := file.Stat()
		if IsAt(path, locked) {
			return file, locked, nil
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
