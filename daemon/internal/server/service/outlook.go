package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
)

const (
	probeLimit = time.Second
	probeLife  = 100 * time.Millisecond // for how long callers share one answer
)

// describeOutlook adds to a status what the daemon could bear, and what lies ahead of it.
func (s *Service) describeOutlook(status *protocol.DaemonStatus, now clock.Instant) {
	status.FleetFormat = s.config.Node.Memory.Fleet().Format
	granted := s.leases.LastReservation()
	status.ReservationMS = granted.Reservation.Milliseconds()
	status.ShortReservation, status.ShortReservationReason = string(granted.WhyShort), granted.WhyShort.Explain()

	resumed, whyNot := s.leases.Resumed()
	status.Resumed = resumed
	if resumed {
		status.Fleet = s.config.Node.Memory.Fleet().Identity // The daemon serves this fleet before it has reached the store.
	}
	if whyNot != nil {
		status.NotResumedReason = whyNot.Error()
	}
	if err := s.leases.CanResume(); err != nil {
		status.CannotResumeReason = err.Error()
	}
	if err := s.diskError(); err != nil {
		status.DiskError = err.Error()
		status.Warnings = append(status.Warnings, "cannot save the state folder: "+err.Error())
	}
	s.describeFence(status, now)
}

// diskError says why the state folder cannot be saved. The memory changes only after a commit,
// so under the embedded store it is the store that meets a bad disk first.
func (s *Service) diskError() error {
	if embedded, ok := s.config.Store.(interface{ SaveError() error }); ok {
		return cmp.Or(embedded.SaveError(), s.config.Node.Memory.SaveError())
	}
	return s.config.Node.Memory.SaveError()
}

func (s *Service) describeFence(status *protocol.DaemonStatus, now clock.Instant) {
	rules := s.fleet.Latest()
	end := s.config.Layout.TimeOf(rules.FenceEnd())
	if rules.Fence > 0 && end.After(now.Time) {
		status.FenceUntil = end.UTC()
	}
	if !status.Ready {
		return // The reason says it all.
	}
	from, until, pauses := s.leases.PauseAhead(s.anyGrant(), now)
	switch {
	case pauses:
		status.LeaseLeftMS = min(status.LeaseLeftMS, from.Sub(now.Time).Milliseconds())
		status.Warnings = append(status.Warnings, fmt.Sprintf("a fence lies ahead: IDs will pause from %s until %s", from.Format(time.RFC3339), until.Format(time.RFC3339)))
	case !status.FenceUntil.IsZero():
		status.Warnings = append(status.Warnings, "a fence is up until "+end.Format(time.RFC3339)+"; this daemon serves on, but new ones wait until then")
	}
	pinned := !s.leases.Sharded() && s.leases.Allowed().Evens() == 0
	if pinned && status.Machine != nil && rules.LongestLease(*status.Machine) > rules.LongestTTL() {
		status.Warnings = append(status.Warnings, "this daemon may use only odd numbers, which a restore fences for hours in this fleet; pin it to an even one with --machines")
	}
}

// anyGrant returns the grant of the machine number, or of one shard that the daemon holds. All shards are renewed together.
func (s *Service) anyGrant() *lease.Grant {
	if !s.leases.Sharded() {
		return s.leases.Machine()
	}
	for _, shard := range s.leases.Held() {
		if grant := s.leases.Shard(shard); grant != nil {
			return grant
		}
	}
	return lease.NewGrant()
}

// probe is the outcome of the last look whether the store answers.
type probe struct {
	mu      sync.Mutex
	endedAt time.Time
	err     error
}

// ProbedStatus is Status after a look whether the store answers now. The lease would show that only at its next renewal.
func (s *Service) ProbedStatus() protocol.DaemonStatus {
	var err error
	if s.leases.Failure() == nil {
		err = s.probeStore()
	}
	status := s.Status()
	if err != nil && status.StoreError == "" {
		status.Warnings = slices.Insert(status.Warnings, 0, "the store did not answer just now: "+err.Error())
	}
	return status
}

func (s *Service) probeStore() error {
	s.probe.mu.Lock()
	defer s.probe.mu.Unlock()
	if time.Since(s.probe.endedAt) > probeLife {
		ctx, cancel := context.WithTimeout(context.Background(), probeLimit)
		defer cancel()
		_, err := s.config.Store.Read(ctx, fleet.Key)
		if ctx.Err() != nil {
			err = fmt.Errorf("there was no reply within %v", probeLimit)
		}
		s.probe.endedAt, s.probe.err = time.Now(), err
	}
	return s.probe.err
}
