package inspect

import (
	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/sqltime"
)

func newSQL() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql postgres|mysql|sqlite",
		Short: "Print SQL for an ID's time and for a time's lowest ID",
		Long: `Print SQL for the time of an ID, and for the lowest ID of a time. A query can then
select a span of time by the primary key, with no column or index for the time:

  WHERE id >= idgen_lowest('2026-03-01') AND id < idgen_lowest('2026-04-01')

PostgreSQL and MySQL get the functions idgen_time and idgen_lowest, and
SQLite gets expressions. The layout is the daemon's unless --layout names one.`,
		Example: `  idgen sql postgres | psql shop
  idgen sql mysql | mysql shop
  idgen sql sqlite --layout snowflake --epoch 2020-01-01`,
		Args:      cli.Takes(1, 1),
		ValidArgs: sqltime.Databases(),
	}
	flags := addLayoutFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		database, err := sqltime.ParseDatabase(args[0])
		if err != nil {
			return cli.UsageError{Err: err}
		}
		l, err := flags.certain()
		if err != nil {
			return err
		}
		return database.Write(command.OutOrStdout(), l)
	}
	return command
}
