// Package status says how a daemon is doing, what it could bear, and what lies ahead of it.
package status

import (
	"cmp"
	"fmt"
	"time"

	"example.com/idgen/daemon/internal/clock"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/lease"
	"example.com/idgen/daemon/internal/node"
	"example.com/idgen/daemon/internal/restore"
	"example.com/idgen/protocol"
)

// Year is the length of a year in reports.
const Year = 365*24*time.Hour + 6*time.Hour

// Of describes a node without calling its store.
func Of(n *node.Node) protocol.DaemonStatus {
	l, ids, now := n.Config.Layout, n.Config.IDs, n.Config.Clock.Now()
	status := protocol.DaemonStatus{
		Layout: l.String(), EpochMS: l.Epoch.UnixMilli(), TickMS: l.Tick.Milliseconds(), Unsigned: l.Unsigned, ExhaustedAt: l.End(),
		MaxAgeMS: ids.MaxAge.Milliseconds(), Workers: ids.Workers, ClockBehindMS: now.Behind().Milliseconds(),
		Blocked: n.Counters.NeedsRecovery(), Work: n.Counters.Work(),
	}
	left, refusal := n.Issuer.Ready()
	status.Ready, status.LeaseLeftMS = refusal == nil, left.Milliseconds()
	if refusal != nil {
		status.Code, status.Reason, status.Until = refusal.Status.String(), refusal.Reason, refusal.Until.UTC()
	}
	if end := l.End(); now.Time.Before(end) && end.Sub(now.Time) < Year {
		warn(&status, "the time field runs out at %s; plan for --unsigned or another layout", end.Format(time.RFC3339))
	}
	describeStore(&status, n)
	describeLeases(&status, n, now)
	describeFence(&status, n, now)
	describeCounters(&status, n)
	return status
}

func warn(status *protocol.DaemonStatus, format string, args ...any) {
	status.Warnings = append(status.Warnings, fmt.Sprintf(format, args...))
}

func describeStore(status *protocol.DaemonStatus, n *node.Node) {
	standing := n.Guard.Standing()
	status.Trust, status.Fleet, status.FleetFormat = standing.Trust.String(), standing.Fleet.Identity, standing.Fleet.Format
	if standing.Trust == restore.Unread && n.Leases.Resumed {
		// The daemon serves this fleet before it has reached the store.
		status.Fleet, status.FleetFormat = n.Memory.Recall().Identity, fleet.Format
	}
	if err := n.Leases.Failure(); err != nil {
		status.StoreError = err.Error()
	} else if status.Ready && standing.Trust != restore.Trusted && standing.Trust != restore.Unread {
		warn(status, "the store grants nothing new for now: %s", standing.Reason)
	}
	if asked, allowed := n.Settings.Terms, standing.Fleet.Terms(); standing.Trust == restore.Trusted && !n.Config.Embedded && !allowed.Covers(asked) {
		both := asked.Max(allowed)
		warn(status, "this daemon is held to the fleet's lease-ttl of %v and reservation of %v; to allow what it asks for, run `idgen fleet raise --lease-ttl %v --reservation %v`",
			allowed.TTL, max(allowed.TTL, allowed.Reservation), both.TTL, max(both.TTL, both.Reservation))
	}

	// The memory changes only after a commit, so under the embedded store it is the store that meets a bad disk first.
	diskErr := n.Memory.SaveError()
	if embedded, ok := n.Config.Store.(interface{ SaveError() error }); ok {
		diskErr = cmp.Or(embedded.SaveError(), diskErr)
	}
	if diskErr != nil {
		status.DiskError = diskErr.Error()
		warn(status, "cannot save the state folder: %v", diskErr)
	}
}

func describeLeases(status *protocol.DaemonStatus, n *node.Node, now clock.Instant) {
	if lease.LeasesShards(n.Config.Layout) {
		held, wanted := n.Leases.Held(), n.Leases.Allowed().Len()
		status.Shards = lease.Of(held...).String()
		if uint64(len(held)) < wanted && status.Ready {
			warn(status, "%d of this host's shards are not held yet; see `idgen machines`", wanted-uint64(len(held)))
		}
	} else if span := n.Leases.Machine().Span(); span != nil && now.Mono < span.Deadline {
		status.Machine = new(span.Number)
	}
	granted := n.Leases.LastReservation()
	status.ReservationMS = granted.Length.Milliseconds()
	status.ShortReservation, status.ShortReservationReason = string(granted.WhyShort), granted.WhyShort.Explain()

	status.Resumed = n.Leases.Resumed
	if why := n.Leases.NotResumed; why != nil && n.Config.Past.Crashed {
		status.NotResumedReason = why.Error()
	}
	if why := n.Config.Resume.Lasting(); why != nil {
		status.CannotResumeReason = why.Error()
	}
}

func describeFence(status *protocol.DaemonStatus, n *node.Node, now clock.Instant) {
	l, standing := n.Config.Layout, n.Guard.Standing()
	end := l.TimeOf(standing.Fence.Even)
	if standing.Fence.Even > 0 && end.After(now.Time) {
		status.FenceUntil = end.UTC()
	}
	if !status.Ready {
		return // The reason says it all.
	}
	from, until := pauseAhead(n)
	switch {
	case from.Before(until):
		status.LeaseLeftMS = min(status.LeaseLeftMS, from.Sub(now.Time).Milliseconds())
		warn(status, "a fence lies ahead: IDs will pause from %s until %s", from.Format(time.RFC3339), until.Format(time.RFC3339))
	case !status.FenceUntil.IsZero():
		warn(status, "a fence is up until %s; this daemon serves on, but new ones wait until then", end.Format(time.RFC3339))
	}
	if terms := standing.Fleet.LiveTerms(); status.Machine != nil && n.Leases.Allowed().Evens() == 0 && terms.For(*status.Machine) > terms.TTL {
		warn(status, "this daemon may use only odd numbers, which a restore fences for hours in this fleet; pin it to an even one with --machines")
	}
}

// pauseAhead returns when a fence will stop IDs and when they will go on, or zeros. One span tells, since all are renewed together.
func pauseAhead(n *node.Node) (from, until time.Time) {
	for grant, span := range n.Leases.Spans {
		if why := grant.Waiting(); why != nil && why.Fenced {
			return n.Config.Layout.TimeOf(span.Ceiling), why.Until
		}
		break
	}
	return from, until
}
