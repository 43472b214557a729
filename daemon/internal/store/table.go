package store

import (
	"maps"
	"slices"
	"strings"
)

// Table is the rules of a Store as plain data in memory. It is not safe for concurrent use.
type Table struct {
	Entries map[string]Entry
	Index   uint64 // of the last change
}

// NewTable returns an empty table.
func NewTable() *Table { return &Table{Entries: map[string]Entry{}} }

// Clone returns a copy that later changes to either do not affect.
func (t *Table) Clone() *Table { return &Table{Entries: maps.Clone(t.Entries), Index: t.Index} }

// Read is Store.Read.
func (t *Table) Read(keys ...string) []Entry {
	entries := make([]Entry, len(keys))
	for i, key := range keys {
		entries[i] = t.Entries[key]
		entries[i].Key = key
	}
	return entries
}

// List is Store.List.
func (t *Table) List(folder string) []Entry {
	var keys []string
	for key := range t.Entries {
		if strings.HasPrefix(key, folder) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return t.Read(keys...)
}

// Commit is Store.Commit for the process that holder names.
func (t *Table) Commit(holder string, ops ...Op) (uint64, error) {
	for _, op := range ops {
		//safeguard:index-check
		if t.Entries[op.Over.Key].Index != op.Over.Index {
			return 0, ErrConflict
		}
	}
	t.Index++
	for _, op := range ops {
		entry := Entry{Key: op.Over.Key, Value: op.Value, Index: t.Index}
		switch op.Verb {
		case Check:
			continue
		case Put:
			entry.Holder = t.Entries[entry.Key].Holder
		case Hold:
			entry.Holder = holder
		case Free:
		}
		t.Entries[entry.Key] = entry
	}
	return t.Index, nil
}

// LetGo is Store.LetGo for the process that holder names.
func (t *Table) LetGo(holder string) {
	t.Index++
	for key, entry := range t.Entries {
		if entry.Holder == holder {
			t.Entries[key] = Entry{Key: key, Value: entry.Value, Index: t.Index}
		}
	}
}
