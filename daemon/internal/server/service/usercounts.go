package service

import (
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"example.com/idgen/protocol"
)

// mostSources bounds the sequences and pools that are told apart for one user.
const mostSources = 64

// kindCounts is a count of values for each kind.
type kindCounts [len(KindNames)]uint64

func (t *kindCounts) add(other kindCounts) {
	for kind, count := range other {
		t[kind] += count
	}
}

func (t kindCounts) byName() map[string]uint64 {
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

// userCounts holds the counts behind one value of the label uid.
type userCounts struct {
	uid string

	// The mutex of the caller table guards these.
	callers   int           // how many in the table count towards it
	idleSince time.Duration // the table's uptime when the last of them disconnected
	past      kindCounts    // of the callers that the table has dropped

	// Requests read the map without a lock, so it is replaced and never changed.
	draws  atomic.Pointer[map[source]*atomic.Uint64]
	adding sync.Mutex
}

func newUserCounts(uid string) *userCounts {
	u := &userCounts{uid: uid}
	u.draws.Store(&map[source]*atomic.Uint64{})
	return u
}

// counterOf returns the count of what the user has drawn from a source. Past mostSources, new sources of one kind share a count.
func (u *userCounts) counterOf(from source) *atomic.Uint64 {
	if count, _ := u.lookUp(from); count != nil {
		return count
	}
	u.adding.Lock()
	defer u.adding.Unlock()
	count, key := u.lookUp(from)
	if count == nil {
		count = new(atomic.Uint64)
		draws := maps.Clone(*u.draws.Load())
		draws[source{key.kind, strings.Clone(key.name)}] = count
		u.draws.Store(&draws)
	}
	return count
}

// lookUp returns the count for a source, or nil if there is none yet, and the key under which that count belongs.
func (u *userCounts) lookUp(from source) (*atomic.Uint64, source) {
	draws := *u.draws.Load()
	if count := draws[from]; count != nil || len(draws) < mostSources {
		return count, from
	}
	from.name = protocol.OtherNames
	return draws[from], from
}
