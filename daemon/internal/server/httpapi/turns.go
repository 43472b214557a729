package httpapi

import (
	"bytes"
	"net/netip"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// A request that is under way holds buffers, so only so many may be. The others wait for a turn with their bytes still
// in the kernel. One user and all of TCP together cannot take every turn.
//
// Requests for sequences and pools may wait for the store, so they have turns of their own, beside these.
const (
	userTurns   = 512
	remoteTurns = 768
	allTurns    = 1536

	remoteCounterTurns = 512
	allCounterTurns    = 768

	// spareTurns is how many turns may be in use for a connection to keep its own between requests, which halves their cost.
	spareTurns = 256
	// keptTurnLimit is for how long it may keep it without a request. Those who wait for a turn outlast that.
	keptTurnLimit = 1500 * time.Millisecond

	turnWait = 3 * time.Second
)

// A gate lets a fixed number of requests through at once.
type gate struct {
	inside chan struct{}
	what   string // the requests, in the plural
}

func newGate(size int, what string) gate { return gate{make(chan struct{}, size), what} }

// enter waits for a place until deadline. If it returns nil, leave must follow.
func (g gate) enter(deadline time.Time) error {
	select {
	case g.inside <- struct{}{}:
		return nil
	default:
	}
	timer := time.NewTimer(time.Until(deadline))
	defer timer.Stop()
	select {
	case g.inside <- struct{}{}:
		return nil
	case <-timer.C:
		return protocol.Errorf(protocol.Busy, "too many %s at once: the limit is %d; send fewer at a time", g.what, cap(g.inside))
	}
}

func (g gate) leave() { <-g.inside }

// gates are entered together, in order.
type gates []gate

func (all gates) enter(wait time.Duration) error {
	deadline := time.Now().Add(wait)
	for i, g := range all {
		if err := g.enter(deadline); err != nil {
			all[:i].leave()
			return err
		}
	}
	return nil
}

func (all gates) leave() {
	for _, g := range all {
		g.leave()
	}
}

// turns holds the gates for one kind of request.
type turns struct {
	what        string // the kind, in the plural
	all, remote gate

	mu    sync.Mutex
	users map[userKey]*userGates
}

type userKey struct {
	uid     int64
	address netip.Addr
}

type userGates struct {
	gates       gates
	connections int
}

func newTurns(what string, remote, all int) *turns {
	return &turns{
		what: what, all: newGate(all, what), remote: newGate(remote, what+" over TCP"), users: map[userKey]*userGates{},
	}
}

// A queue is where one connection gets its turns for one kind of request.
type queue struct {
	gates
	turns *turns
}

// join returns the queue for the requests of a connection, and a function to call when that has closed.
func (t *turns) join(user *socket.User) (_ queue, part func()) {
	key := userKey{user.Peer.UID, user.Peer.Address}
	t.mu.Lock()
	defer t.mu.Unlock()
	shared := t.users[key]
	if shared == nil {
		shared = &userGates{gates: gates{newGate(userTurns, t.what+" of yours")}}
		if key.address.IsValid() {
			shared.gates = append(shared.gates, t.remote)
		}
		shared.gates = append(shared.gates, t.all)
		t.users[key] = shared
	}
	shared.connections++
	return queue{shared.gates, t}, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		shared.connections--
		if shared.connections == 0 {
			delete(t.users, key)
		}
	}
}

// scarce reports whether a connection should give up its turn between requests.
func (q queue) scarce() bool { return len(q.turns.all.inside) > spareTurns }

// isCounterPath reports whether a path, or the start of one, is about sequences or pools.
func isCounterPath(path []byte) bool {
	return bytes.HasPrefix(path, []byte("/v1/sequences")) || bytes.HasPrefix(path, []byte("/v1/keys"))
}
