package embedded

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/store"
)

func TestAnyTraceOfAStoreRulesOutAFreshStart(t *testing.T) {
	t.Parallel()
	for _, lost := range [][]string{{"store.json", "state.json"}, {"store.json", "store.1.log"}} {
		s := newStore(t)
		addScopes(t, s, 1000)
		for _, name := range lost {
			check(t, os.Remove(s.pathOf(name)))
		}
		s.folder.Close()
		if _, err := openAt(t, s.folder.Path()); !strings.Contains(fmt.Sprint(err), "store.json is missing") {
			t.Errorf("without %v, Open gave %v", lost, err)
		}
	}
}

func TestACopyHasABrokenHistoryUntilItIsWritten(t *testing.T) {
	t.Parallel()
	original, path := newStore(t), t.TempDir()
	addScopes(t, original, 1000)
	check(t, os.CopyFS(path, os.DirFS(original.folder.Path())))
	wantHistory := func(s *Store, want store.History) {
		t.Helper()
		entries, err := s.Read(t.Context(), "fleet", scope(7), "missing")
		check(t, err)
		if entries[0].History != want || entries[1].History != want || entries[2].History != store.Unknown {
			t.Fatalf("want the history %v, got %+v", want, entries)
		}
	}
	wantHistory(reopen(t, original), store.Unbroken)

	s, err := openAt(t, path)
	check(t, err)
	_, beginErr := s.folder.Begin("")
	_, err = s.Commit(t.Context(), store.Entry{Key: "missing"}.Check())
	check(t, beginErr, err, s.LetGo(t.Context()))
	if _, err := s.Commit(t.Context(), put("fleet", 0, 1)); err == nil {
		t.Fatal("a stale commit passed")
	}
	if _, err := Retire(s.folder); !strings.Contains(fmt.Sprint(err), "is a copy") {
		t.Errorf("retiring a copy gave %v", err)
	}
	wantHistory(s, store.Broken)
	s = reopen(t, s)
	wantHistory(s, store.Broken)

	_, err = s.Commit(t.Context(), put("new", 0, 1))
	check(t, err)
	wantHistory(s, store.Unbroken)
	wantHistory(reopen(t, s), store.Unbroken)
}
