package durable

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
)

// limits are in bytes.
type limits struct {
	// carry is how much of unchanged entries the heads write over and over before those move to the log.
	// A table that is smaller than this never gets a log.
	carry int
	// garbage keeps a small log from being written anew all the time.
	garbage int64
	// unarchived is the most that a large archive lets the rest of the log grow by, all of which is read at the start.
	unarchived int64
	// block is how much is read to find one entry of the archive.
	block int
}

var usualLimits = limits{carry: 8 << 10, garbage: 256 << 10, unarchived: 2 << 20, block: 16 << 10}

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
	log     *Log     // nil while the head holds everything
	archive *Archive // of the log
	carried int      // bytes of unchanged entries that heads have held since the last move to the log
	// superseded is a log file that the head on disk may still name. It must stay as it is until a head has been saved.
	superseded string
}

// A Change is what one Save writes.
type Change struct {
	Entries map[string]json.RawMessage
	// Table returns the whole table, with or without the changes: in order of key, the entries that are to join the archive,
	// and then all others that are not in it. If Table is nil, nothing moves to the log.
	Table func() (archived []Entry, others Entries)
	// Compact has the log written anew from Table even if it is not due.
	Compact bool
	// Head returns the value for the head file, which must hold both of its arguments.
	Head func(recent map[string]json.RawMessage, log *Log) any
}

// NewJournal returns an empty journal whose head file has the given name.
func NewJournal(head string) *Journal {
	return &Journal{head: head, limits: usualLimits, archive: &Archive{}}
}

// OpenJournal goes on from the head that was loaded from path, and passes every entry outside the archive to visit, oldest first.
func OpenJournal(path string, recent map[string]json.RawMessage, log *Log, visit func(string, json.RawMessage) error) (*Journal, error) {
	j := &Journal{head: filepath.Base(path), limits: usualLimits, recent: recent, log: log, archive: &Archive{}}
	if log != nil {
		var err error
		if j.archive, err = log.read(path, visit); err != nil {
			return nil, err
		}
	}
	for key, value := range recent {
		if visit(key, value) != nil {
			return nil, Damaged(path, fmt.Sprintf("the entry %.80q is no record", key))
		}
	}
	return j, nil
}

// Archive returns the present archive. A Save that calls Change.Table may replace it, even if that Save fails.
func (j *Journal) Archive() *Archive { return j.archive }

// Save returns once a change is on disk.
func (j *Journal) Save(folder *os.Root, change Change) error {
	if change.Table != nil && j.superseded == "" {
		if err := j.relieveHead(folder, change); err != nil {
			return unwritable(filepath.Join(folder.Name(), j.head), err)
		}
	}
	recent := make(map[string]json.RawMessage, len(j.recent)+len(change.Entries))
	maps.Copy(recent, j.recent)
	maps.Copy(recent, change.Entries)
	if err := Save(folder, j.head, change.Head(recent, j.log)); err != nil {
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
	compact := change.Compact || j.log != nil && !j.log.isWhole(folder, j.head)
	if j.carried < j.limits.carry && !compact {
		return nil
	}
	var log Log
	var err error
	if compact || j.log == nil || j.hasOutgrown(*j.log) {
		log, err = j.compact(folder, change)
	} else {
		log, err = j.log.extended(folder, j.head, maps.All(resting))
	}
	if err == nil {
		j.recent, j.log, j.carried = changing, &log, 0
	}
	return err
}

// hasOutgrown reports whether enough has been added to a log to be worth writing it anew.
func (j *Journal) hasOutgrown(log Log) bool {
	return log.Length-log.Compacted > j.limits.garbage+min(log.Start, j.limits.unarchived)+log.Compacted-log.Start
}

// compact writes the whole table to the log file that is not in use.
func (j *Journal) compact(folder *os.Root, change Change) (Log, error) {
	log := Log{Second: j.log != nil && !j.log.Second}
	name := log.name(j.head)
	file, err := folder.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return Log{}, err
	}
	archived, others := change.Table()
	archive := &Archive{file: file}
	archive.blocks, log.Start, err = j.archive.copyWith(archived, file, j.limits.block)
	if err == nil {
		log.Length, log.Blocks = log.Start, len(archive.blocks)
		log, err = log.extended(folder, j.head, archive.describe, others)
	}
	if err == nil {
		err = syncFolder(folder) // The file's name must be on disk before a head names it.
	}
	if err != nil {
		return Log{}, errors.Join(err, file.Close(), folder.Remove(name))
	}
	log.Compacted = log.Length
	j.archive, j.superseded = archive, Log{Second: !log.Second}.name(j.head)
	return log, nil
}
