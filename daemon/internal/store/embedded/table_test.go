package embedded

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
)

func scope(i int) string { return fmt.Sprintf("scopes/f/%06d", i) }

// addScopes writes scopes and then the key "fleet", which moves the scopes to the archive of a store that had no log.
func addScopes(t *testing.T, s *Store, count int) {
	t.Helper()
	ops := make([]store.Op, count)
	for i := range ops {
		ops[i] = put(scope(i), 0, i)
	}
	_, err := s.Commit(t.Context(), ops...)
	check(t, err)
	_, index := number(s, "fleet")
	_, err = s.Commit(t.Context(), put("fleet", index, 1))
	check(t, err)
}

// The values are long, so that scopes go through several archives while the store is compared with a plain table.
func TestArchivingChangesNothingThatACallerSees(t *testing.T) {
	t.Parallel()
	s, model, random := newStore(t), store.NewTable(), rand.New(rand.NewPCG(1, 0))
	model.Index = firstIndex
	archives := map[any]bool{}
	for step := range 150 {
		keys := []string{scope(random.IntN(60)), fmt.Sprint("scopes/g/", random.IntN(9)), fmt.Sprint("machines/", random.IntN(3))}
		var ops []store.Op
		for _, entry := range model.Read(keys...) {
			ops = append(ops, store.Op{Verb: store.Verb(random.IntN(4)), Over: entry, Value: fmt.Appendf(nil, `"%09000d"`, step)})
		}
		if step%7 == 0 {
			ops[0].Over.Index = firstIndex
		}
		if step%20 == 0 {
			model.LetGo(holder)
			check(t, s.LetGo(t.Context()))
		}
		want, wantErr := model.Commit(holder, ops...)
		if got, err := s.Commit(t.Context(), ops...); got != want || !errors.Is(err, wantErr) {
			t.Fatalf("commit %d gave %d, %v; want %d, %v", step, got, err, want, wantErr)
		}
		prefix := []string{"", "scopes/", "scopes/f/00003", "scopes/g/", "machines/"}[step%5]
		keys = append(keys, scope(random.IntN(60)), "scopes/", "scopes/z")
		read, readErr := s.Read(t.Context(), keys...)
		listed, err := s.List(t.Context(), prefix)
		check(t, readErr, err)
		got := append(read, listed...)
		for i := range got {
			got[i].History = store.Unknown
		}
		if !reflect.DeepEqual(got, append(model.Read(keys...), model.List(prefix)...)) {
			t.Fatalf("after commit %d, the keys %q or the list of %q differ", step, keys, prefix)
		}
		archives[s.saved.archive] = true
	}
	if len(archives) < 4 {
		t.Errorf("there were only %d archives", len(archives))
	}
}

func TestScopesStayOnDisk(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	for _, key := range []string{"a", "b"} { // so that there is a log, which is not yet due to be written anew
		_, err := s.Commit(t.Context(), store.Entry{Key: key}.Put(fmt.Appendf(nil, `"%0900000d"`, 0)))
		check(t, err)
	}
	const count = maxScopesInMemory + 1
	addScopes(t, s, count)
	for _, s := range []*Store{s, reopen(t, s)} {
		keys, err := s.Keys(t.Context(), scopes)
		if value, _ := number(s, scope(777)); err != nil || len(keys) != count || value != 777 || len(s.saved.folders[scopes]) > 0 {
			t.Errorf("%d scopes are listed (%v), one is %d, and %d are in memory", len(keys), err, value, len(s.saved.folders[scopes]))
		}
	}
}

func TestADamagedScopeIsAnErrorThatSparesOtherKeys(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	addScopes(t, s, 1000)
	log, err := os.ReadFile(s.pathOf("store.1.log"))
	check(t, err, os.WriteFile(s.pathOf("store.1.log"), []byte(strings.Replace(string(log), scope(7), scope(8), 1)), 0o600))
	s = reopen(t, s)

	_, readErr := s.Read(t.Context(), scope(7))
	_, listErr := s.List(t.Context(), scopes)
	_, commitErr := s.Commit(t.Context(), put(scope(7), 0, 0))
	for _, err := range []error{readErr, listErr, commitErr} {
		if !errors.Is(err, record.ErrUnreadable) {
			t.Errorf("want an error about damage, got %v", err)
		}
	}
	_, err = s.Commit(t.Context(), put("fleet", firstIndex, 2), put(scope(999), firstIndex, 1000))
	check(t, err)
}

func TestAnEntryThatChangesWhileItIsListedCannotBeOverwritten(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	addScopes(t, s, 1000)
	var last store.Entry
	check(t, s.saved.walk(scopes, func(entry store.Entry) {
		if last = entry; entry.Key == scope(0) {
			_, index := number(s, scope(999))
			_, err := s.Commit(t.Context(), put(scope(999), index, 5000))
			check(t, err)
		}
	}))
	if _, err := s.Commit(t.Context(), last.Put([]byte("1000"))); !errors.Is(err, store.ErrConflict) {
		t.Errorf("a write over %+v gave %v", last, err)
	}
}

func TestOnlyArchivedScopesWaitForADiskThatDoesNotRead(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	addScopes(t, s, 1000)
	hung := make(chan struct{})
	defer close(hung)
	for range maxDiskReads {
		ctx, cancel := context.WithCancel(t.Context())
		if err := s.readDisk(ctx, func() error { cancel(); <-hung; return nil }); !errors.Is(err, context.Canceled) {
			t.Fatalf("a read that hangs gave %v", err)
		}
	}
	_, readErr := s.Read(t.Context(), "fleet", "machines/1")
	_, listErr := s.List(t.Context(), "machines/")
	check(t, readErr, listErr)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := s.Read(ctx, scope(7)); !strings.Contains(fmt.Sprint(err), "the disk of the state folder") {
		t.Errorf("reading a scope gave %v", err)
	}
}
