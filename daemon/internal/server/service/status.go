package service

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
)

// Year is the length of a year in reports.
const Year = 365*24*time.Hour + 6*time.Hour

// Alive reports whether the daemon's background work is going on. It does not depend on the store.
func (s *Service) Alive() bool { return s.leases.Alive() }

// Status says how the daemon is doing, without calling the store.
func (s *Service) Status() protocol.DaemonStatus {
	l, now := s.config.Layout, s.config.Clock.Now()
	status := protocol.DaemonStatus{
		Version: s.config.Version, Layout: l.String(), EpochMS: l.Epoch.UnixMilli(), TickMS: l.Tick.Milliseconds(),
		MaxAgeMS: s.config.IDs.MaxAge.Milliseconds(), Unsigned: l.Unsigned, Workers: s.config.IDs.Workers, ExhaustedAt: l.End(),
		Store: s.config.StoreName, Fleet: s.fleet.Latest().Identity, Blocked: s.counters.NeedsRecovery(),
		ClockBehindMS: now.Behind().Milliseconds(), StartedAt: s.started, Connections: int(s.Stats.Connections.Load()), Work: s.counters.Work(),
	}
	left, refusal := s.issuer.Ready()
	select {
	case <-s.stopping:
		refusal = &ids.Refusal{Status: ErrStopping.Status, Reason: ErrStopping.Message}
	default:
	}
	status.Ready, status.LeaseLeftMS = refusal == nil, left.Milliseconds()
	if refusal != nil {
		status.Code, status.Reason, status.Until = refusal.Status.String(), refusal.Reason, refusal.Until.UTC()
	}
	if err := s.leases.Failure(); err != nil {
		status.StoreError = err.Error()
	}
	if s.leases.Sharded() {
		held := s.leases.Held()
		status.Shards = lease.Of(held...).String()
		if missing := s.leases.Shards().Len() - min(uint64(len(held)), s.leases.Shards().Len()); missing > 0 && status.Ready {
			status.Warnings = append(status.Warnings, fmt.Sprintf("%d of this host's shards are not held yet; see `idgen machines`", missing))
		}
	} else if span := s.leases.Machine().Span(); span != nil && now.Mono < span.Deadline {
		status.Machine = new(span.Number)
	}
	if end := l.End(); now.Time.Before(end) && end.Sub(now.Time) < Year {
		status.Warnings = append(status.Warnings, "the time field runs out at "+end.Format(time.RFC3339)+"; plan for --unsigned or another layout")
	}
	s.describeOutlook(&status, now)
	for _, describe := range s.config.Describers {
		describe(&status)
	}
	return status
}

// AppendInfo appends the reply to INFO.
func (s *Service) AppendInfo(dst []byte) []byte {
	status := s.Status()
	dst = fmt.Appendf(dst, "version=%s\nready=%t\n", status.Version, status.Ready)
	if !status.Ready {
		dst = fmt.Appendf(dst, "reason=%s\n", strings.Join(strings.Fields(strings.ToValidUTF8(status.Reason, "?")), " "))
	}
	dst = append(dst, "machine="...)
	if status.Machine != nil {
		dst = strconv.AppendUint(dst, *status.Machine, 10)
	}
	if s.leases.Sharded() {
		dst = fmt.Appendf(dst, "\nshards=%s", status.Shards)
	}
	return fmt.Appendf(dst, "\nlayout=%s\nepoch_ms=%d\ntick_ms=%d\nmax_age_ms=%d\nunsigned=%t\nstore=%s\n",
		status.Layout, status.EpochMS, status.TickMS, status.MaxAgeMS, status.Unsigned, status.Store)
}
