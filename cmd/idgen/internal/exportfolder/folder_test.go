package exportfolder

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func TestTheNewestExportsAndForeignFilesAreKept(t *testing.T) {
	path := t.TempDir()
	for _, name := range []string{"idgen-mine.json", unfinished} {
		if err := os.WriteFile(filepath.Join(path, name), nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	folder, err := Open(path, 2)
	if err != nil || !folder.NewestAt().IsZero() {
		t.Fatalf("a folder without exports: %v, newest at %v", err, folder.NewestAt())
	}
	// The clock steps back before the last one.
	for _, day := range []byte{2, 3, 4, 1} {
		if _, err := folder.Add([]byte{day}, time.Date(2027, 1, int(day), 0, 0, 0, 0, time.UTC)); err != nil {
			t.Fatal(err)
		}
	}

	entries, _ := os.ReadDir(path)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if want := []string{"idgen-20270101T000000.000Z.json", "idgen-20270104T000000.000Z.json", "idgen-mine.json", Latest}; !slices.Equal(names, want) {
		t.Errorf("the folder has %q, want %q", names, want)
	}
	if latest, err := os.ReadFile(filepath.Join(path, Latest)); err != nil || !slices.Equal(latest, []byte{1}) {
		t.Errorf("the latest export is %v (%v), want the one that was added last", latest, err)
	}
	if info, err := os.Stat(filepath.Join(path, Latest)); err != nil || info.Mode() != 0o600 || !info.ModTime().Equal(folder.NewestAt()) {
		t.Errorf("the latest export is %+v (%v), want a private file of the time %v", info, err, folder.NewestAt())
	}
}
