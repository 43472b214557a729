package resume

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"
)

// File is the Pages of a record on tmpfs, locked against other processes.
type File struct {
	file     *os.File
	identity string
	pages    [][]uint64
}

// Open locks and maps the record of the daemon called name, in the run folder dir. An empty dir means the default folder.
func Open(dir, name string) (*File, error) {
	dir, err := privateFolder(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fmt.Sprintf("resume-%016x", Digest(name)))
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|syscall.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; make the run folder writable, or name another with --run-dir", err)
	}
	f := &File{file: file}
	if err := f.lockAndMap(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("cannot use the resume record %s: %w", path, err)
	}
	return f, nil
}

func (f *File) lockAndMap() error {
	err := syscall.Flock(int(f.file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	//safeguard:resume-lock
	if err != nil {
		return fmt.Errorf("another process has locked it (%w); give each daemon a state folder of its own", err)
	}
	f.identity, err = identify(f.file)
	if err != nil {
		return err
	}
	info, err := f.file.Stat()
	for range info.Size() / int64(os.Getpagesize()) {
		if err == nil {
			_, err = f.mapNextPage()
		}
	}
	return err
}

// Identity tells this very file from any copy of it.
func (f *File) Identity() string { return f.identity }

// Existing implements Pages.
func (f *File) Existing() [][]uint64 { return f.pages }

// Add implements Pages. It writes the page first, since touching a page that a full tmpfs cannot supply would kill the process.
func (f *File) Add() ([]uint64, error) {
	size := os.Getpagesize()
	if _, err := f.file.WriteAt(make([]byte, size), int64(len(f.pages)*size)); err != nil {
		return nil, fmt.Errorf("%w; the run folder needs free space", err)
	}
	return f.mapNextPage()
}

func (f *File) mapNextPage() ([]uint64, error) {
	size := os.Getpagesize()
	data, err := syscall.Mmap(int(f.file.Fd()), int64(len(f.pages)*size), size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	page := unsafe.Slice((*uint64)(unsafe.Pointer(unsafe.SliceData(data))), size/8)
	f.pages = append(f.pages, page)
	return page, nil
}

// Close unlocks the record, and removes it unless keep is set. The pages stay mapped, since a late request may still raise a mark.
func (f *File) Close(keep bool) {
	if !keep {
		_ = os.Remove(f.file.Name()) // Its slots are void, so a record that stays does no harm.
	}
	_ = syscall.Flock(int(f.file.Fd()), syscall.LOCK_UN)
	_ = f.file.Close()
}

// privateFolder returns dir, or else the first default run folder that will do. It creates the folder if need be.
func privateFolder(dir string) (string, error) {
	if dir != "" {
		return dir, prepare(dir)
	}
	var candidates []string
	if paths := filepath.SplitList(os.Getenv("RUNTIME_DIRECTORY")); len(paths) > 0 {
		candidates = append(candidates, paths[0])
	}
	if base := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(base) {
		candidates = append(candidates, filepath.Join(base, "idgen"))
	}
	var err error
	for _, dir := range append(candidates, "/dev/shm/idgen-"+strconv.Itoa(os.Geteuid())) {
		err = prepare(dir)
		if err == nil {
			return dir, nil
		}
	}
	return "", err
}

// prepare creates a run folder, and checks that it is on tmpfs and that no other user can put a record there.
func prepare(dir string) error {
	const remedy = "name a private folder on tmpfs with --run-dir"
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("there is no run folder: %w; %s", err, remedy)
	}
	info, err := os.Lstat(dir)
	switch {
	case err != nil:
		return fmt.Errorf("%w; %s", err, remedy)
	case !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() || info.Mode()&0o022 != 0:
		return fmt.Errorf("the run folder %s is a link, is another user's, or can be written by others; %s", dir, remedy)
	//safeguard:resume-on-tmpfs
	case !inMemory(dir):
		return fmt.Errorf("the run folder %s is not on tmpfs; %s", dir, remedy)
	}
	return nil
}
