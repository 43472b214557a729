package operate

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/valuefile"
	"example.com/idgen/protocol"
)

const busyPause = 250 * time.Millisecond

const recoveryChoices = `  --margin N       No counter has issued more than N values since the snapshot.
                   --margin NAME=N says so of one counter, and may be repeated.
  --seen FILE      These are the highest values in my tables: lines of NAME,VALUE.
  --nothing-lost   There was no restore; the daemons were only stopped.`

func newRecover() *cobra.Command {
	command := &cobra.Command{
		Use:   "recover",
		Short: "Go on safely after the store has lost writes",
		Long: `Go on safely after the store was restored, wiped or copied, or a backup was
imported. This fences the leases that the store may have forgotten, skips each
sequence and pool past what it may have issued, and unblocks them. Only root and
the daemon's user may do this. Say what you know, with exactly one of these:

` + recoveryChoices + `

Without one, it shows each counter and its rate. Each also skips an allowance
for the blocks that daemons have in hand. A counter that gets no margin, or that
its margin would use up, stays blocked, and the exit code is 1. Give it its own
margin in a second run, which leaves the others alone; '*=N' is one for all such.

If a recovery is interrupted, run the same command again.`,
		Example: `  idgen recover
  idgen recover --margin 50000000 --dry-run
  idgen recover --margin 50000000 --margin badges=2000
  idgen recover --seen highest.csv`,
		Args: cli.Takes(0, 0),
	}
	r, flags := cli.AddRemote(command, cli.BulkTimeout), command.Flags()
	margins := &marginFlag{general: cli.Number{Least: 1, Most: math.MaxInt64}}
	flags.Var(margins, "margin", "the most values that any counter has issued since the snapshot, or with NAME=N one counter; may be repeated")
	seen := flags.String("seen", "", "a `file` with the highest value of each sequence or scope, or - for standard input")
	nothingLost := flags.Bool("nothing-lost", false, "vouch that the store has lost nothing")
	allowance := cli.AddNumber(command, "allowance", "", cli.Number{Most: math.MaxInt64},
		"how many values of a counter daemons may have in hand (default by its margin and its rate)")
	all := flags.Bool("all", false, "take it for a new loss, even if the fleet is serving and only single counters are named")
	dryRun, yes := flags.Bool("dry-run", false, "show the plan, and change nothing"), cli.AddYes(command)
	command.RunE = func(*cobra.Command, []string) (err error) {
		chosen := flags.Changed("margin") || flags.Changed("seen") || *nothingLost
		if flags.Changed("margin") && flags.Changed("seen") || *nothingLost && (flags.Changed("margin") || flags.Changed("seen")) {
			return cli.Usagef("give only one of --margin, --seen and --nothing-lost; a second run can finish the counters that the first leaves blocked")
		}
		query := margins.query()
		if allowance.Given {
			query.Set("allowance", allowance.String())
		}
		query.Set("all", fmt.Sprint(*all))
		query.Set("nothing_lost", fmt.Sprint(*nothingLost))
		request := recoveryCall{remote: r, path: "/v1/recover?" + query.Encode()}
		if flags.Changed("seen") {
			if request.body, err = valuefile.Read(*seen, command.InOrStdin()); err != nil {
				return cli.UsageError{Err: err}
			}
		}
		if !chosen || *dryRun || !*yes && !*nothingLost && cli.CanAsk(command) {
			plan, err := request.send(false)
			switch {
			case err != nil:
				return err
			case !chosen:
				return showChoices(r, plan)
			case *dryRun:
				return reportRecovery(r, plan)
			case plan.Scope == protocol.ScopeAll && (!plan.Blocked || len(plan.Refused) > 0):
				question := fmt.Sprintf("This takes the store to have lost writes. It skips values for good, and leaves %d counters blocked. Go on?", len(plan.Refused)+plan.MoreRefused)
				if err := cli.Confirm(command, question); err != nil {
					return err
				}
			}
		}
		done, err := request.send(true)
		if err != nil {
			return err
		}
		return reportRecovery(r, done)
	}
	return command
}

type recoveryCall struct {
	remote *cli.Remote
	path   string
	body   any
}

// send asks for a plan or for the recovery itself, and again for as long as the daemon is busy.
func (c recoveryCall) send(apply bool) (reply protocol.Recovery, err error) {
	activity := "recovering"
	if !apply {
		activity, c.path = "planning", c.path+"&dry_run=true"
	}
	for deadline := time.Now().Add(c.remote.Timeout.Value); ; time.Sleep(busyPause) {
		err = c.remote.CallWithProgress(activity, http.MethodPost, c.path, c.body, &reply)
		if !api.Refused(err, protocol.Busy) || time.Now().After(deadline) {
			return reply, err
		}
	}
}

// showChoices shows a plan in which no counter has a margin, and returns the error that asks for one.
func showChoices(r *cli.Remote, plan protocol.Recovery) error {
	cli.Warn(r.Command, plan.Warnings...)
	err := cli.Report(r.Command, r.JSON, plan, func(out io.Writer) {
		if !plan.Blocked {
			fmt.Fprintln(out, "Nothing is blocked.")
		}
		cli.Row(out, "KIND", "NAME", "STORED", "LEFT", "RATE")
		for _, c := range plan.Refused {
			rate := "unknown"
			if !c.LastTaken.IsZero() {
				rate = fmt.Sprintf("about %s an hour, as of %s", cli.Thousands(c.PerHour), cli.Timestamp(c.LastTaken))
			}
			cli.Row(out, c.Kind, c.Name, c.Stored, c.Left, rate)
		}
		noteMoreScopes(out, plan)
	})
	if err != nil {
		return err
	}
	return cli.Usagef("nothing was changed, because only you can know what the store has lost. Give one of these:\n%s", recoveryChoices)
}

// reportRecovery prints a plan or an outcome, and returns an error if that leaves counters blocked.
func reportRecovery(r *cli.Remote, recovery protocol.Recovery) error {
	cli.Warn(r.Command, recovery.Warnings...)
	err := cli.Report(r.Command, r.JSON, recovery, func(out io.Writer) {
		switch {
		case !recovery.Applied:
			fmt.Fprintln(out, "Plan; run without --dry-run to apply it.")
		case len(recovery.Refused) > 0:
			fmt.Fprintln(out, "Not all sequences and pools serve again.")
		default:
			fmt.Fprintln(out, "Recovered; sequences and pools serve again.")
		}
		if len(recovery.Counters)+len(recovery.Refused) > 0 {
			cli.Row(out, "KIND", "NAME", "STORED", "MARGIN", "ALLOWANCE", "NEXT")
		}
		for _, c := range recovery.Counters {
			cli.Row(out, c.Kind, c.Name, c.Stored, c.Margin, c.Allowance, c.Next)
		}
		for _, c := range recovery.Refused {
			cli.Row(out, c.Kind, c.Name, c.Stored, "-", "-", "BLOCKED")
		}
		noteMoreScopes(out, recovery)
	})
	if err != nil || len(recovery.Refused) == 0 {
		return err
	}
	const mostNamed = 10
	var names []string
	for _, c := range recovery.Refused[:min(len(recovery.Refused), mostNamed)] {
		names = append(names, "the "+c.Kind+" "+c.Name)
	}
	if more := len(recovery.Refused) - len(names) + recovery.MoreRefused; more > 0 {
		names = append(names, fmt.Sprintf("and %d more", more))
	}
	return fmt.Errorf("this recovery leaves blocked %s; each may have issued more than the store knows, "+
		"so give each a margin of its own with --margin NAME=N, or all of them one with --margin '*=N'", strings.Join(names, ", "))
}

func noteMoreScopes(out io.Writer, recovery protocol.Recovery) {
	if more := recovery.MoreCounters + recovery.MoreRefused; more > 0 {
		fmt.Fprintf(out, "Another %s scopes are not shown.\n", cli.Thousands(uint64(more)))
	}
}
