// Package node wires one daemon's core together and runs its background loops. It knows nothing of sockets, files or
// signals: the store, the clock, the disk and the scheduler are inputs, so the daemon and the simulation run the same node.
package node

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/coord/lease"
	"example.com/idgen/daemon/internal/coord/memory"
	"example.com/idgen/daemon/internal/issue/ids"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/storage/state"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol/layout"
)

// releaseLimit is how long a stop may take to give the numbers back.
const releaseLimit = 3 * time.Second

// Config is what a Node works with.
type Config struct {
	Store     store.Store
	Clock     *clock.Clock
	Scheduler schedule.Scheduler
	Log       *zap.Logger
	Past      state.Past                  // what the state folder says of the last process
	Save      func(memory.Snapshot) error // writes the memory to the state folder

	Layout     layout.Layout
	Numbers    lease.Numbers // the machine numbers to choose one from, or the shards to hold
	TTL        time.Duration
	LeastPause time.Duration // between renewals
	IDs        ids.Config
	Host       string
	Identity   string // a random name, which the fleet gets if this node founds it

	AfterAudit func() // if set, it is called after each audit of the counters
}

// Node is the core of one daemon.
type Node struct {
	Memory   *memory.Memory
	Fleet    *fleet.Member
	Leases   *lease.Manager
	Issuer   *ids.Issuer
	Counters *counter.Allocator

	// These count the steps of the wall clock of a second or more.
	StepsBack, StepsForward atomic.Uint64

	config   Config
	lifetime context.Context // of the background work
	stopWork context.CancelFunc
	loops    *schedule.Group
	auditNow schedule.Signal
}

// New returns a node that has not called the store yet.
func New(c Config) *Node {
	n := &Node{config: c, loops: schedule.NewGroup(c.Scheduler), auditNow: schedule.NewSignal()}
	n.lifetime, n.stopWork = context.WithCancel(context.Background())
	kinds := counter.Kinds{sequence.Kind, keys.Kind}
	n.Memory = memory.New(c.Past.Memory, c.Save, c.Log)
	n.Fleet = fleet.NewMember(fleet.Config{
		Store: c.Store, Memory: n.Memory, Clock: c.Clock, Log: c.Log, Layout: c.Layout, TTL: c.TTL, Identity: c.Identity,
		Position: kinds.Position, OnFence: n.auditNow.Raise,
	})
	n.Leases = lease.NewManager(lease.Config{
		Store: c.Store, Fleet: n.Fleet, Memory: n.Memory, Clock: c.Clock, Scheduler: c.Scheduler, Log: c.Log,
		Layout: c.Layout, Numbers: c.Numbers, TTL: c.TTL, LeastPause: c.LeastPause, Host: c.Host,
		Crashed: c.Past.Crashed, StaleSession: c.Past.StaleSession,
		OnWake: n.auditNow.Raise, // A restore may have rolled back counters, and not the lease record.
	})
	n.Issuer = ids.New(n.Leases, c.Layout, c.Clock, c.Scheduler, c.IDs)
	n.Counters = counter.NewAllocator(n.lifetime, counter.Config{
		Store: c.Store, Fleet: n.Fleet, Memory: n.Memory, Clock: c.Clock, Scheduler: c.Scheduler, Log: c.Log, Kinds: kinds,
	})
	return n
}

// Start starts the background loops. If the node finds that it cannot work at all, it calls onFatal, once.
func (n *Node) Start(onFatal func(error)) {
	n.loops.Go("lease", func() {
		if err := n.Leases.Run(n.lifetime); err != nil {
			onFatal(err)
		}
	})
	n.loops.Go("audit", func() { n.audit(n.lifetime) })
	n.loops.Go("clock", func() { n.watchClock(n.lifetime) })
}

// Stop ends the background loops and gives the numbers back. After an error they stay reserved until their ceilings.
func (n *Node) Stop() error {
	n.stopWork()
	ctx, cancel := schedule.WithTimeout(context.Background(), n.config.Scheduler, releaseLimit)
	defer cancel()
	n.loops.Join(context.Background())
	return n.Leases.Release(ctx)
}
