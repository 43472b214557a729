package daemon

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the folders of internal from the top down. A package may import only from its own folder and from later ones.
var layers = []string{
	"server", "admin", "node", "ids", "counter", "lease", "restore", "migrate", "fleet", "store", "state",
	"record", "schedule", "clock", "tokenfile", "memlimit", "logqueue",
}

func TestImportsGoOneWay(t *testing.T) {
	layerOf := func(path string) int {
		folder, _, _ := strings.Cut(path, "/")
		if !slices.Contains(layers, folder) {
			t.Fatalf("internal/%s has no place in the list of layers", folder)
		}
		return slices.Index(layers, folder)
	}
	checked := 0
	err := filepath.WalkDir("internal", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		pkg, _ := build.ImportDir(dir, 0) // A folder without Go files has no imports.
		for _, path := range pkg.Imports {
			if imported, ok := strings.CutPrefix(path, "example.com/idgen/daemon/internal/"); ok {
				checked++
				if layerOf(imported) < layerOf(strings.TrimPrefix(dir, "internal/")) {
					t.Errorf("%s imports %s, which lies above it", dir, imported)
				}
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}
