package inspect

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol"
)

func newBounds() *cobra.Command {
	command := &cobra.Command{
		Use:   "bounds TIME [TIME]",
		Short: "Print the lowest and highest ID of a time or span",
		Long: `Print the lowest and highest ID of a time or span, for a query such as
WHERE id BETWEEN lowest AND highest. Both ends are included.

A time is "now", Unix seconds or milliseconds, ISO 8601, or a timestamp with a
year as databases, HTTP and logs print it. Without a zone it is in UTC.
A date stands for the whole day, and 2026-03 for the whole month.`,
		Example: `  idgen bounds 2026-03-01
  idgen bounds 2026-03-01 2026-03-31
  idgen bounds 2026-03-01T09:00:00+01:00 now`,
		Args: cli.Takes(1, 2),
	}
	flags := addLayoutFlags(command)
	var asJSON bool
	cli.AddJSON(command, &asJSON)
	command.RunE = func(_ *cobra.Command, args []string) error {
		now := time.Now()
		from, _, err := timetext.ParseSpan(args[0], now)
		if err != nil {
			return cli.UsageError{Err: err}
		}
		_, to, err := timetext.ParseSpan(args[len(args)-1], now)
		if err != nil {
			return cli.UsageError{Err: err}
		}
		l, err := flags.certain()
		if err != nil {
			return err
		}
		var bounds protocol.Bounds
		if bounds.Lowest, bounds.Highest, err = l.Bounds(from, to); err != nil {
			return cli.UsageError{Err: err}
		}
		return cli.Report(command, asJSON, bounds, func(out io.Writer) {
			cli.Row(out, bounds.Lowest)
			cli.Row(out, bounds.Highest)
		})
	}
	return command
}
