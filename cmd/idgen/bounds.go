package main

import (
	"io"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/input"
)

func newBounds() *cobra.Command {
	command := &cobra.Command{
		Use:   "bounds TIME [TIME]",
		Short: "Print the lowest and highest ID of a time or span",
		Long: `Print the lowest and highest ID of a time or span, for a query such as
WHERE id BETWEEN lowest AND highest. Both ends are included.

A time is RFC 3339, Unix milliseconds, "now", or a date, which stands for the
whole day. Without a zone it is in UTC.`,
		Example: `  idgen bounds 2026-03-01
  idgen bounds 2026-03-01 2026-03-31
  idgen bounds 2026-03-01T09:00:00+01:00 now`,
		Args: takes(1, 2),
	}
	flags := addLayoutFlags(command)
	var asJSON bool
	addJSON(command, &asJSON)
	command.RunE = func(_ *cobra.Command, args []string) error {
		now := time.Now()
		from, _, err := input.ParseSpan(args[0], now)
		if err != nil {
			return usageError{err}
		}
		_, to, err := input.ParseSpan(args[len(args)-1], now)
		if err != nil {
			return usageError{err}
		}
		l, err := flags.certain()
		if err != nil {
			return err
		}
		var bounds struct {
			Lowest  uint64 `json:"lowest,string"`
			Highest uint64 `json:"highest,string"`
		}
		if bounds.Lowest, bounds.Highest, err = l.Bounds(from, to); err != nil {
			return usageError{err}
		}
		return report(command, asJSON, bounds, func(out io.Writer) {
			row(out, bounds.Lowest)
			row(out, bounds.Highest)
		})
	}
	return command
}
