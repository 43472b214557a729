package operate

import (
	"fmt"
	"io"
	"net/http"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

const upgradeRoute = "/v1/fleet/upgrade"

func newUpgrade() *cobra.Command {
	command := &cobra.Command{
		Use:   "upgrade",
		Short: "Move the fleet to format 2, for long reservations and resuming",
		Long: `Move the fleet to format 2, in which daemons serve through hours without Consul
and resume after a restart. It refuses while a daemon that knows only format 1
holds a number. It cannot be undone: such a daemon can never join again. Only
root and the daemon's user may do this.`,
		Example: `  idgen fleet upgrade --dry-run
  idgen fleet upgrade`,
		Args: cli.Takes(0, 0),
	}
	r, yes := cli.AddRemote(command, cli.DefaultTimeout), cli.AddYes(command)
	dryRun := command.Flags().Bool("dry-run", false, "say whether the fleet can be upgraded, and change nothing")
	command.RunE = func(*cobra.Command, []string) error {
		var upgrade protocol.Upgrade
		if err := r.API().Get(command.Context(), upgradeRoute, &upgrade); err != nil {
			return err
		}
		if upgradeIsDue(upgrade) && !*dryRun {
			if !*yes && cli.CanAsk(command) {
				if err := cli.Confirm(command, "Upgrade the fleet to format 2? This cannot be undone."); err != nil {
					return err
				}
			}
			if err := r.API().Call(command.Context(), http.MethodPost, upgradeRoute, nil, &upgrade); err != nil {
				return err
			}
		}
		err := cli.Report(command, r.JSON, upgrade, func(out io.Writer) { cli.Row(out, describeUpgrade(upgrade)) })
		if err == nil && upgrade.Obstacle != "" {
			return cli.Reported{}
		}
		return err
	}
	return command
}

func upgradeIsDue(upgrade protocol.Upgrade) bool {
	return upgrade.Format == 1 && upgrade.Obstacle == ""
}

func describeUpgrade(upgrade protocol.Upgrade) string {
	switch {
	case upgrade.Applied:
		return fmt.Sprintf("The fleet is now in format %d.", upgrade.Format)
	case upgradeIsDue(upgrade):
		return "The fleet is in format 1, and its upgrade is due: run `idgen fleet upgrade`."
	case upgrade.Obstacle != "":
		return "The fleet stays in format 1: " + upgrade.Obstacle + "."
	}
	return fmt.Sprintf("The fleet is in format %d already.", upgrade.Format)
}
