package embedded

import (
	"encoding/json"
	"hash/maphash"
	"slices"
	"strings"
	"sync"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/store"
)

const (
	// scopes is the folder whose entries move to the archive.
	scopes = "scopes/"
	// firstIndex is the index of an entry that has not changed since the store was opened.
	firstIndex = 1
)

// table is the store as it is on disk. Only the goroutine that writes changes it, so that one may read it without mu.
type table struct {
	mu      sync.RWMutex
	folders map[string]map[string]json.RawMessage // by the first part of the key, so that listing one folder does not pay for the others
	archive *durable.Archive                      // has the scopes that folders lacks
	holders map[string]string
	history store.History

	// changes has the index of each key that has changed, by its hash, which takes less room than a scope's key.
	// Two keys with one hash would cost no more than a needless conflict.
	changes map[uint64]uint64
	seed    maphash.Seed
	index   uint64 // of the last change
}

func newTable() *table {
	return &table{
		folders: map[string]map[string]json.RawMessage{}, holders: map[string]string{}, history: store.Unbroken,
		changes: map[uint64]uint64{}, seed: maphash.MakeSeed(), index: firstIndex,
	}
}

// folderOf returns a key up to and including its first slash, or nothing if it has none.
func folderOf(key string) string { return key[:strings.IndexByte(key, '/')+1] }

// reachesScopes reports whether a scope's key can start with prefix.
func reachesScopes(prefix string) bool {
	return folderOf(prefix) == scopes || strings.HasPrefix(scopes, prefix)
}

func (t *table) put(key string, value json.RawMessage) {
	folder := folderOf(key)
	if t.folders[folder] == nil {
		t.folders[folder] = map[string]json.RawMessage{}
	}
	t.folders[folder][key] = value
}

// entry returns the entry that a key has if it exists.
func (t *table) entry(key string, value []byte) store.Entry {
	index := max(t.changes[maphash.String(t.seed, key)], firstIndex)
	return store.Entry{Key: key, Value: value, Index: index, Holder: t.holders[key], History: t.history}
}

// read returns entries as of this moment. If some are on disk, it also returns the function that fills those in.
func (t *table) read(keys []string) (entries []store.Entry, complete func() error) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	entries = make([]store.Entry, len(keys))
	var onDisk []*store.Entry
	for i, key := range keys {
		value, inMemory := t.folders[folderOf(key)][key]
		entries[i] = t.entry(key, value)
		if !inMemory && folderOf(key) == scopes {
			onDisk = append(onDisk, &entries[i])
		} else if !inMemory {
			entries[i] = store.Entry{Key: key}
		}
	}
	if len(onDisk) == 0 {
		return entries, nil
	}
	archive := t.archive
	return entries, func() (err error) {
		for _, entry := range onDisk {
			if entry.Value, err = archive.Get(entry.Key); err != nil {
				return err
			} else if entry.Value == nil {
				*entry = store.Entry{Key: entry.Key}
			}
		}
		return nil
	}
}

// walk passes the entries whose keys start with prefix to visit, in order, with the values that they have at this moment.
func (t *table) walk(prefix string, visit func(store.Entry)) error {
	t.mu.RLock()
	inMemory, archive, began := t.sorted(prefix), t.archive, t.index
	t.mu.RUnlock()
	if !reachesScopes(prefix) {
		archive = &durable.Archive{}
	}
	return archive.Walk(prefix, inMemory, func(found durable.Entry) bool {
		if !strings.HasPrefix(found.Key, prefix) {
			return false
		}
		t.mu.RLock()
		entry := t.entry(found.Key, found.Value)
		t.mu.RUnlock()
		//safeguard:listed-index
		if entry.Index > began { // The value is out of date by now, so its index must be too.
			entry.Index = firstIndex
		}
		visit(entry)
		return true
	})
}

// sorted returns the entries in memory whose keys start with prefix.
func (t *table) sorted(prefix string) []durable.Entry {
	var entries []durable.Entry
	for folder, values := range t.folders {
		if folder != folderOf(prefix) && !strings.HasPrefix(folder, prefix) {
			continue
		}
		for key, value := range values {
			if strings.HasPrefix(key, prefix) {
				entries = append(entries, durable.Entry{Key: key, Value: value})
			}
		}
	}
	slices.SortFunc(entries, func(a, b durable.Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries
}

// The methods below are for the goroutine that writes.

// contents is a durable.Change.Table.
func (t *table) contents() (archived []durable.Entry, others durable.Entries) {
	return t.sorted(scopes), func(yield func(string, json.RawMessage) bool) {
		for folder, values := range t.folders {
			if folder == scopes {
				continue
			}
			for key, value := range values {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

// useArchive drops the scopes from memory if a new archive has them all.
func (t *table) useArchive(archive *durable.Archive) {
	if archive != t.archive {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.archive = archive
		delete(t.folders, scopes)
	}
}

// newDraft returns a table on which to try changes. It starts with the keys that are held, without their values.
func (t *table) newDraft() *store.Table {
	draft := &store.Table{Entries: map[string]store.Entry{}, Index: t.index}
	for key := range t.holders {
		draft.Entries[key] = t.entry(key, nil)
	}
	return draft
}

// extend adds the keys of some ops to a draft, unless it has them.
func (t *table) extend(draft *store.Table, ops []store.Op) error {
	var keys []string
	for _, op := range ops {
		if _, ok := draft.Entries[op.Over.Key]; !ok {
			keys = append(keys, op.Over.Key)
		}
	}
	entries, complete := t.read(keys)
	if complete != nil {
		if err := complete(); err != nil {
			return err
		}
	}
	for _, entry := range entries {
		draft.Entries[entry.Key] = entry
	}
	return nil
}

// adopt lets reads see the values that were written, and the indexes and holders of their draft.
func (t *table) adopt(draft *store.Table, written map[string]json.RawMessage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, value := range written {
		t.put(key, value)
		t.history = store.Unbroken
	}
	for key, entry := range draft.Entries {
		if entry.Index <= t.index {
			continue
		}
		hash := maphash.String(t.seed, key)
		t.changes[hash] = max(t.changes[hash], entry.Index)
		if t.holders[key] = entry.Holder; entry.Holder == "" {
			delete(t.holders, key)
		}
	}
	t.index = draft.Index
}
