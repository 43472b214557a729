package stores

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/daemon/test/internal/harness"
)

// opener gives one more process's access to the same store, with holds that last for holdTTL.
type opener func(holdTTL time.Duration) subject

// keepsTheContract tests the rules of every store, each on an empty one.
func keepsTheContract(t *testing.T, empty func(*testing.T) opener) {
	for name, rule := range map[string]func(subject){
		"reads":          readsShowWhatWasCommitted,
		"keys":           keysAreListedInOrder,
		"conflicts":      aStaleIndexFailsTheWholeCommit,
		"same value":     writingTheSameValueIsAChange,
		"holds":          aHoldLastsUntilItIsFreed,
		"letting go":     lettingGoEndsHoldsAndKeepsValues,
		"races":          oneOfManyWritersWins,
		"checked races":  checksHoldUntilTheCommit,
		"holds at once":  concurrentHoldsHaveOneHolder,
		"largest commit": theLargestCommitFits,
		"wait":           waitEndsOnAChangeOrAtItsLimit,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rule(empty(t)(time.Hour))
		})
	}
}

// keepsTheSharedContract adds the rules of a store that several processes use.
func keepsTheSharedContract(t *testing.T, empty func(*testing.T) opener) {
	keepsTheContract(t, empty)
	for name, rule := range map[string]func(opener){
		"taking over":      aHoldOrFreeTakesTheKeyFromAnother,
		"largest takeover": theLargestCommitFitsOverAnothersHolds,
		"others' holds":    lettingGoLeavesOthersHolds,
		"expiry":           aHoldRunsOutAndCanBeTakenAgain,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rule(empty(t))
		})
	}
}

func readsShowWhatWasCommitted(s subject) {
	index := s.commit(nil, s.op(store.Put, "f/b", 2), s.op(store.Put, "f/B", 1), s.op(store.Put, "fa", 3))
	history := s.read("fa").History
	if history == store.Broken {
		s.Error("the history of a new value is broken")
	}
	upper := store.Entry{Key: "f/B", Value: number(1), Index: index, History: history}
	lower := store.Entry{Key: "f/b", Value: number(2), Index: index, History: history}

	entries, err := s.Read(s.Context(), "f/b", "f", "f/B", "f/b", "f/none")
	s.is(err, nil)
	s.equal(entries, []store.Entry{lower, {Key: "f"}, upper, lower, {Key: "f/none"}})
	entries, err = s.List(s.Context(), "f/")
	s.is(err, nil)
	s.equal(entries, []store.Entry{upper, lower})
	for _, folder := range []string{"empty/", "f_"} {
		entries, err = s.List(s.Context(), folder)
		s.is(err, nil)
		s.equal(len(entries), 0)
	}
}

func keysAreListedInOrder(s subject) {
	for _, key := range []string{"f/d", "f/a_", "f/a-", "f/c", "f/Z", "g/a"} {
		s.write(store.Put, key, 1)
	}
	keys, err := store.Keys(s.Context(), s.Store, "f/")
	s.is(err, nil)
	s.equal(keys, []string{"f/Z", "f/a-", "f/a_", "f/c", "f/d"})
}

func aStaleIndexFailsTheWholeCommit(s subject) {
	first, second := s.write(store.Put, "a", 1), s.write(store.Put, "a", 2)
	for _, stale := range []store.Entry{first, {Key: "a"}, {Key: "missing", Index: second.Index}} {
		for _, verb := range []store.Verb{store.Check, store.Put, store.Hold, store.Free} {
			s.commit(store.ErrConflict, s.op(store.Put, "b", 1), store.Op{Verb: verb, Over: stale, Value: number(9)})
		}
	}
	s.equal([]bool{s.read("b").Exists(), s.read("missing").Exists()}, []bool{false, false})
	third := s.commit(nil, second.Check(), s.read("missing").Check(), s.op(store.Put, "b", 1))
	s.equal([]uint64{s.read("a").Index, s.read("missing").Index, s.read("b").Index}, []uint64{second.Index, 0, third})
	s.commit(nil, second.Check(), s.read("missing").Check())
}

func writingTheSameValueIsAChange(s subject) {
	for _, verb := range []store.Verb{store.Put, store.Hold, store.Free} {
		again := store.Op{Verb: verb, Over: s.write(verb, "a", 1), Value: number(1)}
		s.commit(nil, again)
		s.commit(store.ErrConflict, again)
	}
}

func aHoldLastsUntilItIsFreed(s subject) {
	holder := s.write(store.Hold, "a", 1).Holder
	if holder == "" {
		s.Fatal("a held key has no holder")
	}
	s.equal(s.write(store.Hold, "a", 2).Holder, holder)
	s.equal(s.write(store.Hold, "b", 1).Holder, holder)
	s.equal(s.write(store.Put, "a", 3).Holder, holder)
	s.equal(s.write(store.Free, "a", 4).Holder, "")
	s.equal(s.write(store.Free, "a", 5).Holder, "")
	s.equal(s.write(store.Put, "a", 6).Holder, "")
	s.equal(s.write(store.Free, "c", 1).Holder, "")
	s.equal(s.read("b").Holder, holder)
}

func lettingGoEndsHoldsAndKeepsValues(s subject) {
	s.is(s.LetGo(s.Context()), nil)
	held := s.write(store.Hold, "a", 1)
	s.is(s.LetGo(s.Context()), nil)
	s.is(s.LetGo(s.Context()), nil)
	entry := s.read("a")
	s.equal([]any{entry.Holder, entry.Value, entry.History}, []any{"", held.Value, held.History})
	s.commit(store.ErrConflict, held.Put(number(2)))
	if s.write(store.Hold, "b", 1).Holder == "" {
		s.Error("a later hold has no holder")
	}
}

// winners commits all at once, and returns how many succeeded.
func (s subject) winners(commits ...[]store.Op) int {
	var wins atomic.Int64
	var writers sync.WaitGroup
	for _, ops := range commits {
		writers.Go(func() {
			if _, err := s.Commit(s.Context(), ops...); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, store.ErrConflict) {
				s.Error(err)
			}
		})
	}
	writers.Wait()
	return int(wins.Load())
}

func oneOfManyWritersWins(s subject) {
	for round := range 4 { // In the first, the key is missing.
		var commits [][]store.Op
		for i := range 16 {
			commits = append(commits, []store.Op{s.op(store.Put, "a", round*16+i)})
		}
		s.equal(s.winners(commits...), 1)
	}
}

// Each of two commits checks the key that the other writes, so whichever comes second must fail.
func checksHoldUntilTheCommit(s subject) {
	for round := range 60 { // The keys are missing in every other one.
		a, b := s.read(fmt.Sprint("a", round/2)), s.read(fmt.Sprint("b", round/2))
		s.equal(s.winners([]store.Op{a.Check(), b.Put(number(round))}, []store.Op{b.Check(), a.Put(number(round))}), 1)
	}
}

func concurrentHoldsHaveOneHolder(s subject) {
	rules := s.write(store.Put, "rules", 1)
	var commits [][]store.Op
	for i := range 16 {
		commits = append(commits, []store.Op{rules.Check(), s.read("missing").Check(), s.op(store.Hold, fmt.Sprint("f/", i), i)})
	}
	s.equal(s.winners(commits...), 16)
	entries, err := s.List(s.Context(), "f/")
	s.is(err, nil)
	holders := map[string]int{}
	for _, entry := range entries {
		holders[entry.Holder]++
	}
	s.equal([]int{holders[entries[0].Holder], holders[""]}, []int{16, 0})
}

func theLargestCommitFits(s subject) {
	for i, verb := range []store.Verb{store.Hold, store.Hold, store.Free, store.Put} {
		s.writeMost(verb, i)
	}
}

func waitEndsOnAChangeOrAtItsLimit(s subject) {
	first := s.write(store.Put, "a", 1)
	start := time.Now()
	s.is(s.Wait(s.Context(), "a", first.Index, 50*time.Millisecond), nil)
	if waited := time.Since(start); waited < 50*time.Millisecond {
		s.Errorf("with no change, Wait returned after %v", waited)
	}
	s.write(store.Put, "a", 2)
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	s.is(s.Wait(ctx, "a", first.Index, 5*time.Minute), nil)
}

func aHoldOrFreeTakesTheKeyFromAnother(open opener) {
	first, second, third := open(time.Hour), open(time.Hour), open(time.Hour)
	held := first.write(store.Hold, "a", 1)
	second.equal(second.write(store.Put, "a", 2).Holder, held.Holder)
	if holder := second.write(store.Hold, "a", 3).Holder; holder == "" || holder == held.Holder {
		second.Errorf("the holder went from %q to %q", held.Holder, holder)
	}
	first.commit(store.ErrConflict, store.Op{Verb: store.Hold, Over: held, Value: number(9)})
	third.equal(third.write(store.Free, "a", 4).Holder, "")
}

func theLargestCommitFitsOverAnothersHolds(open opener) {
	first, second := open(time.Hour), open(time.Hour)
	before, after := first.writeMost(store.Hold, 1), second.writeMost(store.Hold, 2)
	if after[0].Holder == before[0].Holder {
		second.Error("the holder has not changed")
	}
	first.writeMost(store.Free, 3)
}

func lettingGoLeavesOthersHolds(open opener) {
	first, second := open(time.Hour), open(time.Hour)
	first.write(store.Hold, "a", 1)
	first.write(store.Hold, "b", 1)
	taken := second.write(store.Hold, "b", 2)
	first.is(first.LetGo(first.Context()), nil)
	first.equal([]any{first.read("a").Holder, first.read("b")}, []any{"", taken})
}

func aHoldRunsOutAndCanBeTakenAgain(open opener) {
	s := open(time.Second)
	s.commit(nil, s.op(store.Hold, "a", 1))
	held := s.read("a")
	harness.Eventually(s, "the hold to run out", func() error {
		if holder := s.read("a").Holder; holder != "" {
			return fmt.Errorf("%s holds the key", holder)
		}
		return nil
	})
	s.equal(s.read("a").Value, number(1))
	if held.Holder != "" { // On a very slow machine it had run out before it was read.
		s.commit(store.ErrConflict, held.Put(number(9)))
	}
	s.commit(nil, s.op(store.Hold, "a", 2))
}
