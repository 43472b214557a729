package operate

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/daemon"
	"example.com/idgen/protocol"
)

func newStatus() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Say whether the daemon is serving, and if not, why",
		Long: `Say whether the daemon is serving and for how long it could without the store.
If it is not, say why, until when, and what to do. The exit code is 0 only when
it can issue time-ordered IDs, and no sequence or pool is failing or blocked.`,
		Example: `  idgen status
  idgen status --json
  idgen status --ids-only`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	idsOnly := command.Flags().Bool("ids-only", false, "let the exit code follow time-ordered IDs alone, as readiness does")
	command.RunE = func(*cobra.Command, []string) error {
		var status protocol.DaemonStatus
		if err := r.API().Get(command.Context(), api.StatusRoute, &status); err != nil {
			return err
		}
		err := cli.Report(command, r.JSON, status, func(out io.Writer) { describeStatus(out, status, time.Now()) })
		if err == nil && (!status.Ready || status.Trouble() != "" && !*idsOnly) {
			return cli.Reported{}
		}
		return err
	}
	return command
}

// describeStatus puts what needs attention first.
func describeStatus(out io.Writer, s protocol.DaemonStatus, now time.Time) {
	describeHealth(out, s, now)
	describeStore(out, s)
	describeValuesInHand(out, s)
	describeOutlook(out, s)
	for _, file := range s.TokenFiles {
		cli.Row(out, "Token", describeTokenFile(file, now))
	}
	if s.Machine != nil {
		cli.Row(out, "Machine", *s.Machine)
	}
	if s.Shards != "" {
		cli.Row(out, "Shards", s.Shards)
	}
	cli.Row(out, "Layout", fmt.Sprintf("%s; ticks of %s from %s until %s", s.Layout, cli.Milliseconds(s.TickMS),
		time.UnixMilli(s.EpochMS).UTC().Format(time.DateOnly), s.ExhaustedAt.UTC().Format(time.DateOnly)))
	cli.Row(out, "Daemon", fmt.Sprintf("%s; up %s; connections: %d", s.Version, cli.Roughly(now.Sub(s.StartedAt)), s.Connections))
}

// describeHealth says whether the daemon serves, and what is amiss.
func describeHealth(out io.Writer, s protocol.DaemonStatus, now time.Time) {
	switch trouble := s.Trouble(); {
	case s.Ready && trouble == "":
		cli.Row(out, "Status", "ready: serving IDs")
	case s.Ready:
		cli.Row(out, "Status", "serving IDs, but "+trouble)
	case trouble == "":
		cli.Row(out, "Status", "NOT READY ("+s.Code+")")
	default:
		cli.Row(out, "Status", "NOT READY ("+s.Code+"), and "+trouble)
	}
	if !s.Ready {
		cli.Row(out, "Why", s.Reason)
		if !s.Until.IsZero() {
			cli.Row(out, "Until", fmt.Sprintf("%s, in %s", cli.Timestamp(s.Until), cli.Roughly(s.Until.Sub(now))))
		}
	}
	for _, warning := range s.Warnings {
		cli.Row(out, "Warning", warning)
	}
	if s.Blocked {
		cli.Row(out, "Blocked", "sequences and pools await `idgen recover`")
	}
	for _, failing := range s.Failing {
		cli.Row(out, "Failing", failing.Kind+" "+failing.Name+": "+failing.Error)
	}
	if s.ClockBehindMS > 0 {
		cli.Row(out, "Clock", cli.Milliseconds(s.ClockBehindMS)+" behind the daemon's time")
	}
}

func describeTokenFile(file protocol.TokenFile, now time.Time) string {
	if file.ReadAt.IsZero() {
		return fmt.Sprintf("for %s, from %s; never read", file.Use, file.Path)
	}
	return fmt.Sprintf("for %s, from %s; last read %s, %s ago", file.Use, file.Path, cli.Timestamp(file.ReadAt), cli.Roughly(now.Sub(file.ReadAt)))
}

func describeStore(out io.Writer, s protocol.DaemonStatus) {
	store := s.Store
	if s.StoreAddress != "" {
		store += " at " + s.StoreAddress
	}
	if s.StoreError != "" {
		store += ", FAILING: " + s.StoreError
	} else {
		store += ", fleet " + cmp.Or(s.Fleet, "not joined yet")
	}
	cli.Row(out, "Store", store)
	if s.Store == daemon.StoreLocal || s.LeaseLeftMS <= 0 {
		return
	}
	left := cli.Roughly(time.Duration(s.LeaseLeftMS) * time.Millisecond)
	switch {
	case s.StoreError == "":
		cli.Row(out, "Lease", "could serve for "+left+" without the store")
	case s.CannotResumeReason == "":
		cli.Row(out, "Lease", "ends in "+left+" unless the store is back; it outlasts a restart of idgen, but not a reboot")
	default:
		cli.Row(out, "Lease", "ends in "+left+" unless the store is back; do not restart idgen, which would end it now")
	}
}

// describeValuesInHand names the counters that would end first without the store.
func describeValuesInHand(out io.Writer, s protocol.DaemonStatus) {
	const most = 3
	if s.Store == daemon.StoreLocal {
		return
	}
	for _, stock := range s.InHand[:min(len(s.InHand), most)] {
		outlook := fmt.Sprintf("%d values, for %s without the store", stock.Values, cli.Roughly(time.Duration(stock.LastsMS)*time.Millisecond))
		if stock.Strict {
			outlook = "no values, since its block is 1"
		}
		cli.Row(out, "In hand", stock.Kind+" "+stock.Name+": "+outlook)
	}
}

// describeOutlook says where the daemon falls short of a long reservation that outlasts restarts.
func describeOutlook(out io.Writer, s protocol.DaemonStatus) {
	if s.ShortReservation != "" {
		cli.Row(out, "Reserves", "only "+cli.Milliseconds(s.ReservationMS)+" ahead: "+s.ShortReservationReason)
	}
	if s.NotResumedReason != "" {
		cli.Row(out, "Last start", "did not resume: "+s.NotResumedReason)
	}
	if s.CannotResumeReason != "" {
		cli.Row(out, "Next start", "cannot resume: "+s.CannotResumeReason)
	}
}
