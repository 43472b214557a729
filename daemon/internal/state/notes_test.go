package state

import (
	"fmt"
	"maps"
	"testing"

	"example.com/idgen/daemon/internal/state/memory"
)

const manyCounters = 500

// rememberMany saves many counters, fifty at a time.
func rememberMany(t *testing.T, folder *Folder, prefix string) {
	all := map[string]memory.Counter{}
	for len(all) < manyCounters {
		update := memory.Update{AllCounters: maps.All(all)}
		update.Counters = map[string]memory.Counter{}
		for i := range 50 {
			update.Counters[fmt.Sprint("sequences/", len(all)+i)] = memory.Counter{Position: memory.Position{Next: 7}, Record: []byte(`{"next":"7"}`)}
		}
		maps.Copy(all, update.Counters)
		must(t, folder.Remember(prefix, update))
	}
}

func TestManyCountersAreRememberedUntilTheyAreForgotten(t *testing.T) {
	path := t.TempDir()
	first := open(t, path)
	rememberMany(t, first, "prefix")
	first.Close()
	for _, step := range []struct {
		forget string
		want   int
	}{{"pools/", manyCounters}, {"sequences/4", manyCounters - 111}, {"pools/", manyCounters - 111}} {
		folder := open(t, path)
		must(t, folder.Forget(step.forget))
		past, err := folder.Begin("prefix")
		if got := past.Memory.Counters; err != nil || len(got) != step.want || got["sequences/0"].Next != 7 {
			t.Errorf("without %s, the daemon remembers %d counters, not %d: %v", step.forget, len(got), step.want, err)
		}
		folder.Close()
	}
}

func TestAMoveToConsulLeavesTheEmbeddedCountersBehind(t *testing.T) {
	path := t.TempDir()
	for _, use := range []func(*Folder){
		func(f *Folder) { rememberMany(t, f, "") },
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
