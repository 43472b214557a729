package counter

import (
	"context"
	"sync/atomic"

	"example.com/idgen/daemon/internal/storage/store"
)

// A directory knows which counters existed when it was last read, scopes aside. Requests for those are not made-up, so
// maxLookups does not apply to them. It is read when the daemon starts, and again only after a request has met that limit.
type directory struct {
	keys    atomic.Pointer[map[string]struct{}]
	current atomic.Bool
}

func (d *directory) has(key string) bool {
	keys := d.keys.Load()
	if keys == nil {
		return false
	}
	_, ok := (*keys)[key]
	return ok
}

// refreshDirectory reads the directory if that is due.
func (a *Allocator) refreshDirectory(ctx context.Context) error {
	if a.directory.current.Swap(true) {
		return nil
	}
	found := map[string]struct{}{}
	for _, kind := range a.config.Kinds {
		if kind.Parent != nil {
			continue
		}
		keys, err := store.Keys(ctx, a.config.Store, kind.Folder)
		if err != nil {
			a.directory.current.Store(false)
			return err
		}
		for _, key := range keys {
			found[key] = struct{}{}
		}
	}
	a.directory.keys.Store(&found)
	return nil
}
