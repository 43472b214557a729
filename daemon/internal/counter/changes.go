package counter

import (
	"context"
	"errors"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/store"
)

// ChangesKey is where the list of changes is.
const ChangesKey = "changes"

// keptChanges is how long that list is. A daemon that has missed more reads all the counters of which it has blocks.
const keptChanges = 64

// changes names the counters that were created or whose terms changed last, so that a daemon learns of them with one read.
// It is written in the same transaction as those counters. Taking a block does not touch it.
type changes struct {
	record.Header
	Count uint64   `json:"count,string"` // rises by one for each key that is added
	Keys  []string `json:"keys"`         // oldest first
}

// Validate implements record.Record.
func (c *changes) Validate() error {
	if c.Count < uint64(len(c.Keys)) {
		return errors.New("its count is out of range")
	}
	return nil
}

// terms is the part of a record that a daemon must act on even while it needs no new block.
type terms struct {
	revision       uint64
	floor          uint64
	awaitsRecovery bool
	settings       string
}

func termsOf(r Record) terms {
	if r == nil {
		return terms{}
	}
	return terms{revision: r.Common().Revision, floor: r.Common().Floor, awaitsRecovery: r.Common().AwaitsRecovery(), settings: r.Settings()}
}

// decodeChanges returns an empty list for a record that is missing or cannot be read.
func decodeChanges(entry store.Entry) (changes, error) {
	var c changes
	if !entry.Exists() {
		return c, nil
	}
	if err := record.Decode("the list of changes", entry.Value, &c); err != nil {
		return changes{}, err
	}
	return c, nil
}

// announce returns the op that adds keys to the list in entry, and the count that the list then has.
func announce(entry store.Entry, keys []string, now time.Time) (store.Op, uint64, error) {
	c, err := decodeChanges(entry)
	if errors.Is(err, record.ErrNewer) {
		return store.Op{}, 0, err
	}
	if c.Count == 0 {
		// The list is new, or takes the place of one that was lost or damaged. Its count must not look like one that a daemon has seen.
		c.Count = uint64(max(now.UnixMicro(), 0))
	}
	c.Count, c.Keys = c.Count+uint64(len(keys)), append(c.Keys, keys...)
	c.Keys = c.Keys[max(len(c.Keys)-keptChanges, 0):]
	return entry.Put(record.Encode(&c)), c.Count, nil
}

// announceAlone adds keys to the list in a transaction of its own, and returns the count that the list then has.
func (a *Allocator) announceAlone(ctx context.Context, keys ...string) (count uint64, err error) {
	err = a.inBatches(ctx, "", 1, func(int, int) error {
		view, err := a.config.Guard.Read(ctx, ChangesKey)
		if err != nil {
			return err
		}
		var op store.Op
		if op, count, err = announce(view.Entries[0], keys, a.config.Clock.Now().Wall); err == nil {
			_, err = a.config.Guard.Commit(ctx, view, op)
		}
		return err
	})
	return count, err
}

// since returns the keys that were added after the list had the given count, or false if the list cannot tell.
func (c changes) since(count uint64) (keys []string, complete bool) {
	if count > c.Count || c.Count-count > uint64(len(c.Keys)) {
		return nil, false
	}
	return c.Keys[len(c.Keys)-int(c.Count-count):], true
}

// ownChanges is the latest unbroken stretch of the list of changes that this process has written, between two of its counts.
// The process obeyed those changes as it made them, so its audits need not read them back.
type ownChanges struct{ generation, from, to uint64 }

func (a *Allocator) noteOwnChanges(made ownChanges) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.own.generation == made.generation && a.own.to == made.from {
		made.from = a.own.from
	}
	a.own = made
}

// pastOwnChanges returns the count up to which this process obeys a list, if it has audited that up to count.
func (a *Allocator) pastOwnChanges(list changes, generation, count uint64) uint64 {
	a.mu.RLock()
	defer a.mu.RUnlock()
	//safeguard:only-own-changes-are-skipped
	if a.own.generation != generation || count < a.own.from {
		return count
	}
	return max(count, min(a.own.to, list.Count))
}
