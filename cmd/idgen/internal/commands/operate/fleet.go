package operate

import (
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newFleet() *cobra.Command {
	return cli.Group(&cobra.Command{
		Use:   "fleet",
		Short: "Wait for the whole fleet, or make deliberate changes to it",
		Example: `  idgen fleet raise --reservation 24h
  idgen fleet reclaim 37 --dry-run`,
	}, newWait(), newRaise(), newReclaim(), newLowerFence())
}

func newReclaim() *cobra.Command {
	command := &cobra.Command{
		Use:   "reclaim NUMBER",
		Short: "Free a machine number or shard that a wrong clock has spent",
		Long: `Free a machine number or shard whose ceiling a wrong clock has put far ahead.
IDs that were issued under the wrong time can then repeat when that time comes,
so the command shows the risk and asks first. Only root and the daemon's user
may do this.`,
		Example: `  idgen fleet reclaim 37 --dry-run
  idgen fleet reclaim 37`,
		Args: cli.Takes(1, 1),
	}
	repair := addRepair(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		number, err := strconv.ParseUint(args[0], 10, 64)
		if err != nil {
			return cli.Usagef("%.80q is not a machine number or a shard; `idgen machines` lists them", args[0])
		}
		return repair.run(fmt.Sprint("/v1/fleet/reclaim/", number), fmt.Sprint("the ceiling of number ", number))
	}
	return command
}

func newLowerFence() *cobra.Command {
	command := &cobra.Command{
		Use:   "lower-fence",
		Short: "Bring back a fence that a wrong clock has put far ahead",
		Long: `Bring a fence that a wrong clock has put far ahead back to where this host would
raise one now. IDs that were issued under the wrong time can then repeat when
that time comes, so the command shows the risk and asks first. Only root and the
daemon's user may do this.`,
		Example: `  idgen fleet lower-fence --dry-run
  idgen fleet lower-fence`,
		Args: cli.Takes(0, 0),
	}
	repair := addRepair(command)
	command.RunE = func(*cobra.Command, []string) error { return repair.run("/v1/fleet/lower-fence", "the fence") }
	return command
}

// repair holds the flags of a command that lowers a ceiling or a fence.
type repair struct {
	remote      *cli.Remote
	dryRun, yes *bool
}

func addRepair(command *cobra.Command) repair {
	return repair{
		remote: cli.AddRemote(command, cli.DefaultTimeout),
		dryRun: command.Flags().Bool("dry-run", false, "show the change and its risk, and change nothing"),
		yes:    cli.AddYes(command),
	}
}

// run plans the repair at path, shows its risk, asks, and applies it.
func (r repair) run(path, subject string) error {
	command := r.remote.Command
	var outcome protocol.Repair
	if err := r.remote.API().Get(command.Context(), path, &outcome); err != nil {
		return err
	}
	if outcome.Needed {
		cli.Warn(command, outcome.Risk)
	}
	if outcome.Needed && !*r.dryRun {
		if !*r.yes {
			if err := cli.Confirm(command, "Lower "+describeRepair(subject, outcome)+"?"); err != nil {
				return err
			}
		}
		if err := r.remote.API().Call(command.Context(), http.MethodPost, path, nil, &outcome); err != nil {
			return err
		}
	}
	return cli.Report(command, r.remote.JSON, outcome, func(out io.Writer) {
		switch {
		case outcome.Applied:
			fmt.Fprintf(out, "Lowered %s.\n", describeRepair(subject, outcome))
		case outcome.Needed:
			fmt.Fprintf(out, "Would lower %s.\n", describeRepair(subject, outcome))
		default:
			fmt.Fprintf(out, "Nothing to do: %s is no further ahead than a right clock would put it.\n", subject)
		}
	})
}

func describeRepair(subject string, repair protocol.Repair) string {
	return fmt.Sprintf("%s from %s to %s", subject, cli.Timestamp(repair.From), cli.Timestamp(repair.To))
}
