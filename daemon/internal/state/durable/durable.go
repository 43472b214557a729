// Package durable keeps a value in a file that is replaced atomically and checked when read,
// and on top of that a table, of which only the changes are written.
package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"example.com/idgen/daemon/internal/memlimit"
	"example.com/idgen/daemon/internal/record"
)

// format is the version of the files that this release writes. Each version has only added fields,
// so earlier ones are read by the same code. An earlier release refuses a file of a later version.
const format = 3

// Remedy is the advice for a damaged or lost file. It does not suggest restoring an old copy, whose counters would
// issue values again.
const Remedy = "start on an empty state folder; then, for the embedded store, restore it from a backup with `idgen import` and `idgen recover`"

// envelope guards against damage that leaves valid JSON, such as a changed digit of a counter.
type envelope struct {
	Format int             `json:"format"`
	CRC32  uint32          `json:"crc32"`
	Home   home            `json:"home"`
	Data   json.RawMessage `json:"data"`
}

// Damaged returns the error for a file that does not hold what was written to it.
func Damaged(path, fault string) error {
	return fmt.Errorf("%s %w: it is damaged (%s); %s", path, record.ErrUnreadable, fault, Remedy)
}

// Load reads the file at path into value, and reports whether it is a copy of the file that Save wrote.
// A missing file gives fs.ErrNotExist.
func Load(path string, value any) (copied bool, err error) {
	data, found, err := readBounded(path)
	if err != nil {
		return false, err
	}
	var e envelope
	err = json.Unmarshal(data, &e) // Its error could quote a secret.
	switch {
	case e.Format > format:
		return false, fmt.Errorf("%s %w: it has format %d and this idgen knows only formats up to %d; upgrade idgen",
			path, record.ErrNewer, e.Format, format)
	case err != nil || e.Format < 1:
		return false, Damaged(path, "it is not JSON that names its format")
	case crc32.ChecksumIEEE(e.Data) != e.CRC32:
		return false, Damaged(path, "its checksum is wrong")
	case json.Unmarshal(e.Data, value) != nil:
		return false, Damaged(path, "a field has the wrong type")
	}
	return e.Home.contradicts(found), nil
}

// readBounded reads a file, unless it has no end or would not fit in memory.
func readBounded(path string) ([]byte, home, error) {
	info, err := os.Stat(path)
	switch limit := memlimit.LargestDocument(); {
	case err != nil:
		return nil, home{}, err
	case !info.Mode().IsRegular():
		return nil, home{}, Damaged(path, "it is not a regular file")
	case info.Size() > limit:
		return nil, home{}, fmt.Errorf("%s %w: it has %d bytes, and this daemon has the memory for %d; %s, or if the file is damaged, %s",
			path, record.ErrUnreadable, info.Size(), limit, memlimit.Remedy, Remedy)
	}
	// Opening for writing makes overlayfs copy a file out of an image, in which it would look the same to every container.
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, home{}, unwritable(path, err)
	}
	defer file.Close()
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, home{}, err
	}
	defer folder.Close()
	found, homeErr := homeOf(file, folder)
	data, err := io.ReadAll(file)
	return data, found, errors.Join(err, homeErr)
}

// Save replaces a file in an open folder and returns once that is on disk. Calls for one file must not overlap.
func Save(folder *os.Root, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := replace(folder, name, data); err != nil {
		return unwritable(filepath.Join(folder.Name(), name), err)
	}
	return nil
}

func unwritable(path string, err error) error {
	return fmt.Errorf("cannot write %s: %w; the state folder must be writable and have free space", path, err)
}

// replace uses one fixed temporary name, so that crashes leave no pile of files behind.
func replace(folder *os.Root, name string, data []byte) error {
	entries, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer entries.Close()
	temporary := name + ".new"
	file, err := folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	here, err := homeOf(file, entries)
	if err == nil {
		err = json.NewEncoder(file).Encode(envelope{Format: format, CRC32: crc32.ChecksumIEEE(data), Home: here, Data: data})
	}
	if err = syncAndClose(file, err); err == nil {
		err = folder.Rename(temporary, name)
	}
	if err != nil {
		_ = folder.Remove(temporary)
		return err
	}
	return entries.Sync()
}

func syncFolder(folder *os.Root) error {
	entries, err := folder.Open(".")
	if err != nil {
		return err
	}
	return syncAndClose(entries, nil)
}

func syncAndClose(file *os.File, err error) error {
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
