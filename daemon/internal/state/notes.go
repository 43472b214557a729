package state

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/state/memory"
)

// notes is state.json.
type notes struct {
	record.Header
	Embedded bool   `json:"embedded,omitempty"`      // store.json has been created
	Retired  bool   `json:"retired,omitempty"`       // store.json has been exported for good
	Prefix   string `json:"consul_prefix,omitempty"` // set once the folder has belonged to Consul
	// Run names the boot and the lock file of a daemon that has not stopped cleanly.
	Run    string       `json:"run,omitempty"`
	Memory savedMemory  `json:"memory"`
	Log    *durable.Log `json:"log,omitempty"` // holds the counters that Memory does not
}

// savedMemory leaves the counters to the journal.
type savedMemory struct {
	memory.Snapshot
	Recent map[string]json.RawMessage `json:"counters,omitempty"` // takes the place of Snapshot.Counters
}

func (n *notes) Validate() error { return nil }

// load reads state.json and its log. A folder without them remembers nothing.
func (f *Folder) load() error {
	path := filepath.Join(f.path, stateFile)
	err := durable.Load(path, &f.notes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f.counters = map[string]memory.Counter{}
	f.journal, err = durable.OpenJournal(path, f.notes.Memory.Recent, f.notes.Log, func(key string, value json.RawMessage) error {
		var counter memory.Counter
		err := json.Unmarshal(value, &counter)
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
	if f.closed {
		return fs.ErrClosed
	}
	counters.Head = func(recent map[string]json.RawMessage, log *durable.Log) record.Record {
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
	// A release that knows only format 1 would drop what a folder remembers of a fleet in format 2, so it must refuse the folder.
	f.notes.Prefix, f.notes.Format = prefix, max(f.notes.Format, update.Format)

	counters := durable.Change{Entries: make(map[string]json.RawMessage, len(update.Counters))}
	for key, counter := range update.Counters {
		counters.Entries[key] = encode(counter)
	}
	// While the fleet is in format 1, its hosts must be able to go back to that release, which reads only state.json.
	if f.notes.Format > 1 {
		counters.All = func(yield func(string, json.RawMessage) bool) {
			update.AllCounters(func(key string, counter memory.Counter) bool { return yield(key, encode(counter)) })
		}
	}
	err := f.save(counters)
	f.unsaved = err != nil
	return err
}

func encode(counter memory.Counter) json.RawMessage {
	data, err := json.Marshal(counter)
	if err != nil {
		panic(err) // Its record was decoded before.
	}
	return data
}
