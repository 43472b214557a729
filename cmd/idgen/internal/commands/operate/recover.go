package operate

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

const busyPause = 250 * time.Millisecond

func newRecover() *cobra.Command {
	command := &cobra.Command{
		Use:   "recover",
		Short: "Unblock sequences and pools after the store went back in time",
		Long: `Unblock sequences and pools after Consul was restored or wiped, or a backup was
imported. Each counter goes on from the higher of its stored value and the
highest that any daemon remembers, plus a margin for what nobody remembers.
Only root and the daemon's user may do this.

Choose a margin above the number of values that any one sequence or pool can have
taken since the backup, blocks in hand included.`,
		Example: `  idgen recover --dry-run
  idgen recover --margin 50000000`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.StoreTimeout)
	dryRun := command.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	margin := cli.AddNumber(command, "margin", "", cli.Number{Least: 1, Most: math.MaxInt64},
		"how many values each counter skips (default 1,000,000, or 1% of a small one, plus what the store is known to have lost)")
	command.RunE = func(*cobra.Command, []string) error {
		path := "/v1/recover"
		if margin.Given {
			path += "?margin=" + margin.String()
		}
		var plan protocol.Recovery
		if err := r.API().Get(command.Context(), path, &plan); err != nil {
			return err
		}
		final := *dryRun || !plan.Blocked
		if final || !r.JSON {
			if err := reportRecovery(r, plan, *dryRun); err != nil || final {
				return err
			}
		}
		done, err := applyRecovery(r, path, time.Duration(plan.WaitMS)*time.Millisecond)
		if err != nil {
			return err
		}
		return reportRecovery(r, done, false)
	}
	return command
}

func applyRecovery(r *cli.Remote, path string, wait time.Duration) (done protocol.Recovery, err error) {
	if wait > 0 {
		cli.Note(r.Command, "waiting %s, so that every daemon has time to report the values that it remembers", cli.Roughly(wait))
		time.Sleep(wait)
	}
	for deadline := time.Now().Add(r.Timeout.Value); ; time.Sleep(busyPause) {
		err = r.API().Call(r.Command.Context(), http.MethodPost, path, nil, &done)
		if !api.Refused(err, protocol.Busy) || time.Now().After(deadline) {
			return done, err
		}
	}
}

func reportRecovery(r *cli.Remote, recovery protocol.Recovery, dryRun bool) error {
	for _, warning := range recovery.Warnings {
		cli.Note(r.Command, "warning: %s", warning)
	}
	return cli.Report(r.Command, r.JSON, recovery, func(out io.Writer) {
		switch {
		case !recovery.Blocked:
			fmt.Fprintln(out, "Nothing is blocked.")
			return
		case recovery.Applied:
			fmt.Fprintln(out, "Recovered; sequences and pools serve again:")
		case dryRun:
			fmt.Fprintln(out, "Plan; run without --dry-run to apply it:")
		default:
			fmt.Fprintln(out, "Plan:")
		}
		cli.Row(out, "KIND", "NAME", "STORED", "REMEMBERED", "NEXT")
		for _, c := range recovery.Counters {
			cli.Row(out, c.Kind, c.Name, c.Stored, c.Remembered, c.Next)
		}
	})
}
