package counter

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/store"
)

// mostListings bounds the walks that can be taken up again at one time.
const mostListings = 4

// A listing is the keys that a walk did not come to. Consul cannot list from a key on, so each page would otherwise list them all.
type listing struct {
	prefix, after string // of the walk that would go on from here, as keys
	keys          []string
	usedAt        time.Duration // on the monotonic clock
}

// Walk calls visit with the counters of a kind whose names start with prefix and sort above after, in order, until
// visit returns false. It remembers none of them. If some are unreadable, it visits the others and returns record.ErrUnreadable.
//
// A walk that soon goes on where another stopped reads fresh records, but misses the names that are newer than the first walk.
func (a *Allocator) Walk(ctx context.Context, kind *Kind, prefix, after string, visit func(Named) bool) error {
	rest, err := a.listingFrom(ctx, kind.Folder+prefix, kind.Folder+after)
	if err != nil {
		return err
	}
	var unreadable []error
	for len(rest.keys) > 0 {
		entries, err := a.config.Store.Read(ctx, rest.keys[:min(len(rest.keys), a.config.Store.MaxOps(), mostBatch)]...)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			// Consul's web interface makes a key for a folder, which has no valid name.
			if name := strings.TrimPrefix(entry.Key, kind.Folder); entry.Exists() && kind.CheckName(name) == nil {
				r, err := kind.Decode(name, entry.Value)
				if err != nil {
					unreadable = append(unreadable, err)
				} else if !visit(Named{kind, name, r}) {
					a.keepListing(rest)
					return errors.Join(unreadable...)
				}
			}
			rest.after, rest.keys = entry.Key, rest.keys[1:]
		}
	}
	return errors.Join(unreadable...)
}

// listingFrom returns the keys that start with prefix and sort above after.
func (a *Allocator) listingFrom(ctx context.Context, prefix, after string) (listing, error) {
	if kept, ok := a.takeListing(prefix, after); ok {
		return kept, nil
	}
	keys, err := store.Keys(ctx, a.config.Store, prefix)
	start, found := slices.BinarySearch(keys, after)
	if found {
		start++
	}
	return listing{prefix: prefix, after: after, keys: keys[start:]}, err
}

func (a *Allocator) takeListing(prefix, after string) (listing, bool) {
	now := a.config.Clock.Now().Mono
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, l := range a.listings {
		if l.prefix == prefix && l.after == after && now-l.usedAt <= recently {
			a.listings = slices.Delete(a.listings, i, i+1)
			return l, true
		}
	}
	return listing{}, false
}

func (a *Allocator) keepListing(l listing) {
	if len(l.keys) <= mostBatch {
		return // So few cost little to list again.
	}
	l.usedAt = a.config.Clock.Now().Mono
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listings = append(slices.Delete(a.listings, 0, max(len(a.listings)-mostListings+1, 0)), l)
}
