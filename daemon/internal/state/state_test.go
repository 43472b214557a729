package state

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/state/memory"
)

// serve opens a folder as a daemon does, on the embedded store if prefix is empty, and saves a write to the number 5.
func serve(folder *Folder, prefix string) (Past, error) {
	if prefix == "" {
		if err := folder.CheckEmbedded(); err != nil {
			return Past{}, err
		}
	}
	past, err := folder.Begin(prefix)
	if err != nil {
		return past, err
	}
	snapshot := memory.Snapshot{Member: past.Memory.Member}
	snapshot.FleetWrites, snapshot.Number = 7, new(uint64(5))
	return past, folder.Remember(prefix, memory.Update{Snapshot: snapshot})
}

func TestACopyIsANewMemberWithoutANumber(t *testing.T) {
	for _, prefix := range []string{"", "fleet"} {
		original, path := open(t, t.TempDir()), t.TempDir()
		first, err := serve(original, prefix)
		must(t, err, os.CopyFS(path, os.DirFS(original.Path())))

		members := map[string]bool{}
		for _, hasServed := range []bool{false, false, true} {
			folder := open(t, path)
			past, err := folder.Begin(prefix)
			must(t, err)
			keepsNumber := prefix == "" || hasServed
			if (past.Memory.Number != nil) != keepsNumber || past.Memory.FleetWrites != 7 {
				t.Errorf("with the prefix %q, start %d finds %+v", prefix, len(members)+1, past)
			}
			if members[past.Memory.Member] {
				_, err = serve(folder, prefix)
			}
			members[past.Memory.Member] = true
			must(t, err, folder.End())
			folder.Close()
		}
		if len(members) != 1 || members[first.Memory.Member] {
			t.Errorf("the original is %s, and its copy %v", first.Memory.Member, members)
		}
	}
}

func TestWhatTheNextDaemonFinds(t *testing.T) {
	crash := func(*Folder) error { return nil }
	for name, c := range map[string]struct {
		first, second string // the prefixes of the two daemons
		end           func(*Folder) error
		want          string
	}{
		"a clean stop":       {"a", "a", (*Folder).End, "writes 7, crashed false"},
		"a crash":            {"a", "a", crash, "writes 7, crashed true"},
		"a move to Consul":   {"", "a", crash, "writes 0, crashed false"},
		"a move from Consul": {"a", "", (*Folder).End, "has belonged to a fleet"},
		"another prefix":     {"a", "b", (*Folder).End, `prefix "a", not "b"`},
		"a retired store":    {"", "", (*Folder).Retire, "was retired"},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir()
			first := open(t, path)
			_, err := serve(first, c.first)
			must(t, err, c.end(first))
			first.Close()

			past, err := serve(open(t, path), c.second)
			got := fmt.Sprintf("writes %d, crashed %v", past.Memory.FleetWrites, past.Crashed)
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
