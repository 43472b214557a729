package store

import "context"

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
