package state

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// ErrLost marks a folder that is no longer this process's own, so that another daemon may be using its path.
var ErrLost = errors.New("this daemon has lost its state folder")

// lock keeps other daemons from a folder, and notices when it can no longer do so.
//
// A lock belongs to a file and not to its name, so it stops nobody once the path leads to another file. The lock is
// therefore lost, for good, as soon as the path is seen not to name both the folder and the lock file that were locked.
// Both stay open, which keeps the system from giving their inodes to new files.
type lock struct {
	path         string
	folder, file *os.File

	loseOnce sync.Once
	lost     chan struct{} // closed once loss is set
	loss     error

	mu     sync.Mutex
	writes int // that are under way
	closed bool
}

// acquire creates the folder if need be, and locks both it and its lock file.
// The folder's lock outlasts the removal of the file, and older daemons know only the file's.
func acquire(path string) (*lock, error) {
	l := &lock{path: path, lost: make(chan struct{})}
	err := l.lockFolder()
	if err == nil {
		err = l.lockFile()
	}
	if err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

func (l *lock) lockFolder() error {
	const readableByOthers = 0o044
	err := os.MkdirAll(l.path, 0o700)
	if err != nil {
		return unusable(err)
	}
	l.folder, err = os.Open(l.path)
	if err != nil {
		return unusable(err)
	}
	info, err := l.folder.Stat()
	if err != nil {
		return unusable(err)
	}
	// Anyone who may read a folder can lock it, so only the lock of a private folder shows that a daemon is running.
	// Elsewhere, and on a file system that cannot lock folders, the lock file decides alone.
	if errors.Is(tryLock(l.folder), syscall.EWOULDBLOCK) && info.Mode()&readableByOthers == 0 {
		return l.inUse()
	}
	return nil
}

func (l *lock) lockFile() (err error) {
	l.file, err = os.OpenFile(l.filePath(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return unusable(err)
	}
	err = tryLock(l.file)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return l.inUse()
	} else if err != nil {
		return fmt.Errorf("cannot lock the state folder %s: %w; put it on a local disk", l.path, err)
	}
	return nil
}

func tryLock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

func unusable(err error) error {
	return fmt.Errorf("cannot use the state folder: %w; make it writable, or name another with --state-dir", err)
}

func (l *lock) inUse() error {
	return fmt.Errorf("the state folder %s is locked by another idgen that is running; stop that one, or name another folder with --state-dir", l.path)
}

func (l *lock) filePath() string { return filepath.Join(l.path, lockFile) }

func (l *lock) release() {
	_ = l.file.Close() // Closing a nil file does no harm.
	_ = l.folder.Close()
}

// close refuses further writes, and does not wait for the disk. The lock holds until those under way have ended,
// since a write that ended late would put old counters in the place of the next daemon's.
func (l *lock) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.writes == 0 {
		l.release()
	}
}

func (l *lock) beginWrite() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return fs.ErrClosed
	}
	l.writes++
	return nil
}

func (l *lock) endWrite() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes--
	if l.closed && l.writes == 0 {
		l.release()
	}
}

// check returns nil if the lock still holds. An error other than ErrLost means that the disk could not tell.
func (l *lock) check() error {
	select {
	case <-l.lost:
		return l.loss
	default:
	}
	if err := l.compare(l.folder, l.path, os.Stat); err != nil {
		return err
	}
	return l.compare(l.file, l.filePath(), os.Stat)
}

// compare gives the lock up unless stat finds the locked file at path.
func (l *lock) compare(locked *os.File, path string, stat func(string) (fs.FileInfo, error)) error {
	found, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return l.lose(path + " was removed or moved")
	} else if err != nil {
		return unusable(err)
	}
	own, err := locked.Stat()
	if err != nil {
		return unusable(err)
	}
	if !os.SameFile(own, found) {
		return l.lose(path + " was replaced")
	}
	return nil
}

func (l *lock) lose(cause string) error {
	l.loseOnce.Do(func() {
		l.loss = fmt.Errorf("%w: %s while it ran, so another idgen could start there", ErrLost, cause)
		close(l.lost)
	})
	return l.loss
}

// save runs write in the locked folder, and never in a folder that has taken its place.
// It succeeds only if the lock held after the write, so that whichever daemon comes next is sure to read the file.
func (l *lock) save(write func(*os.Root) error) error {
	if err := l.beginWrite(); err != nil {
		return err
	}
	defer l.endWrite()
	if err := l.check(); err != nil {
		return err
	}
	err := l.inFolder(write)
	if after := l.check(); after != nil {
		return after
	}
	return err
}

func (l *lock) inFolder(write func(*os.Root) error) error {
	// The folder is opened anew so that the write obeys the mount that is at the path now.
	folder, err := os.OpenRoot(l.path)
	if err != nil {
		return unusable(err)
	}
	defer folder.Close()
	statOpened := func(string) (fs.FileInfo, error) { return folder.Stat(".") }
	if err := l.compare(l.folder, l.path, statOpened); err != nil {
		return err
	}
	return write(folder)
}
