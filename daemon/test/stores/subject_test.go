package stores

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"example.com/idgen/daemon/internal/store"
)

// subject is a store with short ways to call it.
type subject struct {
	*testing.T
	store.Store
}

func (s subject) is(err, want error) {
	s.Helper()
	if !errors.Is(err, want) {
		s.Fatalf("got the error %v, want %v", err, want)
	}
}

func (s subject) equal(got, want any) {
	s.Helper()
	if !reflect.DeepEqual(got, want) {
		s.Fatalf("got %+v, want %+v", got, want)
	}
}

func (s subject) commit(want error, ops ...store.Op) uint64 {
	s.Helper()
	index, err := s.Commit(s.Context(), ops...)
	s.is(err, want)
	return index
}

func (s subject) read(key string) store.Entry {
	s.Helper()
	entries, err := s.Read(s.Context(), key)
	s.is(err, nil)
	return entries[0]
}

// op returns an op over the key as it is now.
func (s subject) op(verb store.Verb, key string, value int) store.Op {
	s.Helper()
	return store.Op{Verb: verb, Over: s.read(key), Value: number(value)}
}

// write commits one op, and returns the key as it then reads.
func (s subject) write(verb store.Verb, key string, value int) store.Entry {
	s.Helper()
	index := s.commit(nil, s.op(verb, key, value))
	entry := s.read(key)
	s.equal(entry.Index, index)
	s.equal(entry.Value, number(value))
	return entry
}

// writeMost commits one op with the verb for as many keys as the store takes, and returns them as they then read.
func (s subject) writeMost(verb store.Verb, value int) []store.Entry {
	s.Helper()
	keys := make([]string, min(s.MaxOps(), 1000))
	for i := range keys {
		keys[i] = fmt.Sprint("f/", i)
	}
	entries, err := s.Read(s.Context(), keys...)
	s.is(err, nil)
	ops := make([]store.Op, len(keys))
	for i, entry := range entries {
		ops[i] = store.Op{Verb: verb, Over: entry, Value: number(value + i)}
	}
	index := s.commit(nil, ops...)
	entries, err = s.Read(s.Context(), keys...)
	s.is(err, nil)
	for i, entry := range entries {
		s.equal([]any{entry.Key, entry.Value, entry.Index, entry.Holder != ""}, []any{keys[i], ops[i].Value, index, verb == store.Hold})
	}
	return entries
}

func number(value int) []byte { return fmt.Append(nil, value) }
