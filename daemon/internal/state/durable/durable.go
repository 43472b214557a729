// Package durable keeps a record in a file that is replaced atomically and checked when read,
// and on top of that a table, of which only the changes are written.
package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"example.com/idgen/daemon/internal/memlimit"
	"example.com/idgen/daemon/internal/record"
)

// envelope guards against damage that leaves valid JSON, such as a changed digit of a counter.
type envelope struct {
	record.Header
	CRC32 uint32          `json:"crc32"`
	Data  json.RawMessage `json:"data"`
}

func (e *envelope) Validate() error {
	if len(e.Data) == 0 || crc32.ChecksumIEEE(e.Data) != e.CRC32 {
		return errors.New("its checksum is wrong")
	}
	return nil
}

// Remedy is the advice for a damaged or lost file. It does not suggest restoring an old copy, whose counters would
// issue values again.
const Remedy = "start on an empty state folder; then, for the embedded store, restore it from a backup with `idgen import` and `idgen recover`"

func (e *envelope) Remedy() string { return Remedy }

// Load reads the file at path into r. A missing file gives fs.ErrNotExist.
func Load(path string, r record.Record) error {
	data, err := readBounded(path)
	if err != nil {
		return err
	}
	var e envelope
	if err := record.Decode(path, data, &e); err != nil {
		return err
	}
	return record.Decode(path, e.Data, r)
}

// readBounded reads a file, unless it has no end or would not fit in memory.
func readBounded(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch limit := memlimit.LargestDocument(); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s %w: it is not a regular file; %s", path, record.ErrUnreadable, Remedy)
	case info.Size() > limit:
		return nil, fmt.Errorf("%s %w: it has %d bytes, and this daemon has the memory for %d; %s, or if the file is damaged, %s",
			path, record.ErrUnreadable, info.Size(), limit, memlimit.Remedy, Remedy)
	}
	return os.ReadFile(path)
}

// Save replaces the file at path and returns once that is on disk. Calls for one path must not overlap.
func Save(path string, r record.Record) error {
	return Beside(path, func(folder *os.Root) error { return SaveIn(folder, filepath.Base(path), r) })
}

// Beside runs write in the folder of the file at path.
func Beside(path string, write func(*os.Root) error) error {
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return unwritable(path, err)
	}
	defer folder.Close()
	return write(folder)
}

// SaveIn is Save for a file in an open folder. It writes there even if the folder is moved meanwhile.
func SaveIn(folder *os.Root, name string, r record.Record) error {
	data := record.Encode(r)
	data = fmt.Appendf(nil, `{"format":%d,"crc32":%d,"data":%s}`+"\n", r.Head().Format, crc32.ChecksumIEEE(data), data)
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
	temporary := name + ".new"
	file, err := folder.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = syncAndClose(file, err); err == nil {
		err = folder.Rename(temporary, name)
	}
	if err != nil {
		_ = folder.Remove(temporary)
		return err
	}
	return syncFolder(folder)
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
