package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/record"
)

const headName = "table.json"

type table = map[string]json.RawMessage

type tableHead struct {
	Recent table `json:"recent"`
	Log    *Log  `json:"log"`
}

// files is the contents of a folder, by name.
type files map[string][]byte

// rig is a journal with tiny limits, so that a few saves take it through all its paths, and the table that it must hold.
type rig struct {
	t       *testing.T
	folder  string
	journal *Journal
	want    table
	random  *rand.Rand
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, seed uint64) *rig {
	r := &rig{t: t, folder: t.TempDir(), journal: NewJournal(headName), want: table{}, random: rand.New(rand.NewPCG(seed, 0))}
	r.journal.limits = limits{carry: 20, garbage: 30, unarchived: 30, block: 40}
	check(t, r.save(table{}))
	return r
}

func (r *rig) save(changes table) error {
	head := func(recent table, log *Log) any { return tableHead{Recent: recent, Log: log} }
	err := inFolder(r.folder, func(folder *os.Root) error {
		return r.journal.Save(folder, Change{Entries: changes, Table: r.contents, Head: head})
	})
	if err == nil {
		maps.Copy(r.want, changes)
	}
	return err
}

// contents archives the keys that start with "a". Of those it names only the ones that the archive has wrong or lacks.
func (r *rig) contents() (archived []Entry, _ Entries) {
	others := table{}
	for _, key := range slices.Sorted(maps.Keys(r.want)) {
		if key[0] != 'a' {
			others[key] = r.want[key]
		} else if value, _ := r.journal.Archive().Get(key); !bytes.Equal(value, r.want[key]) {
			archived = append(archived, Entry{key, r.want[key]})
		}
	}
	return archived, maps.All(others)
}

func (r *rig) randomChanges() table {
	changes := table{}
	for range 1 + r.random.IntN(2) {
		keys := []string{"k\n", "k<", "a1", "a2", `a","value":`, "a\u2028"}
		changes[keys[r.random.IntN(len(keys))]] = fmt.Append(nil, r.random.Uint32())
	}
	return changes
}

func (r *rig) files() files {
	entries, err := os.ReadDir(r.folder)
	check(r.t, err)
	found := files{}
	for _, entry := range entries {
		found[entry.Name()], err = os.ReadFile(filepath.Join(r.folder, entry.Name()))
		check(r.t, err)
	}
	return found
}

func (r *rig) put(name string, contents []byte) {
	path := filepath.Join(r.folder, name)
	_ = os.Remove(path) // Truncating instead would make some file systems flush.
	check(r.t, os.WriteFile(path, contents, 0o600))
}

func (r *rig) putAll(all files) {
	for name, contents := range all {
		r.put(name, contents)
	}
}

// open reports whether the folder holds the table want.
func (r *rig) open(want table) (journal *Journal, same bool, err error) {
	path, got := filepath.Join(r.folder, headName), table{}
	var head tableHead
	if _, err := Load(path, &head); err != nil {
		return nil, false, err
	}
	journal, err = OpenJournal(path, head.Recent, head.Log, func(key string, value json.RawMessage) error {
		got[key] = value
		return nil
	})
	if err == nil {
		err = journal.Archive().Walk("", nil, func(entry Entry) bool {
			if got[entry.Key] == nil {
				got[entry.Key] = entry.Value
			}
			return true
		})
	}
	return journal, maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }), err
}

// restart goes on from the folder, which must hold all that was confirmed and nothing else.
func (r *rig) restart(when string) {
	r.t.Helper()
	journal, same, err := r.open(r.want)
	if err != nil || !same {
		r.t.Fatalf("%s, the folder does not give %s: %v\n%s", when, r.want, err, r.files())
	}
	journal.limits, journal.carried = r.journal.limits, r.journal.carried
	r.journal = journal
}

func eachSeed(t *testing.T, test func(*rig)) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(newRig(t, seed))
		})
	}
}

func TestACrashAtAnyByteOfASaveLosesNothing(t *testing.T) {
	eachSeed(t, func(r *rig) {
		logsWritten := map[string]bool{}
		for step := range 30 {
			before, confirmed := r.files(), maps.Clone(r.want)
			check(r.t, r.save(r.randomChanges()))
			r.restart("after a save")
			after, saved := r.files(), r.want

			r.want = confirmed
			r.putAll(before)
			for _, name := range append(new(LogNames(headName))[:], headName) {
				if bytes.Equal(before[name], after[name]) {
					continue
				}
				old, target := before[name], name
				if name == headName {
					old, target = nil, name+".new"
				} else {
					logsWritten[name] = true
				}
				for written := range len(after[name]) {
					r.put(target, append(bytes.Clone(after[name][:written+1]), old[min(written+1, len(old)):]...))
					r.restart(fmt.Sprintf("after a crash at byte %d of %s", written, target))
				}
			}
			// Every third save stays crashed, so that the next one has to cope with its remains.
			if step%3 > 0 {
				r.want = saved
				r.putAll(after)
				r.restart("after a crash before the old log was removed")
			}
		}
		if len(logsWritten) != 2 {
			r.t.Errorf("only these logs were written: %v", logsWritten)
		}
	})
}

func TestNoDamageAndNoOlderLogGivesAnotherTable(t *testing.T) {
	eachSeed(t, func(r *rig) {
		var history []files
		for range 25 {
			history = append(history, r.files())
			check(r.t, r.save(r.randomChanges()))
		}
		sound := r.files()
		if len(sound) != 2 || r.journal.log.Blocks < 2 {
			r.t.Fatalf("want a head and one log with several blocks, got %s", sound)
		}
		for name, whole := range sound {
			var versions [][]byte
			for i := range whole {
				flipped := bytes.Clone(whole)
				flipped[i] ^= 1 << r.random.IntN(8)
				versions = append(versions, whole[:i], flipped)
			}
			for _, older := range history {
				if name != headName && !bytes.Equal(older[name], whole) {
					versions = append(versions, older[name])
				}
			}
			for _, version := range versions {
				r.put(name, version)
				// A head may lose its last newline, or change the case of a field's name, and still say the same.
				_, same, err := r.open(r.want)
				if harmless := name == headName && same && err == nil; !harmless && !errors.Is(err, record.ErrUnreadable) {
					r.t.Errorf("%s as %q gives the error %v", name, version, err)
				}
			}
			r.put(name, whole)
		}
		check(r.t, os.Remove(filepath.Join(r.folder, r.journal.log.name(headName))))
		if _, _, err := r.open(r.want); !errors.Is(err, record.ErrUnreadable) || errors.Is(err, os.ErrNotExist) {
			r.t.Errorf("a missing log gives %v", err)
		}
		check(r.t, r.save(r.randomChanges()))
		r.restart("after a save that found the log missing")
	})
}

func TestASaveThatFailsNeverComesBack(t *testing.T) {
	eachSeed(t, func(r *rig) {
		obstacle := filepath.Join(r.folder, headName+".new")
		for range 60 {
			fails := r.random.IntN(2) == 0
			if fails {
				check(r.t, os.MkdirAll(obstacle, 0o700))
			}
			if err := r.save(r.randomChanges()); (err != nil) != fails {
				r.t.Fatalf("the save gave %v", err)
			}
			check(r.t, os.RemoveAll(obstacle))
			if _, same, err := r.open(r.want); !same || err != nil {
				r.t.Fatalf("the folder does not give %s: %v\n%s", r.want, err, r.files())
			}
		}
	})
}

func TestOnlyALargeTableGetsALog(t *testing.T) {
	r := newRig(t, 0)
	r.journal.limits = usualLimits
	value := json.RawMessage(`"` + strings.Repeat("x", 1000) + `"`)
	for i := range 40 {
		check(t, r.save(table{fmt.Sprint(i): value}))
		found := r.files()
		if hasLog := len(found) > 1; hasLog != (i > 8) || len(found[headName]) > 10_000 {
			t.Fatalf("with %d entries there are %d files, and the head has %d bytes: %.20s", i+1, len(found), len(found[headName]), found[headName])
		}
	}
}
