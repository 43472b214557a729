// Package exportfolder keeps the newest few exports in a folder.
package exportfolder

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	// Latest is the name of the link to the newest export. The daemon reports its age.
	Latest = "latest.json"

	nameFormat = "idgen-20060102T150405.000Z.json" // which sorts by time
	unfinished = ".unfinished"
)

// Folder is a folder of exports, which has one writer at a time. Files of other names in it are left alone.
type Folder struct {
	path string
	keep int
}

// Open creates the folder if it is missing.
func Open(path string, keep int) (Folder, error) {
	return Folder{path: path, keep: keep}, os.MkdirAll(path, 0o700)
}

// NewestAt returns when the newest export was written, or the zero time.
func (f Folder) NewestAt() time.Time {
	info, err := os.Stat(filepath.Join(f.path, Latest))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// Add saves an export and returns its path. The oldest are deleted only once that one is safe on the disk.
func (f Folder) Add(contents []byte, now time.Time) (string, error) {
	name := now.UTC().Format(nameFormat)
	if err := f.place(name, func(path string) error { return write(path, contents) }); err != nil {
		return "", err
	}
	if err := f.place(Latest, func(path string) error { return os.Symlink(name, path) }); err != nil {
		return "", err
	}
	return filepath.Join(f.path, name), f.deleteOldest(name)
}

// place has create make a file, which gets its name only when it is whole.
func (f Folder) place(name string, create func(path string) error) error {
	temporary := filepath.Join(f.path, unfinished)
	_ = os.Remove(temporary) // A crash may have left it. If it stays, create fails.
	defer os.Remove(temporary)
	if err := create(temporary); err != nil {
		return err
	}
	if err := os.Rename(temporary, filepath.Join(f.path, name)); err != nil {
		return err
	}
	folder, err := os.Open(f.path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// write keeps the file private, since an export holds the secrets of pools.
func write(path string, contents []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	return errors.Join(err, file.Sync(), file.Close())
}

// deleteOldest spares newest by its name, since a clock that stepped back makes it look old.
func (f Folder) deleteOldest(newest string) error {
	entries, err := os.ReadDir(f.path)
	others := slices.DeleteFunc(entries, func(entry os.DirEntry) bool {
		_, foreign := time.Parse(nameFormat, entry.Name())
		return foreign != nil || entry.Name() == newest
	})
	for _, entry := range others[:max(len(others)+1-f.keep, 0)] {
		err = errors.Join(err, os.Remove(filepath.Join(f.path, entry.Name())))
	}
	return err
}
