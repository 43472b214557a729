// Package state is the daemon's folder on disk: its lock, what the daemon remembers, and which store it belongs to.
package state

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/state/memory"
)

const (
	lockFile  = "lock"
	stateFile = "state.json"

	memberLength = 12 // of the random name by which the fleet knows a state folder
)

// ErrOtherStore marks a folder that has belonged to another store than the one asked for.
var ErrOtherStore = errors.New("use another --state-dir")

// Folder is an open state folder, locked against other processes.
type Folder struct {
	path string
	lock *lock

	mu       sync.Mutex
	notes    notes
	journal  *durable.Journal          // of the remembered counters; state.json is its head
	counters map[string]memory.Counter // as Open found them, until Begin hands them on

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
func (f *Folder) Close() { f.lock.close() }

// Write runs write in the folder, which stays locked until that has ended. It fails if the folder is closed or lost.
func (f *Folder) Write(write func(*os.Root) error) error { return f.lock.save(write) }

// CheckEmbedded refuses a folder whose embedded store must not serve.
func (f *Folder) CheckEmbedded() error {
	switch {
	case f.notes.Prefix != "":
		return fmt.Errorf("the state folder %s has belonged to a fleet, and the embedded store could repeat that fleet's IDs; "+
			"pass --consul, --store consul or --postgres, or %w", f.path, ErrOtherStore)
	case f.notes.Retired:
		return fmt.Errorf("the embedded store in %s was retired by `idgen export --retire` and must not serve again; "+
			"pass --consul or --postgres, or %w", f.path, ErrOtherStore)
	}
	return nil
}

// HasEmbedded reports whether an embedded store was ever created in the folder.
func (f *Folder) HasEmbedded() bool { return f.notes.Embedded }

// NoteEmbedded records that the folder has an embedded store.
func (f *Folder) NoteEmbedded() error {
	if f.notes.Embedded {
		return nil
	}
	return f.update(func(n *notes) { n.Embedded = true })
}

// Retire records that the embedded store must never serve again.
func (f *Folder) Retire() error { return f.update(func(n *notes) { n.Retired = true }) }

// Unretired reports whether the folder has an embedded store that was never exported for good.
func (f *Folder) Unretired() bool { return f.notes.Embedded && !f.notes.Retired }

// Joined reports whether a daemon on this folder has ever joined a fleet.
func (f *Folder) Joined() bool { return f.notes.Memory.Identity != "" }

// Fleet returns what the folder remembers of the fleet under prefix, which is empty for the embedded store.
func (f *Folder) Fleet(prefix string) memory.Fleet {
	if f.notes.Prefix != prefix {
		return memory.Fleet{}
	}
	return f.notes.Memory.Fleet
}

// Past is what the folder says of the last run.
type Past struct {
	Memory  memory.Snapshot
	Crashed bool
}

// Begin notes that a daemon runs here, on a shared store under prefix or, if that is empty, on the embedded store.
func (f *Folder) Begin(prefix string) (Past, error) {
	if f.notes.Prefix != "" && f.notes.Prefix != prefix {
		return Past{}, fmt.Errorf("the state folder %s remembers the fleet under the prefix %q, not %q; correct --consul-prefix or --postgres-schema, or %w",
			f.path, f.notes.Prefix, prefix, ErrOtherStore)
	}
	var past Past
	if f.notes.Prefix == prefix { // What the folder knows of an embedded store says nothing about a shared one.
		past = Past{Memory: f.notes.Memory.Snapshot, Crashed: f.notes.Run != ""}
	}
	past.Memory.Member = cmp.Or(past.Memory.Member, rand.Text()[:memberLength])
	err := f.update(func(n *notes) {
		n.Run = "running"
		if n.Prefix == prefix {
			n.Memory.Snapshot = past.Memory
			past.Memory.Counters = f.counters
		}
		f.counters = nil
	})
	return past, err
}

// End notes a clean stop.
func (f *Folder) End() error { return f.update(func(n *notes) { n.Run = "" }) }
