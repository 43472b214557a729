package embedded

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/store"
)

const headFile = "store.json"

// head is the head file of the journal.
type head struct {
	Records map[string]json.RawMessage `json:"records"`
	Log     *durable.Log               `json:"log,omitempty"`
}

// Open opens the folder's store, and creates it only in a folder that has never had one.
//
// If the store is a copy, its entries have a broken history until a commit has written something. That holds across
// restarts, because nothing else replaces the head file, which is the one that shows the copy.
func Open(folder *state.Folder) (*Store, error) {
	if err := folder.CheckEmbedded(); err != nil {
		return nil, err
	}
	if !everExisted(folder) {
		empty := head{Records: map[string]json.RawMessage{}}
		if err := folder.Write(func(root *os.Root) error { return durable.Save(root, headFile, empty) }); err != nil {
			return nil, err
		}
	}
	s, err := load(folder)
	if err != nil {
		return nil, err
	}
	return s, folder.NoteEmbedded()
}

// Retire opens the folder's store for the last time.
func Retire(folder *state.Folder) (*Store, error) {
	if !everExisted(folder) {
		return nil, fmt.Errorf("%s holds no embedded store; name the daemon's folder with --state-dir", folder.Path())
	}
	s, err := load(folder)
	if err != nil {
		return nil, err
	}
	if s.saved.history == store.Broken {
		return nil, fmt.Errorf("the embedded store in %s is a copy, and its original may have issued more; "+
			"retire the original, or first start a daemon on this copy and run `idgen recover`", folder.Path())
	}
	return s, folder.Retire()
}

// everExisted looks for any trace of a store, since state.json may be lost too.
func everExisted(folder *state.Folder) bool {
	logs := durable.LogNames(headFile)
	for _, name := range append(logs[:], headFile) {
		if _, err := os.Lstat(filepath.Join(folder.Path(), name)); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
	}
	return folder.HasEmbedded()
}

func load(folder *state.Folder) (*Store, error) {
	path := filepath.Join(folder.Path(), headFile)
	var file head
	copied, err := durable.Load(path, &file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s is missing, and starting at zero could repeat values; %s", path, durable.Remedy)
	case err != nil:
		return nil, err
	case file.Records == nil:
		return nil, durable.Damaged(path, "it has no records field")
	}
	saved := newTable()
	//safeguard:copied-store
	if copied {
		saved.history = store.Broken
	}
	journal, err := durable.OpenJournal(path, file.Records, file.Log, func(key string, value json.RawMessage) error {
		saved.put(key, value)
		return nil
	})
	if err != nil {
		return nil, err
	}
	saved.archive = journal.Archive()
	return &Store{folder: folder, journal: journal, saved: saved, diskReads: make(chan struct{}, maxDiskReads)}, nil
}
