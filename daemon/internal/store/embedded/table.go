package embedded

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"example.com/idgen/daemon/internal/store"
)

// table is the store as it is on disk. Only the goroutine that writes changes it, so that one may read it without mu.
type table struct {
	mu       sync.RWMutex
	folders  map[string]map[string]cell // by the first part of the key, so that listing one folder does not pay for the others
	locks    map[string]string          // the session of each key that is locked
	sessions map[string]bool
	index    uint64
}

type cell struct {
	value []byte
	index uint64
}

func newTable() *table {
	return &table{folders: map[string]map[string]cell{}, locks: map[string]string{}, sessions: map[string]bool{}, index: 1}
}

func folderOf(key string) string {
	folder, _, _ := strings.Cut(key, "/")
	return folder
}

func (t *table) get(key string) store.Entry {
	c := t.folders[folderOf(key)][key]
	return store.Entry{Key: key, Value: c.value, Index: c.index, Session: t.locks[key]}
}

func (t *table) put(entry store.Entry) {
	folder := folderOf(entry.Key)
	if t.folders[folder] == nil {
		t.folders[folder] = map[string]cell{}
	}
	t.folders[folder][entry.Key] = cell{entry.Value, entry.Index}
	if entry.Session == "" {
		delete(t.locks, entry.Key)
	} else {
		t.locks[entry.Key] = entry.Session
	}
}

func (t *table) read(keys []string) []store.Entry {
	t.mu.RLock()
	defer t.mu.RUnlock()
	entries := make([]store.Entry, len(keys))
	for i, key := range keys {
		entries[i] = t.get(key)
	}
	return entries
}

func (t *table) list(prefix string) []store.Entry {
	entries := []store.Entry{}
	t.mu.RLock()
	for folder, cells := range t.folders {
		if !strings.HasPrefix(folder, folderOf(prefix)) {
			continue
		}
		for key := range cells {
			if strings.HasPrefix(key, prefix) {
				entries = append(entries, t.get(key))
			}
		}
	}
	t.mu.RUnlock()
	slices.SortFunc(entries, func(a, b store.Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries
}

func (t *table) hasSession(session string) bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.sessions[session]
}

// The methods below are for the goroutine that writes.

// all is a durable.Entries.
func (t *table) all(yield func(string, json.RawMessage) bool) {
	for _, cells := range t.folders {
		for key, c := range cells {
			if !yield(key, c.value) {
				return
			}
		}
	}
}

// draft returns a copy of the part of the table that a batch can touch: the keys of its ops, and the keys that are locked.
func (t *table) draft(batch []*change) *store.Table {
	draft := &store.Table{Entries: map[string]store.Entry{}, Sessions: maps.Clone(t.sessions), Index: t.index}
	for key := range t.locks {
		draft.Entries[key] = t.get(key)
	}
	for _, c := range batch {
		for _, op := range c.ops {
			if entry := t.get(op.Key); entry.Exists() {
				draft.Entries[op.Key] = entry
			}
		}
	}
	return draft
}

// adopt lets reads see a draft.
func (t *table) adopt(draft *store.Table) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, entry := range draft.Entries {
		t.put(entry)
	}
	t.sessions, t.index = draft.Sessions, draft.Index
}
