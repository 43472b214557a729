package values

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/backfill"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/table"
	"example.com/idgen/protocol"
)

func newBackfill() *cobra.Command {
	command := &cobra.Command{
		Use:   "backfill [FILE]",
		Short: "Give old rows IDs of their own times",
		Long: `Read times from a file or standard input, and write each as CSV with an ID of that
time. With --column, read a table and add the column new_id. The rows may come in
any order, and keep it. Those that share a time spill into the following ticks.

No daemon and no other backfill issues these IDs, because each run gets its own
share of a machine number that is set aside. So a second run gives other IDs.
A time must lie between the fleet's epoch and the present, and is in UTC unless
it has a zone. Only root and the daemon's user may do this.`,
		Example: `  echo 2026-03-01T09:00:00Z | idgen backfill
  idgen backfill --column created_at orders.csv > keyed.csv`,
		Args: cli.Takes(0, 1),
	}
	column := command.Flags().String("column", "", "the `name` of the table's column that holds the times")
	aside := cli.AddAside(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		file := command.InOrStdin()
		if len(args) == 1 && args[0] != "-" {
			named, err := os.Open(args[0])
			if err != nil {
				return cli.UsageError{Err: err}
			}
			defer named.Close()
			file = named
		}
		l, err := aside.Layout()
		if err != nil {
			return err
		}
		var source *backfill.Source
		if *column == "" {
			source = backfill.FromLines(file)
		} else if source, err = backfill.FromColumn(file, *column); errors.As(err, new(table.ColumnError)) {
			return cli.Usagef("--column: %w", err)
		} else if err != nil {
			return err
		}
		job := backfill.Job{Layout: l, Shard: aside.Shard.Value, Ask: func() (protocol.SetAside, error) { return aside.Ask("") }}
		return job.Run(source, command.OutOrStdout())
	}
	return command
}
