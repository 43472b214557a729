package store

import (
	"context"
	"slices"
)

// KeyLister is a Store for which listing keys costs much less than listing entries.
type KeyLister interface {
	// Keys returns the keys that start with prefix, in order.
	Keys(ctx context.Context, prefix string) ([]string, error)
}

// Keys returns the keys of any store that start with prefix, in order.
func Keys(ctx context.Context, s Store, prefix string) ([]string, error) {
	if lister, ok := s.(KeyLister); ok {
		return lister.Keys(ctx, prefix)
	}
	entries, err := s.List(ctx, prefix)
	keys := make([]string, len(entries))
	for i, entry := range entries {
		keys[i] = entry.Key
	}
	return keys, err
}

// Walk calls visit with the entries whose keys start with prefix and sort above after, in order, until visit returns false.
// From a KeyLister it reads only as many values as that takes, so the entries need not be of one moment.
func Walk(ctx context.Context, s Store, prefix, after string, visit func(Entry) bool) error {
	goesOn := func(entries []Entry) bool {
		return !slices.ContainsFunc(entries, func(entry Entry) bool { return entry.Exists() && entry.Key > after && !visit(entry) })
	}
	lister, ok := s.(KeyLister)
	if !ok {
		entries, err := s.List(ctx, prefix)
		goesOn(entries)
		return err
	}
	keys, err := lister.Keys(ctx, prefix)
	if err != nil {
		return err
	}
	start, _ := slices.BinarySearch(keys, after)
	for part := range slices.Chunk(keys[start:], s.MaxOps()) {
		entries, err := s.Read(ctx, part...)
		if err != nil || !goesOn(entries) {
			return err
		}
	}
	return nil
}
