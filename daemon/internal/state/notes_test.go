package state

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/store"
)

const manyCounters = 500

// rememberMany saves many counters, fifty at a time, as a daemon in a fleet of the given format does.
func rememberMany(t *testing.T, folder *Folder, prefix string, format int) {
	all := map[string]memory.Counter{}
	for len(all) < manyCounters {
		update := memory.Update{AllCounters: maps.All(all)}
		update.Format, update.Counters = format, map[string]memory.Counter{}
		for i := range 50 {
			update.Counters[fmt.Sprint("sequences/", len(all)+i)] = memory.Counter{Position: memory.Position{Next: 7}, Record: []byte(`{"next":"7"}`)}
		}
		maps.Copy(all, update.Counters)
		must(t, folder.Remember(prefix, update))
	}
}

func TestManyCountersAreRememberedInEitherFormat(t *testing.T) {
	for _, format := range []int{1, 2} {
		path := t.TempDir()
		first := open(t, path)
		rememberMany(t, first, "prefix", format)
		must(t, first.End())
		first.Close()

		// This is all that the first release reads.
		var head notes
		must(t, durable.Load(filepath.Join(path, stateFile), &head))
		if whole := len(head.Memory.Recent) == manyCounters; head.Format != format || whole != (format == 1) {
			t.Errorf("in a fleet of format %d, state.json has format %d and %d counters", format, head.Format, len(head.Memory.Recent))
		}
		past, err := open(t, path).Begin("prefix")
		if got := past.Memory.Counters; err != nil || len(got) != manyCounters || got["sequences/0"].Next != 7 {
			t.Errorf("in format %d, the next daemon remembers %d counters: %v", format, len(got), err)
		}
	}
}

func TestAMoveToConsulLeavesTheEmbeddedCountersBehind(t *testing.T) {
	path := t.TempDir()
	for _, use := range []func(*Folder){
		func(f *Folder) { rememberMany(t, f, "", 2) },
		func(f *Folder) { must(t, f.Remember("prefix", memory.Update{})) },
	} {
		folder := open(t, path)
		use(folder)
		folder.Close()
	}
	if past, err := open(t, path).Begin("prefix"); err != nil || len(past.Memory.Counters) > 0 {
		t.Errorf("the daemon remembers %d counters: %v", len(past.Memory.Counters), err)
	}
}

func TestALogWithoutItsStoreIsNoFreshStart(t *testing.T) {
	path := t.TempDir()
	first := open(t, path)
	records, err := first.Embedded()
	must(t, err)
	for _, key := range []string{"a", "b"} {
		_, err = records.Commit(t.Context(), store.Op{Verb: store.Put, Key: key, Value: []byte(strings.Repeat("1", 10_000))})
		must(t, err)
	}
	must(t, os.Remove(filepath.Join(path, storeFile)))
	first.Close()
	var second *Folder
	for second == nil { // The lock goes when the store's writer has ended.
		second, _ = Open(path)
	}
	defer second.Close()
	if _, err := second.Embedded(); !strings.Contains(fmt.Sprint(err), "store.json is missing") {
		t.Errorf("got %v", err)
	}
}
