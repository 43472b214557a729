package httpapi

import (
	"net/netip"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// A request that is under way holds buffers, so only so many may be. The others wait for a turn with their bytes still
// in the kernel. One user and all of TCP together cannot take every turn.
const (
	userTurns   = 512
	remoteTurns = 768
	allTurns    = 1536

	// spareTurns is how many turns may be in use for a connection to keep its own between requests, which is faster.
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
		return protocol.Errorf(protocol.Busy, "too many %s at once: the limit is %d, and this one has waited for %v; send fewer at a time",
			g.what, cap(g.inside), turnWait)
	}
}

func (g gate) leave() { <-g.inside }

// gates are entered together, in order.
type gates []gate

func (all gates) enter() error {
	deadline := time.Now().Add(turnWait)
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

// turns holds the gates that every request passes.
type turns struct {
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

func newTurns() *turns {
	return &turns{all: newGate(allTurns, "HTTP requests"), remote: newGate(remoteTurns, "requests over TCP"), users: map[userKey]*userGates{}}
}

// join returns the gates for the requests of a connection, and a function to call when that has closed.
func (t *turns) join(user *socket.User) (_ gates, part func()) {
	key := userKey{user.Peer.UID, user.Peer.Address}
	t.mu.Lock()
	defer t.mu.Unlock()
	shared := t.users[key]
	if shared == nil {
		shared = &userGates{gates: gates{newGate(userTurns, "requests of yours")}}
		if key.address.IsValid() {
			shared.gates = append(shared.gates, t.remote)
		}
		shared.gates = append(shared.gates, t.all)
		t.users[key] = shared
	}
	shared.connections++
	return shared.gates, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		shared.connections--
		if shared.connections == 0 {
			delete(t.users, key)
		}
	}
}

// scarce reports whether a connection should give up its turn between requests.
func (t *turns) scarce() bool { return len(t.all.inside) > spareTurns }
