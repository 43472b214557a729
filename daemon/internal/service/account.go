package service

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/protocol"
)

// mostSources bounds the sequences and pools that one account tells apart.
const mostSources = 64

// tally is a count of values for each kind.
type tally [len(KindNames)]uint64

func (t *tally) add(other tally) {
	for kind, count := range other {
		t[kind] += count
	}
}

func (t tally) byName() map[string]uint64 {
	named := make(map[string]uint64, len(t))
	for kind, count := range t {
		named[KindNames[kind]] = count
	}
	return named
}

// source is a sequence with all its scopes, or a pool.
type source struct {
	kind Kind
	name string
}

// account holds the counts behind one value of the label uid.
type account struct {
	uid string

	// The mutex of the caller table guards these.
	callers   int           // how many in the table count towards it
	idleSince time.Duration // the table's uptime when the last of them disconnected
	past      tally         // of the callers that the table has dropped

	// Requests read the map without a lock, so it is replaced and never changed.
	draws  atomic.Pointer[map[source]*atomic.Uint64]
	adding sync.Mutex
}

func newAccount(uid string) *account {
	a := &account{uid: uid}
	a.draws.Store(&map[source]*atomic.Uint64{})
	return a
}

// counterOf returns the count of what the account has drawn from a source. Past mostSources, new sources of one kind share a count.
func (a *account) counterOf(from source) *atomic.Uint64 {
	if count, _ := a.lookUp(from); count != nil {
		return count
	}
	a.adding.Lock()
	defer a.adding.Unlock()
	count, key := a.lookUp(from)
	if count == nil {
		count = new(atomic.Uint64)
		draws := maps.Clone(*a.draws.Load())
		draws[source{key.kind, strings.Clone(key.name)}] = count
		a.draws.Store(&draws)
	}
	return count
}

// lookUp returns the count for a source, or nil if there is none yet, and the key under which that count belongs.
func (a *account) lookUp(from source) (*atomic.Uint64, source) {
	draws := *a.draws.Load()
	if count := draws[from]; count != nil || len(draws) < mostSources {
		return count, from
	}
	from.name = protocol.OtherNames
	return draws[from], from
}
