package state

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/state/memory"
)

// serve opens a folder as a daemon does, on the embedded store if prefix is empty, and saves a session.
func serve(folder *Folder, prefix string) (Past, error) {
	if prefix == "" {
		if _, err := folder.Embedded(); err != nil {
			return Past{}, err
		}
	}
	past, err := folder.Begin(prefix)
	if err != nil {
		return past, err
	}
	snapshot := memory.Snapshot{Session: "session"}
	snapshot.FleetWrites = 7
	return past, folder.Remember(prefix, memory.Update{Snapshot: snapshot})
}

func TestWhatTheNextDaemonFinds(t *testing.T) {
	crash := func(*Folder) error { return nil }
	remove := func(name string) func(*Folder) error {
		return func(f *Folder) error { return os.Remove(filepath.Join(f.Path(), name)) }
	}
	replaceLock := func(f *Folder) error { return os.Rename(f.lock.filePath(), f.lock.filePath()+".old") }
	retire := func(f *Folder) error {
		_, err := f.Retire()
		return err
	}
	for name, c := range map[string]struct {
		first, second string // the prefixes of the two daemons
		end           func(*Folder) error
		want          string
	}{
		"a clean stop":                  {"a", "a", (*Folder).End, `writes 7, crashed false, stale ""`},
		"a crash":                       {"a", "a", crash, `writes 7, crashed true, stale "session"`},
		"a crash and another lock file": {"a", "a", replaceLock, `writes 7, crashed true, stale ""`},
		"a move to Consul":              {"", "a", crash, `writes 0, crashed false, stale ""`},
		"a move from Consul":            {"a", "", (*Folder).End, "has belonged to a Consul fleet"},
		"another prefix":                {"a", "b", (*Folder).End, `prefix "a", not "b"`},
		"a retired store":               {"", "", retire, "was retired"},
		"a missing store":               {"", "", remove(storeFile), "store.json is missing"},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir()
			first := open(t, path)
			_, err := serve(first, c.first)
			must(t, err, c.end(first))
			first.Close()

			past, err := serve(open(t, path), c.second)
			got := fmt.Sprintf("writes %d, crashed %v, stale %q", past.Memory.FleetWrites, past.Crashed, past.StaleSession)
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
