package store

import (
	"maps"
	"slices"
	"strings"
)

// Table is the rules of a Store as plain data in memory. It is not safe for concurrent use.
type Table struct {
	Entries  map[string]Entry
	Sessions map[string]bool
	Index    uint64 // of the last change
}

// NewTable returns an empty table.
func NewTable() *Table {
	return &Table{Entries: map[string]Entry{}, Sessions: map[string]bool{}}
}

// Clone returns a copy that later changes to either do not affect.
func (t *Table) Clone() *Table {
	return &Table{Entries: maps.Clone(t.Entries), Sessions: maps.Clone(t.Sessions), Index: t.Index}
}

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

// Commit is Store.Commit.
func (t *Table) Commit(ops ...Op) (Receipt, error) {
	for _, op := range ops {
		entry := t.Entries[op.Key]
		switch {
		//safeguard:index-check
		case entry.Index != op.Index:
			return Receipt{}, ErrConflict
		case op.Verb == Lock && !t.Sessions[op.Session]:
			return Receipt{}, ErrGone
		case op.Verb == Lock && entry.Session != "" && entry.Session != op.Session,
			op.Verb == Unlock && entry.Session != op.Session:
			return Receipt{}, ErrConflict
		}
	}
	t.Index++
	receipt := Receipt{Index: t.Index, FirstValue: t.Entries[ops[0].Key].Value}
	for _, op := range ops {
		entry := Entry{Key: op.Key, Value: op.Value, Index: t.Index}
		switch op.Verb {
		case Check:
			continue
		case Put:
			entry.Session = t.Entries[op.Key].Session
		case Lock:
			entry.Session = op.Session
		}
		t.Entries[op.Key] = entry
	}
	return receipt, nil
}

// EndSession is Store.EndSession.
func (t *Table) EndSession(session string) {
	if !t.Sessions[session] {
		return
	}
	delete(t.Sessions, session)
	t.Index++
	for key, entry := range t.Entries {
		if entry.Session == session {
			t.Entries[key] = Entry{Key: key, Value: entry.Value, Index: t.Index}
		}
	}
}
