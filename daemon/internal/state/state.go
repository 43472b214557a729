// Package state is the daemon's folder on disk: its lock, what the daemon remembers, and the embedded store.
package state

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store/embedded"
)

const (
	lockFile  = "lock"
	stateFile = "state.json"
	storeFile = "store.json"

	memberLength = 12 // of the random name by which the fleet knows a state folder
)

// ErrOtherStore marks a folder that has belonged to another store than the one asked for.
var ErrOtherStore = errors.New("use another --state-dir")

// Folder is an open state folder, locked against other processes.
type Folder struct {
	path     string
	lock     *lock
	embedded *embedded.Store // nil unless Embedded has opened it

	mu       sync.Mutex
	notes    notes
	journal  *durable.Journal          // of the remembered counters; state.json is its head
	counters map[string]memory.Counter // as Open found them, until Begin hands them on
	closed   bool

	unsaved bool // whether the last Remember failed
}

// DefaultPath returns $STATE_DIRECTORY, else the folder for the user's state.
func DefaultPath() (string, error) {
	if paths := filepath.SplitList(os.Getenv("STATE_DIRECTORY")); len(paths) > 0 {
		return paths[0], nil
	}
	if base := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(base) {
		return filepath.Join(base, "idgen"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("there is no default state folder (%w); name one with --state-dir", err)
	}
	return filepath.Join(home, ".local", "state", "idgen"), nil
}

// Open creates the folder if need be, locks it and reads it.
func Open(path string) (*Folder, error) {
	held, err := acquire(path)
	if err != nil {
		return nil, err
	}
	f := &Folder{path: path, lock: held}
	if err := f.load(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Path returns where the folder is.
func (f *Folder) Path() string { return f.path }

// Close unlocks the folder. If a file is in the middle of a write, that happens when the write has ended.
func (f *Folder) Close() {
	if f.embedded != nil {
		f.embedded.Close(f.unlockWhenIdle)
	} else {
		f.unlockWhenIdle()
	}
}

func (f *Folder) unlockWhenIdle() {
	unlock := func() {
		defer f.mu.Unlock()
		f.closed = true
		f.lock.release()
	}
	if f.mu.TryLock() {
		unlock()
		return
	}
	go func() {
		f.mu.Lock()
		unlock()
	}()
}

// Embedded opens the embedded store, and creates it only in a folder that has never had one.
func (f *Folder) Embedded() (*embedded.Store, error) {
	switch {
	case f.notes.Prefix != "":
		return nil, fmt.Errorf("the state folder %s has belonged to a Consul fleet, and the embedded store could repeat that fleet's IDs; "+
			"pass --consul or --store consul, or %w", f.path, ErrOtherStore)
	case f.notes.Retired:
		return nil, fmt.Errorf("the embedded store in %s was retired by `idgen export --retire` and must not serve again; "+
			"pass --consul, or %w", f.path, ErrOtherStore)
	}
	path := filepath.Join(f.path, storeFile)
	for _, log := range durable.LogNames(path) {
		if _, err := os.Lstat(log); err == nil {
			f.notes.Embedded = true // Even if state.json is lost too, the folder has had a store.
		}
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) && !f.notes.Embedded {
		if err := embedded.Create(path); err != nil {
			return nil, err
		}
	}
	store, err := f.openEmbedded()
	f.embedded, f.notes.Embedded = store, err == nil
	return store, err
}

func (f *Folder) openEmbedded() (*embedded.Store, error) {
	path := filepath.Join(f.path, storeFile)
	store, err := embedded.Open(path)
	if errors.Is(err, fs.ErrNotExist) && f.notes.Embedded {
		return nil, fmt.Errorf("%s is missing, and starting at zero could repeat values; %s", path, durable.Remedy)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s holds no embedded store; name the daemon's folder with --state-dir", f.path)
	} else if err != nil {
		return nil, err
	}
	store.SaveWith(f.lock.save)
	return store, nil
}

// Retire opens the embedded store for the last time.
func (f *Folder) Retire() (*embedded.Store, error) {
	store, err := f.openEmbedded()
	if err != nil {
		return nil, err
	}
	return store, f.update(func(n *notes) { n.Retired = true })
}

// Unretired reports whether the folder has an embedded store that was never exported for good.
func (f *Folder) Unretired() bool { return f.notes.Embedded && !f.notes.Retired }

// Joined reports whether a daemon on this folder has ever joined a fleet.
func (f *Folder) Joined() bool { return f.notes.Memory.Identity != "" }

// Past is what the folder says of the last run.
type Past struct {
	Memory       memory.Snapshot
	Crashed      bool
	StaleSession string // of a crashed run that certainly used this very folder on this boot
}

// Begin notes that a daemon runs here, on Consul under prefix or, if that is empty, on the embedded store.
func (f *Folder) Begin(prefix string) (Past, error) {
	if f.notes.Prefix != "" && f.notes.Prefix != prefix {
		return Past{}, fmt.Errorf("the state folder %s remembers the fleet under the Consul prefix %q, not %q; correct --consul-prefix, or %w",
			f.path, f.notes.Prefix, prefix, ErrOtherStore)
	}
	run, certain := f.runName()
	var past Past
	if f.notes.Prefix == prefix { // What the folder knows of an embedded store says nothing about Consul.
		past = Past{Memory: f.notes.Memory.Snapshot, Crashed: f.notes.Run != ""}
		if certain && f.notes.Run == run {
			past.StaleSession = past.Memory.Session
		} else {
			past.Memory.Session = ""
		}
	}
	past.Memory.Member = cmp.Or(past.Memory.Member, rand.Text()[:memberLength])
	err := f.update(func(n *notes) {
		n.Run = run
		if n.Prefix == prefix {
			n.Memory.Snapshot = past.Memory
			past.Memory.Counters = f.counters
		}
		f.counters = nil
	})
	return past, err
}

// runName tells this boot and this very lock file from any other, such as that of a copy of the folder.
func (f *Folder) runName() (name string, certain bool) {
	boot := BootID()
	var stat syscall.Stat_t
	if boot == "" || syscall.Fstat(int(f.lock.file.Fd()), &stat) != nil {
		return "unknown", false
	}
	return fmt.Sprintf("%s %d %d", boot, stat.Dev, stat.Ino), true
}

// End notes a clean stop.
func (f *Folder) End() error { return f.update(func(n *notes) { n.Run = "" }) }
