package values

import (
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/declaration"
	"example.com/idgen/protocol"
)

func newApply() *cobra.Command {
	command := &cobra.Command{
		Use:   "apply FILE",
		Short: "Make sequences and pools match a TOML file",
		Long: `Create and change sequences and pools so that they match a TOML file, and show
the difference. It deletes nothing, and changes nothing if any one of them cannot
be made to match. Only root and the daemon's user may do this.

The keys are the flags of create. One that is left out has its default, except
that a pool keeps its filter and blocklist.

  [sequences.orders]
  start = 1000
  scoped = true

  [pools.links]
  prefix = "p"
  blocklist = "words.txt"`,
		Example: `  idgen apply counters.toml --dry-run
  idgen apply counters.toml`,
		Args: cli.Takes(1, 1),
	}
	r := cli.AddRemote(command, cli.StoreTimeout)
	dryRun := command.Flags().Bool("dry-run", false, "show the difference, and change nothing")
	command.RunE = func(_ *cobra.Command, args []string) error {
		file, err := declaration.Read(args[0])
		if err != nil {
			return cli.UsageError{Err: err}
		}
		var outcome protocol.Applied
		if err := r.API().Call(command.Context(), http.MethodPost, fmt.Sprint("/v1/apply?dry_run=", *dryRun), file.Declaration, &outcome); err != nil {
			return file.Locate(err)
		}
		cli.Warn(command, slices.Concat(file.Warnings, outcome.Warnings)...)
		return cli.Report(command, r.JSON, outcome, func(out io.Writer) { printDifferences(out, outcome) })
	}
	return command
}

func printDifferences(out io.Writer, outcome protocol.Applied) {
	counts := map[protocol.Action]int{}
	for _, d := range outcome.Differences {
		counts[d.Action]++
		if d.Action == protocol.ActionChange {
			fmt.Fprintf(out, "- %s %s: %s\n", d.Kind, d.Name, d.Before)
		}
		if d.Action != protocol.ActionNone {
			fmt.Fprintf(out, "+ %s %s: %s\n", d.Kind, d.Name, d.After)
		}
	}
	summary := "%d created, %d changed, %d unchanged.\n"
	if !outcome.Applied {
		summary = "%d to create, %d to change, %d unchanged. This dry run changed nothing.\n"
	}
	fmt.Fprintf(out, summary, counts[protocol.ActionCreate], counts[protocol.ActionChange], counts[protocol.ActionNone])
}
