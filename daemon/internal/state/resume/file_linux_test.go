package resume

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func memoryDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "idgen")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func wantRefusal(t *testing.T, dir, phrase string) {
	t.Helper()
	if _, err := Open(dir, "a"); err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got %v, want %q", err, phrase)
	}
}

func TestOneProcessAtATimeHasARecord(t *testing.T) {
	dir := memoryDir(t)
	first, err := Open(dir, "a")
	check(t, err)
	load(t, first, binding).NewSlot().Save(lease)
	wantRefusal(t, dir, "another process has locked it")
	neighbour, err := Open(dir, "b")
	check(t, err)
	if neighbour.Identity() == first.Identity() || len(neighbour.Existing()) > 0 {
		t.Error("two daemons in one folder share a record")
	}
	neighbour.Close(false)
	first.Close(true)

	second, err := Open(dir, "a")
	check(t, err)
	if found, why := load(t, second, binding).Found(); len(found) != 1 || second.Identity() != first.Identity() {
		t.Errorf("found %d slots: %v", len(found), why)
	}
	second.Close(false)
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("the folder still holds %v", left)
	}
}

func TestARunFolderMustBePrivateAndInMemory(t *testing.T) {
	dir := memoryDir(t)
	link := filepath.Join(dir, "link")
	check(t, os.Symlink(dir, link))
	wantRefusal(t, link, "is a link")
	check(t, os.Chmod(dir, 0o777))
	wantRefusal(t, dir, "can be written by others")

	onDisk, err := os.MkdirTemp("/var/tmp", "idgen") // By convention that folder outlasts a reboot.
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(onDisk) })
	wantRefusal(t, onDisk, "not on tmpfs")
}
