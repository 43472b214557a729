// Package service is what the daemon does for its callers. The binary protocol and HTTP both call it.
package service

import (
	"bytes"
	"errors"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/coord/lease"
	"example.com/idgen/daemon/internal/issue/ids"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/lanes"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/issue/stateless"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// Config is the core that a Service serves from, and the settings that it reports.
type Config struct {
	Node   *node.Node
	Store  store.Store
	Clock  *clock.Clock
	Layout layout.Layout
	IDs    ids.Config
	Log    *zap.Logger

	Version   string
	StoreName string
	// Describers add to each status what only the daemon around the service knows. They must not block.
	Describers []func(*protocol.DaemonStatus)
}

// Service is safe for concurrent use. Its errors pass through Refuse on their way to a caller.
type Service struct {
	Stats Stats

	config    Config
	fleet     *fleet.Member
	leases    *lease.Manager
	counters  *counter.Allocator
	issuer    *ids.Issuer
	stateless *stateless.Source
	started   time.Time
	stopping  chan struct{}
	inquiries chan struct{}
	probe     probe
	fullness  fullness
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

// Stats counts what the daemon has done.
type Stats struct {
	Issued       [len(KindNames)]atomic.Uint64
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
		config: config, fleet: config.Node.Fleet, leases: config.Node.Leases, counters: config.Node.Counters, issuer: config.Node.Issuer,
		stateless: stateless.New(time.Now), started: time.Now().UTC(),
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
	_, mismatch := errors.AsType[*fleet.MismatchError](err)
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

// IDs appends at least one and at most request.Count time-ordered IDs.
func (s *Service) IDs(dst []protocol.Run, cursor *ids.Cursor, request ids.Request) ([]protocol.Run, error) {
	runs, waited, refusal := s.issuer.Take(dst, cursor, request)
	s.Stats.waited(waited)
	if refusal != nil {
		return dst, refusal.Err()
	}
	var count uint64
	for _, run := range runs[len(dst):] {
		count += uint64(run.Length)
	}
	s.Stats.Issued[KindID].Add(count)
	return runs, nil
}

// Lanes returns the book of this daemon's lanes.
func (s *Service) Lanes() *lanes.Book { return s.issuer.Lanes() }

// Sequence returns at least one and at most count values of a sequence, or of a scope if the name is NAME/SCOPE.
// spent is how much of max-wait has gone on earlier parts of the same call.
func (s *Service) Sequence(name string, count uint32, spent time.Duration) (protocol.Run, error) {
	block, err := s.block(sequence.KindOf(name), name, count, spent)
	if err != nil {
		return protocol.Run{}, err
	}
	s.Stats.Issued[KindSequence].Add(block.Count)
	return sequence.Run(block), nil
}

// Keys appends at least one and at most count keys of a pool, each
// followed by a newline. It returns their expiry, which is zero for never.
func (s *Service) Keys(dst []byte, name string, count uint32, spent time.Duration) ([]byte, time.Time, error) {
	// The filter may leave nothing of a block. It keeps about half of all keys at the least, so this soon ends.
	for {
		block, err := s.block(keys.Kind, name, count, spent)
		if err != nil {
			return dst, time.Time{}, err
		}
		lines := keys.Append(dst, block)
		if len(lines) > len(dst) {
			s.Stats.Issued[KindKey].Add(uint64(bytes.Count(lines[len(dst):], []byte{'\n'})))
			return lines, keys.Expiry(block), nil
		}
	}
}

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

// Raw appends count values of KindUUID4, KindUUID7 or KindObjectID as bytes.
func (s *Service) Raw(dst []byte, kind Kind, count int) []byte {
	s.Stats.Issued[kind].Add(uint64(count))
	switch kind {
	case KindUUID4:
		return s.stateless.AppendUUID4(dst, count)
	case KindUUID7:
		return s.stateless.AppendUUID7(dst, count)
	default:
		return s.stateless.AppendObjectIDs(dst, count)
	}
}

// Tokens appends count tokens of length characters each.
func (s *Service) Tokens(dst []byte, count, length int, alphabet string) ([]byte, error) {
	tokens, err := s.stateless.AppendTokens(dst, count, length, alphabet)
	if err != nil {
		return dst, err
	}
	s.Stats.Issued[KindToken].Add(uint64(count))
	return tokens, nil
}
