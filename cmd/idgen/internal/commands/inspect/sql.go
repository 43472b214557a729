package inspect

import (
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/sqltime"
	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol"
)

// sqlFlags are those of `idgen sql`.
type sqlFlags struct {
	command          *cobra.Command
	layout           *layoutFlags
	aside            cli.Aside
	since, generator *string
	functions        *bool
}

func newSQL() *cobra.Command {
	command := &cobra.Command{
		Use:   "sql postgres|mysql|sqlite",
		Short: "Print SQL for the times of IDs, or for making IDs in PostgreSQL",
		Long: `Print SQL for the time of an ID, and for the lowest ID of a time. A query can then
select a span of time by the primary key, with no column or index for the time:

  WHERE id >= idgen_lowest('2026-03-01') AND id < idgen_lowest('2026-04-01')

PostgreSQL gets the functions idgen_time and idgen_lowest, MySQL procedures, and
SQLite expressions. They refuse an auto-increment key, and a time before the
epoch or --since. The layout is the daemon's unless --layout names one.

With --generator, the daemon sets a machine number aside for one PostgreSQL
database, for good, and the SQL also defines idgen_next() for a column's default.
The same name always has the same number, so give each database a name of its
own. After a name's first 15 minutes, a database that lacks the generator asks
you to confirm that no other has it. Only root and the daemon's user may do this.`,
		Example: `  idgen sql postgres | psql shop
  idgen sql postgres --generator shop | psql shop
  idgen sql mysql | mysql shop
  idgen sql sqlite --layout snowflake --epoch 2020-01-01`,
		Args:      cli.Takes(1, 1),
		ValidArgs: sqltime.Databases(),
	}
	f := sqlFlags{
		command: command, layout: addLayoutFlags(command), aside: cli.AddAside(command),
		since:     command.Flags().String("since", "", "the `time` from which all rows have IDs, if older ones keep other keys (default the epoch)"),
		generator: command.Flags().String("generator", "", "also define idgen_next(), for the one database of this `name`"),
		functions: command.Flags().Bool("functions", false, "define functions in MySQL, which needs SUPER while the binary log is on"),
	}
	command.RunE = func(_ *cobra.Command, args []string) error {
		database, err := sqltime.ParseDatabase(args[0])
		if err != nil {
			return cli.UsageError{Err: err}
		}
		if err := f.check(database); err != nil {
			return err
		}
		return f.write(command.OutOrStdout(), database)
	}
	return command
}

func (f sqlFlags) check(database sqltime.Database) error {
	given := f.command.Flags().Changed
	switch {
	case *f.functions && database != "mysql":
		return cli.Usagef("--functions is only for mysql; leave it out")
	case !given("generator") && (given("machine") || given("shard")):
		return cli.Usagef("--machine and --shard are for a generator; name one with --generator")
	case !given("generator"):
		return nil
	case database != "postgres":
		return cli.Usagef("--generator is only for postgres; in another database, have the application supply the keys")
	case slices.ContainsFunc([]string{"layout", "epoch", "tick", "unsigned"}, given):
		return cli.Usagef("a generator has the daemon's layout; leave out --layout, --epoch, --tick and --unsigned")
	}
	if err := protocol.CheckName(*f.generator); err != nil {
		return cli.Usagef("--generator: %w", err)
	}
	return nil
}

func (f sqlFlags) write(out io.Writer, database sqltime.Database) (err error) {
	script := sqltime.Script{Functions: *f.functions}
	if *f.generator == "" {
		script.Layout, err = f.layout.certain()
	} else {
		script.Layout, err = f.aside.Layout()
	}
	if err != nil {
		return err
	}
	if f.command.Flags().Changed("since") {
		if script.Since, _, err = timetext.ParseSpan(*f.since, time.Now()); err == nil {
			_, _, err = script.Layout.Bounds(script.Since, script.Since)
		}
		if err != nil {
			return cli.Usagef("--since: %w", err)
		}
	}
	if *f.generator == "" {
		return database.Write(out, script)
	}
	granted, err := f.aside.Ask(*f.generator)
	if err == nil {
		err = database.Write(out, script)
	}
	if err != nil {
		return err
	}
	return sqltime.Generator{Name: *f.generator, Granted: granted, Shard: f.aside.Shard.Value}.Write(out, script.Layout)
}
