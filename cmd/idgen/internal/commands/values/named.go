package values

import (
	"io"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

// named checks the number of a command's arguments, and that the first is a valid name for a sequence or pool. A valid
// name needs no escaping in a URL's path.
func named(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(cli.Takes(least, most), func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return protocol.CheckName(args[0])
	})
}

// show prints the sequence or pool that args names, or else all that route lists.
func show[T, List any](r *cli.Remote, route string, args []string, items func(List) []T, table func(io.Writer, ...T)) error {
	ctx := r.Command.Context()
	if len(args) == 1 {
		var one T
		if err := r.API().Get(ctx, route+"/"+args[0], &one); err != nil {
			return err
		}
		return cli.Report(r.Command, r.JSON, one, func(out io.Writer) { table(out, one) })
	}
	var all List
	if err := r.API().Get(ctx, route, &all); err != nil {
		return err
	}
	return cli.Report(r.Command, r.JSON, all, func(out io.Writer) { table(out, items(all)...) })
}

func noteExisting(command *cobra.Command, name string, created bool) {
	if !created {
		cli.Note(command, "%s exists already with these settings; nothing changed", name)
	}
}

func blockedNote(blocked bool) string {
	if blocked {
		return "BLOCKED: run idgen recover"
	}
	return ""
}
