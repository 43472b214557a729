package main

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/daemon"
	"example.com/idgen/protocol"
)

const statusRoute = "/v1/status"

func newStatus() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether the daemon is serving, and if not, why",
		Long: `Say whether the daemon is serving and for how long it could without Consul.
If it is not, say why, until when, and what to do. The exit code is 0 only when
it can issue time-ordered IDs.`,
		Example: `  idgen status
  idgen status --json`,
		Args: takes(0, 0),
	}
	r := addRemote(command, defaultTimeout)
	command.RunE = func(*cobra.Command, []string) error {
		var status protocol.DaemonStatus
		if err := r.api().Get(command.Context(), statusRoute, &status); err != nil {
			return err
		}
		err := report(command, r.json, status, func(out io.Writer) { describeStatus(out, status, time.Now()) })
		if err == nil && !status.Ready {
			return reported{}
		}
		return err
	}
	return command
}

// describeStatus puts what needs attention first.
func describeStatus(out io.Writer, s protocol.DaemonStatus, now time.Time) {
	if s.Ready {
		row(out, "Status", "ready: serving IDs")
	} else {
		row(out, "Status", "NOT READY ("+s.Code+")")
		row(out, "Why", s.Reason)
		if !s.Until.IsZero() {
			row(out, "Until", fmt.Sprintf("%s, in %s", timestamp(s.Until), roughly(s.Until.Sub(now))))
		}
	}
	for _, warning := range s.Warnings {
		row(out, "Warning", warning)
	}
	if s.Blocked {
		row(out, "Blocked", "sequences and pools await `idgen recover`")
	}
	if s.ClockBehindMS > 0 {
		row(out, "Clock", milliseconds(s.ClockBehindMS)+" behind the daemon's time")
	}
	describeStore(out, s)
	if s.Machine != nil {
		row(out, "Machine", *s.Machine)
	}
	if s.Shards != "" {
		row(out, "Shards", s.Shards)
	}
	row(out, "Layout", fmt.Sprintf("%s; ticks of %s from %s until %s", s.Layout, milliseconds(s.TickMS),
		time.UnixMilli(s.EpochMS).UTC().Format(time.DateOnly), s.ExhaustedAt.UTC().Format(time.DateOnly)))
	row(out, "Daemon", fmt.Sprintf("%s; up %s; connections: %d", s.Version, roughly(now.Sub(s.StartedAt)), s.Connections))
}

func describeStore(out io.Writer, s protocol.DaemonStatus) {
	store := s.Store + ", fleet " + cmp.Or(s.Fleet, "not joined yet")
	if s.StoreError != "" {
		store = s.Store + ", FAILING: " + s.StoreError
	}
	row(out, "Store", store)
	if s.Store != daemon.StoreConsul || s.LeaseLeftMS <= 0 {
		return
	}
	left := roughly(time.Duration(s.LeaseLeftMS) * time.Millisecond)
	if s.StoreError == "" {
		row(out, "Lease", "could serve for "+left+" without Consul")
	} else {
		row(out, "Lease", "ends in "+left+" unless Consul is back; do not restart idgen, which would end it now")
	}
}
