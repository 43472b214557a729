package operate

import (
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/settings"
	"example.com/idgen/daemon"
	"example.com/idgen/protocol"
)

func newExport() *cobra.Command {
	command := &cobra.Command{
		Use:   "export",
		Short: "Print the store's contents as JSON",
		Long: `Print the store's contents as JSON, as a backup. It holds the secrets of the key
pools, so keep it private. Only root and the daemon's user may do this.

To move away from the embedded store, stop the daemon and use --retire. That
reads its state folder and marks the folder never to serve again, so that
"idgen import --final" can go on from the export without skipping anything.`,
		Example: `  idgen export > backup.json
  idgen export --to /var/lib/idgen/exports --keep 7
  idgen export --retire --state-dir /var/lib/idgen > final.json`,
		Args: cli.Takes(0, 0),
	}
	r := &cli.Remote{Command: command, Timeout: cli.AddTimeout(command, cli.StoreTimeout)}
	retire := command.Flags().Bool("retire", false, "export a stopped daemon's embedded store, and retire it for good")
	settings.Define(command.Flags(), "state-dir")
	command.RunE = func(*cobra.Command, []string) error {
		if *retire {
			loaded, err := settings.Load(command.Flags(), os.Environ())
			if err != nil {
				return err
			}
			if err := daemon.Retire(loaded.Config.StateDir, command.OutOrStdout()); err != nil {
				return loaded.Locate(err)
			}
			cli.Note(command, "%s", protocol.RetiredNotice)
			return nil
		}
		if command.Flags().Changed("state-dir") || command.Flags().Changed("config") {
			return cli.Usagef("--state-dir and --config go with --retire; a running daemon is found by --socket")
		}
		var contents api.Raw
		if err := r.CallWithProgress("exporting", http.MethodGet, "/v1/export", nil, &contents); err != nil {
			return err
		}
		_, err := command.OutOrStdout().Write(contents)
		return err
	}
	addSchedule(command, r)
	return command
}
