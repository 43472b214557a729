package durable

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"example.com/idgen/daemon/internal/record"
)

type sample struct {
	Next uint64 `json:"next"`
}

func saveAt(path string, value any) error {
	return inFolder(filepath.Dir(path), func(folder *os.Root) error { return Save(folder, filepath.Base(path), value) })
}

func inFolder(path string, write func(*os.Root) error) error {
	folder, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	return errors.Join(write(folder), folder.Close())
}

func TestNoCutAndNoFlippedBitGivesAnotherValue(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	check(t, saveAt(path, sample{Next: 987654321}))
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	versions := [][]byte{whole}
	for i := range whole {
		versions = append(versions, whole[:i])
		for bit := range 8 {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 1 << bit
			versions = append(versions, flipped)
		}
	}
	for i, version := range versions {
		if err := os.WriteFile(path, version, 0o600); err != nil {
			t.Fatal(err)
		}
		var got sample
		if _, err := Load(path, &got); err == nil && got.Next != 987654321 || err != nil && (i == 0 || !errors.Is(err, record.ErrUnreadable)) {
			t.Errorf("%q gives %d, %v", version, got.Next, err)
		}
	}
}
