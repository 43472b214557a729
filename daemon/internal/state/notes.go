package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/state/memory"
)

// notes is state.json.
type notes struct {
	Embedded bool   `json:"embedded,omitempty"`      // store.json has been created
	Retired  bool   `json:"retired,omitempty"`       // store.json has been exported for good
	Prefix   string `json:"consul_prefix,omitempty"` // set once the folder has belonged to a shared store
	// Run is not empty from a daemon's start until its clean stop.
	Run    string       `json:"run,omitempty"`
	Memory savedMemory  `json:"memory"`
	Log    *durable.Log `json:"log,omitempty"` // holds the counters that Memory does not
}

// savedMemory leaves the counters to the journal.
type savedMemory struct {
	memory.Snapshot
	Recent map[string]json.RawMessage `json:"counters,omitempty"` // takes the place of Snapshot.Counters
}

// becomeCopy gives up what belongs to the daemon on the original folder.
func (n *notes) becomeCopy() {
	n.Memory.Member = ""
	if n.Prefix != "" { // An embedded store is copied with the folder, and with it what was written.
		n.Memory.LastWrites = memory.LastWrites{}
	}
}

// load reads state.json and its log. A folder without them remembers nothing.
func (f *Folder) load() error {
	path := filepath.Join(f.path, stateFile)
	copied, err := durable.Load(path, &f.notes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	//safeguard:copy-is-a-new-member
	if copied {
		f.notes.becomeCopy()
	}
	f.counters = map[string]memory.Counter{}
	f.journal, err = durable.OpenJournal(path, f.notes.Memory.Recent, f.notes.Log, func(key string, value json.RawMessage) error {
		var counter memory.Counter
		err := counter.UnmarshalJSON(value)
		f.counters[key] = counter
		return err
	})
	return err
}

func (f *Folder) update(change func(*notes)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.notes)
	return f.save(durable.Change{})
}

// save writes the notes, together with a change of the counters. It needs mu to be held.
func (f *Folder) save(counters durable.Change) error {
	counters.Head = func(recent map[string]json.RawMessage, log *durable.Log) any {
		f.notes.Memory.Recent, f.notes.Log = recent, log
		return &f.notes
	}
	return f.lock.save(func(folder *os.Root) error { return f.journal.Save(folder, counters) })
}

// Remember saves the memory of a daemon that began with prefix. From then on the folder belongs to that store.
func (f *Folder) Remember(prefix string, update memory.Update) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	sameFleet := f.notes.Memory.FleetWrites == update.FleetWrites
	f.notes.Memory.Snapshot = update.Snapshot
	// The embedded store renews too often to write two files each time, so write counts alone wait for a later save.
	if prefix == "" && len(update.Counters) == 0 && sameFleet && !f.unsaved {
		return nil
	}
	if prefix != f.notes.Prefix {
		f.journal = durable.NewJournal(stateFile) // It held the counters of the embedded store.
	}
	f.notes.Prefix = prefix

	counters := durable.Change{Entries: maps.Collect(encoded(maps.All(update.Counters))), Table: tableOf(update.AllCounters)}
	err := f.save(counters)
	f.unsaved = err != nil
	return err
}

// Forget drops the remembered counters whose keys start with prefix. Call it before Begin.
func (f *Folder) Forget(prefix string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	before := len(f.counters)
	maps.DeleteFunc(f.counters, func(key string, _ memory.Counter) bool { return strings.HasPrefix(key, prefix) })
	if len(f.counters) == before {
		return nil
	}
	return f.save(durable.Change{Table: tableOf(maps.All(f.counters)), Compact: true})
}

func tableOf(counters iter.Seq2[string, memory.Counter]) func() ([]durable.Entry, durable.Entries) {
	return func() ([]durable.Entry, durable.Entries) { return nil, encoded(counters) }
}

func encoded(counters iter.Seq2[string, memory.Counter]) durable.Entries {
	return func(yield func(string, json.RawMessage) bool) {
		counters(func(key string, counter memory.Counter) bool { return yield(key, encode(counter)) })
	}
}

func encode(counter memory.Counter) json.RawMessage {
	data, err := json.Marshal(counter)
	if err != nil {
		panic(err) // Its record was decoded before.
	}
	return data
}
