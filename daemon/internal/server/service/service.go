// Package service is what the daemon does for its callers. The binary protocol and HTTP both call it.
package service

import (
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/admin/status"
	"example.com/idgen/daemon/internal/admin/survey"
	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/daemon/internal/store"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
	"example.com/idgen/protocol/stateless"
)

// Config is the core that a Service serves from, and the settings that it reports.
type Config struct {
	Node   *node.Node
	Store  store.Store
	Clock  *clock.Clock
	Layout layout.Layout
	IDs    ids.Config
	Log    *zap.Logger
	// DrainTime is the shortest time in which one user may use up a counter, or 0 for no limit.
	DrainTime time.Duration

	Version      string
	StoreName    string
	StoreAddress string // with the prefix or schema; empty for the embedded store
	// Describers add to each status what only the daemon around the service knows. They must not block.
	Describers []func(*protocol.DaemonStatus)
}

// Service is safe for concurrent use. Its errors pass through Refuse on their way to a caller.
type Service struct {
	Stats    Stats
	Surveyor *survey.Surveyor

	config    Config
	guard     *restore.Guard
	leases    *lease.Board
	counters  *counter.Allocator
	issuer    *ids.Issuer
	stateless *stateless.Source
	started   time.Time
	stopping  chan struct{}
	inquiries chan struct{}
	callers   *callerTable
	probe     status.Probe
	fullness  fullness
	drain     *drainLimit
	poolList  poolList
}

// Kind is a sort of value that the daemon issues.
type Kind int

// The kinds.
const (
	KindID Kind = iota
	KindSequence
	KindKey
	KindUUID4
	KindUUID7
	KindObjectID
	KindToken
)

// KindNames are the kinds' names in metrics.
var KindNames = [...]string{"id", "sequence", "key", "uuid4", "uuid7", "objectid", "token"}

// Stats counts what the daemon has done. The values that it has issued are counted by Caller.
type Stats struct {
	Errors       [protocol.Blocked + 1]atomic.Uint64
	LanesRefused atomic.Uint64 // not among Errors, since no caller sees these
	Waits        atomic.Uint64
	Waited       atomic.Int64 // nanoseconds
	Connections  atomic.Int64
	Refused      atomic.Uint64 // connections
}

func (s *Stats) waited(d time.Duration) {
	if d > 0 {
		s.Waits.Add(1)
		s.Waited.Add(int64(d))
	}
}

// New returns a service.
func New(config Config) *Service {
	return &Service{
		config: config, guard: config.Node.Guard, leases: config.Node.Leases.Board, counters: config.Node.Counters, issuer: config.Node.Issuer,
		stateless: stateless.New(time.Now), started: time.Now().UTC(), callers: newCallerTable(), drain: newDrainLimit(config.DrainTime),
		Surveyor: &survey.Surveyor{Store: config.Store, Guard: config.Node.Guard, Leases: config.Node.Leases.Board, Settings: config.Node.Settings, Clock: config.Clock},
		stopping: make(chan struct{}), inquiries: make(chan struct{}, maxInquiries),
	}
}

// Stop makes the service report that it is shutting down, and ends waits for the store.
func (s *Service) Stop() { close(s.stopping) }

// ErrStopping refuses what comes too late.
var ErrStopping = protocol.Errorf(protocol.Busy, "idgen is shutting down; try again")

// Refuse counts an error that is about to be sent to a caller, and gives it its status.
func (s *Service) Refuse(err error) *protocol.Error {
	if lane, ok := errors.AsType[lanes.Refusal](err); ok {
		s.Stats.LanesRefused.Add(1)
		return lane.Reason
	}
	refusal, ok := errors.AsType[*protocol.Error](err)
	_, mismatch := errors.AsType[*restore.MismatchError](err)
	switch {
	case errors.Is(err, record.ErrUnreadable) || mismatch:
		refusal = protocol.Errorf(protocol.Blocked, "%v", err)
	case !ok:
		refusal = protocol.Errorf(protocol.Store, "%v", err)
	}
	s.Stats.Errors[refusal.Status].Add(1)
	return refusal
}

// NewCursor returns the state of a new connection.
func (s *Service) NewCursor() ids.Cursor { return s.issuer.NewCursor() }

// Lanes returns this daemon's lanes.
func (s *Service) Lanes() ids.Lanes { return s.issuer.Lanes() }

func (s *Service) block(kind *counter.Kind, name string, count uint32, spent time.Duration) (counter.Block, error) {
	block, waiter, err := s.counters.Take(kind, name, uint64(count))
	if waiter != nil {
		return s.await(waiter, spent)
	}
	return block, err
}

func (s *Service) await(waiter *counter.Waiter, spent time.Duration) (counter.Block, error) {
	start, limit := time.Now(), time.NewTimer(s.config.IDs.MaxWait-spent)
	defer limit.Stop()
	defer func() { s.Stats.waited(time.Since(start)) }()
	select {
	case <-waiter.Done():
	case <-limit.C:
	case <-s.stopping:
		if block, err := waiter.Result(); err == nil {
			return block, nil
		}
		return counter.Block{}, ErrStopping
	}
	return waiter.Result()
}
