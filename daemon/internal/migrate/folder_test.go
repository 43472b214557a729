package migrate

import (
	"errors"
	"os"
	"testing"

	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/memory"
)

func TestAnOldFolderForgetsItsScopesAndNothingElse(t *testing.T) {
	path := t.TempDir()
	if err := os.CopyFS(path, os.DirFS("../../test/faults/testdata/format2/consul/state")); err != nil {
		t.Fatal(err)
	}
	remembered := func(prepare func(*state.Folder) error) map[string]memory.Counter {
		folder, err := state.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer folder.Close()
		prepareErr := prepare(folder)
		past, err := folder.Begin("idgen")
		if err := errors.Join(prepareErr, err); err != nil || past.Memory.Number == nil {
			t.Fatalf("the folder remembers the number %v; the error is %v", past.Memory.Number, err)
		}
		return past.Memory.Counters
	}
	asItIs := func(*state.Folder) error { return nil }
	before := remembered(asItIs)
	for _, after := range []map[string]memory.Counter{remembered(Folder), remembered(asItIs)} {
		if _, kept := after["scopes/tenants/acme"]; kept || len(after) != len(before)-1 {
			t.Errorf("of %d counters %d are left, and the scope is among them: %v", len(before), len(after), kept)
		}
	}
}
