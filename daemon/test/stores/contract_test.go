package stores

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/internal/store/consul"
	"example.com/idgen/daemon/internal/store/embedded"
	"example.com/idgen/daemon/test/internal/harness"
)

// subject is a store with short ways to call it.
type subject struct {
	*testing.T
	store.Store
}

func TestContract(t *testing.T) {
	server := harness.StartConsul(t, harness.ConsulOptions{})
	var prefixes atomic.Int64
	stores := map[string]func(*testing.T) (store.Store, error){
		"consul": func(*testing.T) (store.Store, error) {
			return consul.New(server.Addr, fmt.Sprint("contract/", prefixes.Add(1)), time.Minute)
		},
		"local": func(t *testing.T) (store.Store, error) {
			path := filepath.Join(t.TempDir(), "store.json")
			if err := embedded.Create(path); err != nil {
				return nil, err
			}
			return embedded.Open(path)
		},
	}
	rules := map[string]func(subject){
		"reads":          readsShowWhatWasCommitted,
		"conflicts":      aStaleIndexFailsTheWholeCommit,
		"locks":          oneSessionHoldsALock,
		"session's end":  aSessionsEndUnlocksAndKeepsTheValue,
		"races":          oneOfManyWritersWins,
		"largest commit": theLargestCommitFits,
		"wait":           waitEndsOnAChangeOrAtItsLimit,
	}
	for storeName, open := range stores {
		for ruleName, rule := range rules {
			t.Run(storeName+"/"+ruleName, func(t *testing.T) {
				s, err := open(t)
				if err != nil {
					t.Fatal(err)
				}
				rule(subject{t, s})
			})
		}
	}
}

func (s subject) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got the error %v, want %v", err, want)
	}
}

func (s subject) commit(want error, ops ...store.Op) uint64 {
	s.Helper()
	before := s.read(ops[0].Key)
	receipt, err := s.Commit(s.Context(), ops...)
	s.is(err, want)
	if err == nil {
		s.equal(receipt.FirstValue, before.Value)
	}
	return receipt.Index
}

func (s subject) read(key string) store.Entry {
	s.Helper()
	entries, err := s.Read(s.Context(), key)
	s.is(err, nil)
	return entries[0]
}

func (s subject) session() string {
	s.Helper()
	session, err := s.OpenSession(s.Context(), time.Hour)
	s.is(err, nil)
	return session
}

func (s subject) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("got %+v, want %+v", got, want)
	}
}

func op(verb store.Verb, key string, index uint64, value int, session string) store.Op {
	return store.Op{Verb: verb, Key: key, Index: index, Value: fmt.Append(nil, value), Session: session}
}

func readsShowWhatWasCommitted(s subject) {
	index := s.commit(nil, op(store.Put, "f/b", 0, 2, ""), op(store.Put, "f/a", 0, 1, ""), op(store.Put, "fa", 0, 3, ""))
	a, b := store.Entry{Key: "f/a", Value: []byte("1"), Index: index}, store.Entry{Key: "f/b", Value: []byte("2"), Index: index}

	entries, err := s.Read(s.Context(), "f/b", "f", "f/a", "f/b", "f/none")
	s.is(err, nil)
	s.equal(entries, []store.Entry{b, {Key: "f"}, a, b, {Key: "f/none"}})
	entries, err = s.List(s.Context(), "f/")
	s.is(err, nil)
	s.equal(entries, []store.Entry{a, b})
	entries, err = s.List(s.Context(), "empty/")
	s.is(err, nil)
	s.equal(len(entries), 0)
}

func aStaleIndexFailsTheWholeCommit(s subject) {
	first := s.commit(nil, op(store.Put, "a", 0, 1, ""))
	second := s.commit(nil, op(store.Put, "a", first, 2, ""))
	for _, stale := range []store.Op{{Key: "a", Index: first}, {Key: "a"}, {Key: "missing", Index: second}} {
		s.commit(store.ErrConflict, op(store.Put, "b", 0, 1, ""), stale)
	}
	s.equal(s.read("b").Exists(), false)
	third := s.commit(nil, op(store.Put, "b", 0, 1, ""), store.Op{Key: "a", Index: second}, store.Op{Key: "missing"})
	s.equal([]uint64{s.read("a").Index, s.read("b").Index}, []uint64{second, third})
}

func oneSessionHoldsALock(s subject) {
	mine, other := s.session(), s.session()
	index := s.commit(nil, op(store.Lock, "a", 0, 1, mine))
	s.commit(store.ErrConflict, op(store.Lock, "a", index, 9, other))
	s.commit(store.ErrConflict, op(store.Unlock, "a", index, 9, other))
	index = s.commit(nil, op(store.Lock, "a", index, 2, mine))
	index = s.commit(nil, op(store.Put, "a", index, 3, ""))
	s.equal(s.read("a"), store.Entry{Key: "a", Value: []byte("3"), Index: index, Session: mine})
	index = s.commit(nil, op(store.Unlock, "a", index, 4, mine))
	s.equal(s.read("a"), store.Entry{Key: "a", Value: []byte("4"), Index: index})
	s.commit(nil, op(store.Lock, "a", index, 5, other))
}

func aSessionsEndUnlocksAndKeepsTheValue(s subject) {
	session := s.session()
	index := s.commit(nil, op(store.Lock, "a", 0, 1, session))
	s.is(s.RenewSession(s.Context(), session), nil)
	s.is(s.EndSession(s.Context(), session), nil)
	s.is(s.EndSession(s.Context(), session), nil)
	s.is(s.RenewSession(s.Context(), session), store.ErrGone)

	entry := s.read("a")
	if entry.Session != "" || string(entry.Value) != "1" || entry.Index == index {
		s.Errorf("after the session's end the key is %+v; it was written at index %d", entry, index)
	}
	s.commit(store.ErrGone, op(store.Lock, "b", 0, 1, session))
}

func oneOfManyWritersWins(s subject) {
	index := s.commit(nil, op(store.Put, "a", 0, -1, ""))
	var wins atomic.Int64
	var writers sync.WaitGroup
	for i := range 16 {
		writers.Go(func() {
			if _, err := s.Commit(s.Context(), op(store.Put, "a", index, i, "")); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, store.ErrConflict) {
				s.Error(err)
			}
		})
	}
	writers.Wait()
	s.equal(wins.Load(), int64(1))
}

func theLargestCommitFits(s subject) {
	session := s.session()
	var ops []store.Op
	var keys []string
	for i := range min(s.MaxOps(), 1000) {
		keys = append(keys, fmt.Sprint("f/", i))
		ops = append(ops, op(store.Lock, keys[i], 0, i, session))
	}
	index := s.commit(nil, ops...)
	entries, err := s.Read(s.Context(), keys...)
	s.is(err, nil)
	for i, entry := range entries {
		s.equal(entry, store.Entry{Key: keys[i], Value: ops[i].Value, Index: index, Session: session})
	}
}

func waitEndsOnAChangeOrAtItsLimit(s subject) {
	first := s.commit(nil, op(store.Put, "a", 0, 1, ""))
	start := time.Now()
	s.is(s.Wait(s.Context(), "a", first, 50*time.Millisecond), nil)
	if waited := time.Since(start); waited < 50*time.Millisecond {
		s.Errorf("with no change, Wait returned after %v", waited)
	}
	s.commit(nil, op(store.Put, "a", first, 2, ""))
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	s.is(s.Wait(ctx, "a", first, 5*time.Minute), nil)
}
