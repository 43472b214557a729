package main

import (
	"io"

	"github.com/spf13/cobra"

	"example.com/idgen/protocol"
)

// named is takes for a command whose first argument names a sequence or pool.
// A valid name is safe in a URL's path as it is.
func named(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(takes(least, most), func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return protocol.CheckName(args[0])
	})
}

// show prints the sequence or pool that args names, or else all that route lists.
func show[T, List any](r *remote, route string, args []string, items func(List) []T, table func(io.Writer, ...T)) error {
	ctx := r.command.Context()
	if len(args) == 1 {
		var one T
		if err := r.api().Get(ctx, route+"/"+args[0], &one); err != nil {
			return err
		}
		return report(r.command, r.json, one, func(out io.Writer) { table(out, one) })
	}
	var all List
	if err := r.api().Get(ctx, route, &all); err != nil {
		return err
	}
	return report(r.command, r.json, all, func(out io.Writer) { table(out, items(all)...) })
}

func noteExisting(command *cobra.Command, name string, created bool) {
	if !created {
		note(command, "%s exists already with these settings; nothing changed", name)
	}
}
