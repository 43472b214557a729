package operate

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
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
taken since the backup, blocks in hand included. It applies to the blocked
counters, or to all if none is blocked. A counter that its margin would use up
stays blocked, and the exit code is 1; give it its own with --margin NAME=N.

If a recovery is interrupted, run the same command again.`,
		Example: `  idgen recover --dry-run
  idgen recover --margin 50000000
  idgen recover --margin 50000000 --margin badges=2000`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.StoreTimeout)
	dryRun := command.Flags().Bool("dry-run", false, "show the plan, and change nothing")
	all := command.Flags().Bool("all", false, "skip the counters that are not blocked too")
	margins := &marginFlag{general: cli.Number{Least: 1, Most: math.MaxInt64}}
	command.Flags().Var(margins, "margin", "how many values each counter skips, or with NAME=N one counter; may be repeated "+
		"(default 1,000,000, or 1% of a small one, plus what the store is known to have lost)")
	command.RunE = func(*cobra.Command, []string) error {
		query := margins.query()
		if *all {
			query.Set("all", "true")
		}
		path := "/v1/recover?" + query.Encode()
		var plan protocol.Recovery
		if err := r.CallWithProgress("planning", http.MethodGet, path, nil, &plan); err != nil {
			return err
		}
		if plan.Scope == "" && !plan.Blocked && margins.general.Given {
			return errors.New("nothing is blocked, and the daemon is too old to apply a margin then; upgrade it, or use `idgen sequence advance`")
		}
		if *dryRun || isEmpty(plan) {
			return cmp.Or(reportRecovery(r, plan, *dryRun), refusedError(plan))
		}
		if !r.JSON {
			plan.Warnings = nil // They come with the outcome.
			if err := reportRecovery(r, plan, false); err != nil {
				return err
			}
		}
		done, err := applyRecovery(r, path, time.Duration(plan.WaitMS)*time.Millisecond)
		if err != nil {
			return err
		}
		return cmp.Or(reportRecovery(r, done, false), refusedError(done))
	}
	return command
}

// isEmpty reports whether a recovery has nothing to do.
func isEmpty(recovery protocol.Recovery) bool {
	return !recovery.Blocked && len(recovery.Counters)+len(recovery.Refused) == 0
}

// refusedError names the counters that a recovery leaves blocked. It is nil if there are none.
func refusedError(recovery protocol.Recovery) error {
	if len(recovery.Refused) == 0 {
		return nil
	}
	var names []string
	for _, c := range recovery.Refused {
		names = append(names, "the "+c.Kind+" "+c.Name)
	}
	return fmt.Errorf("this recovery leaves blocked %s; give each a margin of its own with --margin NAME=N", strings.Join(names, ", "))
}

func applyRecovery(r *cli.Remote, path string, wait time.Duration) (done protocol.Recovery, err error) {
	if wait > 0 {
		cli.Note(r.Command, "waiting %s, so that every daemon has time to report the values that it remembers", cli.Roughly(wait))
		time.Sleep(wait)
	}
	for deadline := time.Now().Add(r.Timeout.Value); ; time.Sleep(busyPause) {
		err = r.CallWithProgress("recovering", http.MethodPost, path, nil, &done)
		if !api.Refused(err, protocol.Busy) || time.Now().After(deadline) {
			return done, err
		}
	}
}

func reportRecovery(r *cli.Remote, recovery protocol.Recovery, dryRun bool) error {
	cli.Warn(r.Command, recovery.Warnings...)
	return cli.Report(r.Command, r.JSON, recovery, func(out io.Writer) {
		switch {
		case isEmpty(recovery):
			fmt.Fprintln(out, "Nothing is blocked.")
			return
		case recovery.Applied && len(recovery.Refused) > 0:
			fmt.Fprintln(out, "Not all sequences and pools serve again:")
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
		for _, c := range recovery.Refused {
			cli.Row(out, c.Kind, c.Name, "-", "-", "BLOCKED")
		}
	})
}
