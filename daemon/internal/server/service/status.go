package service

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/admin/status"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/protocol"
)

// Alive reports whether the daemon's background work is going on. It does not depend on the store.
func (s *Service) Alive() bool { return s.leases.Alive() }

// Status says how the daemon is doing, without calling the store.
func (s *Service) Status() protocol.DaemonStatus {
	report := s.Condition()
	report.InHand = status.InHand(s.config.Node)
	return report
}

// Condition is Status without the values in hand, so its cost does not grow with the counters in use.
func (s *Service) Condition() protocol.DaemonStatus {
	report := status.Of(s.config.Node)
	report.Version, report.Store, report.StoreAddress = s.config.Version, s.config.StoreName, s.config.StoreAddress
	report.StartedAt, report.Connections = s.started, int(s.Stats.Connections.Load())
	select {
	case <-s.stopping:
		report.Ready, report.Code, report.Reason, report.Until = false, ErrStopping.Status.String(), ErrStopping.Message, time.Time{}
	default:
	}
	for _, describe := range s.config.Describers {
		describe(&report)
	}
	return report
}

// ProbedStatus is Status after a look whether the store answers now.
func (s *Service) ProbedStatus() protocol.DaemonStatus {
	var err error
	if s.leases.Failure() == nil {
		err = s.probe.Look(s.config.Store)
	}
	report := s.Status()
	if err != nil && report.StoreError == "" {
		report.Warnings = slices.Insert(report.Warnings, 0, "the store did not answer just now: "+err.Error())
	}
	return report
}

// AppendInfo appends the reply to INFO.
func (s *Service) AppendInfo(dst []byte) []byte {
	status := s.Condition()
	dst = fmt.Appendf(dst, "version=%s\nready=%t\n", status.Version, status.Ready)
	if !status.Ready {
		dst = fmt.Appendf(dst, "reason=%s\n", strings.Join(strings.Fields(strings.ToValidUTF8(status.Reason, "?")), " "))
	}
	dst = append(dst, "machine="...)
	if status.Machine != nil {
		dst = strconv.AppendUint(dst, *status.Machine, 10)
	}
	if lease.LeasesShards(s.config.Layout) {
		dst = fmt.Appendf(dst, "\nshards=%s", status.Shards)
	}
	return fmt.Appendf(dst, "\nlayout=%s\nepoch_ms=%d\ntick_ms=%d\nmax_age_ms=%d\nunsigned=%t\nstore=%s\n",
		status.Layout, status.EpochMS, status.TickMS, status.MaxAgeMS, status.Unsigned, status.Store)
}
