// Package node wires one daemon's core together and runs its background loops. It knows nothing of sockets, files or
// signals: the store, the clock, the disk and the scheduler are inputs, so the daemon and the simulation run the same node.
package node

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/schedule"
	"example.com/idgen/daemon/internal/state"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/daemon/internal/state/resume"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol/layout"
)

// The longest pauses between renewals. A shared store has to be told that the holder is alive. The
// embedded one does not, and syncing its file is most of what an idle daemon does.
const (
	longestSharedPause   = 10 * time.Second
	longestEmbeddedPause = 30 * time.Second
)

// releaseLimit returns how long a stop may take to give so many numbers back. Thousands of shards
// need hundreds of transactions, which take a busy Consul a while. Supervisors commonly allow 30 s.
func releaseLimit(held int) time.Duration {
	const least, perThousand, most = 3 * time.Second, 2 * time.Second, 20 * time.Second
	return min(least+time.Duration(held/1000)*perThousand, most)
}

// Config is what a Node works with.
type Config struct {
	Store     store.Store
	Clock     *clock.Clock
	Scheduler schedule.Scheduler
	Log       *zap.Logger
	Past      state.Past // what the state folder says of the last process
	Resume    *resume.Record
	Save      func(memory.Update) error // writes the memory to the state folder

	Layout      layout.Layout
	Numbers     lease.Numbers // the machine numbers to choose one from, or the shards to hold
	TTL         time.Duration
	Reservation time.Duration
	Embedded    bool // whether the store is the embedded one
	IDs         ids.Config
	Host        string
	Version     string // the release, for operators to read in the fleet's records
	Address     string // where the store is; empty for the embedded one
	Identity    string // a random name, which the fleet gets if this node founds it

	AfterAudit func() // if set, it is called after each audit of the counters
}

// Node is the core of one daemon.
type Node struct {
	Memory   *memory.Memory
	Guard    *restore.Guard
	Leases   *lease.Keeper
	Issuer   *ids.Issuer
	Counters *counter.Allocator
	Settings lease.Settings
	Config   Config

	// StandingChanged is raised when the guard's standing has changed. It is for one listener.
	StandingChanged schedule.Signal

	// These count the steps of the wall clock of a second or more.
	StepsBack, StepsForward atomic.Uint64

	lifetime context.Context // of the background work
	stopWork context.CancelFunc
	work     *schedule.Group // the loops and the refills
}

// New returns a node that has not called the store yet.
func New(c Config) *Node {
	n := &Node{Config: c, work: schedule.NewGroup(c.Scheduler), Settings: c.leaseSettings(), StandingChanged: schedule.NewSignal()}
	n.lifetime, n.stopWork = context.WithCancel(context.Background())
	kinds := counter.Kinds{sequence.Kind, sequence.ScopeKind, keys.Kind}
	n.Memory = memory.New(c.Past.Memory, memory.Config{Save: c.Save, Scheduler: c.Scheduler, Clock: c.Clock, Log: c.Log})
	n.Config.Past.Memory.Counters = nil // The memory has its own copy, and there may be many.
	n.Guard = restore.NewGuard(restore.Config{
		Store: c.Store, Memory: n.Memory, Resume: c.Resume, Counters: kinds, Clock: c.Clock, Scheduler: c.Scheduler, Log: c.Log,
		Layout: c.Layout, Terms: n.Settings.Terms, Address: c.Address, Embedded: c.Embedded, Identity: c.Identity,
		OnChange: func() {
			n.Leases.Reconsider()
			n.Counters.Hurry()
			n.StandingChanged.Raise()
		},
	})
	n.Leases = lease.NewKeeper(lease.Config{
		Settings: n.Settings, Numbers: c.Numbers,
		Store: c.Store, Guard: n.Guard, Memory: n.Memory, Resume: c.Resume, Clock: c.Clock, Scheduler: c.Scheduler, Log: c.Log,
	})
	if c.Past.Crashed && n.Leases.NotResumed != nil {
		c.Log.Warn("cannot resume the last process's lease; claiming anew", zap.Error(n.Leases.NotResumed))
	}
	n.Issuer = ids.New(n.Leases, c.Layout, c.Clock, c.Scheduler, c.IDs)
	n.Counters = counter.NewAllocator(n.lifetime, counter.Config{
		Store: c.Store, Guard: n.Guard, Memory: n.Memory, Resume: c.Resume, Clock: c.Clock, Scheduler: n.work, Log: c.Log, Kinds: kinds, AfterAudit: c.AfterAudit,
	})
	return n
}

func (c Config) leaseSettings() lease.Settings {
	settings := lease.Settings{
		Layout: c.Layout, Tolerance: c.Clock.Tolerance(), Alone: c.Embedded, CanOffer: c.Resume.Lasting() == nil,
		Host: c.Host, Member: c.Past.Memory.Member, Version: c.Version, LongestPause: min(c.TTL/6, longestSharedPause),
	}
	settings.Terms, settings.WhyShort = lease.AskedTerms(c.Layout, c.Numbers, c.TTL, c.Reservation)
	if c.Embedded {
		settings.LongestPause = longestEmbeddedPause
	}
	return settings
}

// Start starts the background loops. If the node finds that it cannot work at all, it calls onFatal, once.
func (n *Node) Start(onFatal func(error)) {
	n.work.Go("lease", func() {
		if err := n.Leases.Run(n.lifetime); err != nil {
			onFatal(err)
		}
	})
	n.work.Go("guard", func() { n.Guard.Run(n.lifetime) })
	n.work.Go("audit", func() { n.Counters.Run(n.lifetime) })
	n.work.Go("clock", func() { n.watchClock(n.lifetime) })
}

// Stop ends the background work, waits for it so that nothing writes later, and gives the numbers back.
// After an error they stay reserved until their ceilings, and the next process may resume them.
func (n *Node) Stop() error {
	n.stopWork()
	n.work.Join(context.Background())
	n.Counters.Stop()
	defer n.Memory.Flush(context.Background())
	ctx, cancel := schedule.WithTimeout(context.Background(), n.Config.Scheduler, releaseLimit(len(n.Leases.Held())))
	defer cancel()
	return n.Leases.Release(ctx)
}
