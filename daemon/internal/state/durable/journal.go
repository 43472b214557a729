package durable

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"example.com/idgen/daemon/internal/record"
)

// logFormat is the first format that knows of logs. An earlier release must refuse a head that has one.
const logFormat = 2

// limits are in bytes.
type limits struct {
	// carry is how much of unchanged entries the heads write over and over before those move to the log.
	// A table that is smaller than this never gets a log.
	carry int
	// garbage keeps a small log from being written anew all the time.
	garbage int64
}

var usualLimits = limits{carry: 8 << 10, garbage: 256 << 10}

// A Journal keeps a table on disk, at a cost that follows the changes and not the size of the table.
//
// It has two files. The head is small and is replaced atomically, like any file of this package. It holds the entries
// that changed last, and the length and checksum of the log, which holds all others. A change counts only once its head
// is in place. So a crash leaves the old table or the new one, and a log that is damaged, cut short or older than
// its head is an error, which a log on its own could not tell from a crash.
//
// Only entries that were saved before move to the log. A Save that fails therefore leaves nothing there that could come back later.
// A Journal is not safe for concurrent use.
type Journal struct {
	head    string // the file's name
	limits  limits
	recent  map[string]json.RawMessage
	log     *Log // nil while the head holds everything
	carried int  // bytes of unchanged entries that heads have held since the last move to the log
	// superseded is a log file that the head on disk may still name. It must stay as it is until a head has been saved.
	superseded string
}

// A Change is what one Save writes.
type Change struct {
	Entries map[string]json.RawMessage
	// All is the whole table, with or without the changes. If it is nil, nothing moves to the log.
	All Entries
	// Head returns the record for the head file, which must hold both of its arguments.
	Head func(recent map[string]json.RawMessage, log *Log) record.Record
}

// NewJournal returns an empty journal whose head file has the given name.
func NewJournal(head string) *Journal { return &Journal{head: head, limits: usualLimits} }

// OpenJournal goes on from the head that was loaded from path, and passes every entry to visit, oldest first.
func OpenJournal(path string, recent map[string]json.RawMessage, log *Log, visit func(string, json.RawMessage) error) (*Journal, error) {
	if log != nil {
		if err := log.read(path, visit); err != nil {
			return nil, err
		}
	}
	for key, value := range recent {
		if visit(key, value) != nil {
			return nil, fmt.Errorf("%s %w: it is damaged (the entry %.80q is no record); %s", path, record.ErrUnreadable, key, Remedy)
		}
	}
	return &Journal{head: filepath.Base(path), limits: usualLimits, recent: recent, log: log}, nil
}

// Save returns once a change is on disk.
func (j *Journal) Save(folder *os.Root, change Change) error {
	if change.All != nil && j.superseded == "" {
		if err := j.relieveHead(folder, change); err != nil {
			return unwritable(filepath.Join(folder.Name(), j.head), err)
		}
	}
	recent := make(map[string]json.RawMessage, len(j.recent)+len(change.Entries))
	maps.Copy(recent, j.recent)
	maps.Copy(recent, change.Entries)
	head := change.Head(recent, j.log)
	if j.log != nil {
		head.Head().Format = max(head.Head().Format, logFormat)
	}
	if err := SaveIn(folder, j.head, head); err != nil {
		return err
	}
	j.recent = recent
	if j.superseded != "" {
		_ = folder.Remove(j.superseded) // If it stays, it is overwritten when its turn comes.
		j.superseded = ""
	}
	return nil
}

// relieveHead moves the entries that stay as they are from the head to the log, once carrying them has cost enough.
func (j *Journal) relieveHead(folder *os.Root, change Change) error {
	changing, resting := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if j.log == nil {
		j.carried = 0
	}
	for key, value := range j.recent {
		if _, changes := change.Entries[key]; changes {
			changing[key] = value
		} else {
			resting[key] = value
			j.carried += len(key) + len(value)
		}
	}
	lost := j.log != nil && !j.log.isWhole(folder, j.head)
	if j.carried < j.limits.carry && !lost {
		return nil
	}
	var log Log
	var err error
	if j.log == nil || lost || j.log.Length > 2*j.log.Compacted+j.limits.garbage {
		log, err = j.compact(folder, change.All)
	} else {
		log, err = j.log.extended(folder, j.head, maps.All(resting))
	}
	if err == nil {
		j.recent, j.log, j.carried = changing, &log, 0
	}
	return err
}

// compact writes the whole table to the log file that is not in use.
func (j *Journal) compact(folder *os.Root, all Entries) (Log, error) {
	empty := Log{Second: j.log != nil && !j.log.Second}
	log, err := empty.extended(folder, j.head, all)
	if err == nil {
		err = syncFolder(folder) // The file's name must be on disk before a head names it.
	}
	if err != nil {
		_ = folder.Remove(empty.name(j.head))
		return Log{}, err
	}
	log.Compacted = log.Length
	j.superseded = Log{Second: !log.Second}.name(j.head)
	return log, nil
}
