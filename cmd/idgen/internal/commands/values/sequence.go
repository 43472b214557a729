package values

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"path"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

const sequencesRoute = "/v1/sequences"

func newSequence() *cobra.Command {
	return cli.Group(&cobra.Command{
		Use:     "sequence",
		Aliases: []string{"sequences"},
		Short:   "Create and draw from named counters",
		Example: `  idgen sequence create orders
  idgen sequence next orders`,
	}, newSequenceCreate(), newSequenceNext(), newSequenceShow(), newSequenceAdvance(), newSequenceSet(), newSequenceDelete())
}

func newSequenceCreate() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a sequence",
		Long: `Create a sequence. Creating it again with the same settings changes nothing.
Only root and the daemon's user may do this.

With --scoped it is a family: each scope, such as a tenant or a day, counts by
itself and starts on first use.`,
		Example: `  idgen sequence create orders --start 1000
  idgen sequence create invoices --block 1
  idgen sequence create tickets --start 2 --stride 2
  idgen sequence create messages --scoped`,
		Args: named(1, 1),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	settings, isNew := addSequenceFlags(command, 1), addNew(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		request := settings()
		request.New = *isNew
		var sequence protocol.Sequence
		if err := r.API().Call(command.Context(), http.MethodPut, sequencesRoute+"/"+args[0], request, &sequence); err != nil {
			return err
		}
		noteExisting(command, sequence.Name, sequence.Created)
		cli.Warn(command, sequence.Warnings...)
		return cli.Report(command, r.JSON, sequence, func(out io.Writer) { sequenceTable(out, sequence) })
	}
	return command
}

// addSequenceFlags adds a flag for each setting of a sequence, and returns a function that collects those that were given.
func addSequenceFlags(command *cobra.Command, leastBlock uint64) func() protocol.SequenceSettings {
	start := cli.AddNumber(command, "start", "", cli.Number{Value: 1, Most: math.MaxInt64}, "the first value")
	stride := cli.AddNumber(command, "stride", "", cli.Number{Value: 1, Least: 1, Most: math.MaxUint32}, "the step between values")
	block := cli.AddNumber(command, "block", "", cli.Number{Least: leastBlock, Most: math.MaxUint32},
		"values that a daemon takes at once; 1 keeps strict order across the fleet (default by demand)")
	highest := cli.AddNumber(command, "max", "", cli.Number{Most: math.MaxInt64}, "the highest value (default 2^63-1)")
	scoped := command.Flags().Bool("scoped", false, "make a family, with a sequence for each scope")
	maxScopes := cli.AddNumber(command, "max-scopes", "", cli.Number{Least: 1, Most: math.MaxInt64}, "how many scopes may be in use (default 100000)")
	return func() protocol.SequenceSettings {
		return protocol.SequenceSettings{
			Start: cli.Optional[uint64](start), Stride: cli.Optional[uint64](stride),
			Block: cli.Optional[uint64](block), Max: cli.Optional[uint64](highest),
			Scoped: ifGiven(command, "scoped", *scoped), MaxScopes: cli.Optional[uint64](maxScopes),
		}
	}
}

func newSequenceNext() *cobra.Command {
	command := &cobra.Command{
		Use:   "next NAME",
		Short: "Print a sequence's next values",
		Example: `  idgen sequence next orders -n 10
  idgen sequence next messages --scope chat-42`,
		Args: named(1, 1),
	}
	printer, scope := addValuePrinter(command), addScope(command, "the scope to draw from, if the sequence has scopes")
	command.RunE = func(_ *cobra.Command, args []string) error {
		return stream(printer, func(client *idgen.Client, count int) ([]int64, error) {
			if scope.name != "" {
				return client.ScopedSequence(command.Context(), args[0], scope.name, count)
			}
			return client.Sequence(command.Context(), args[0], count)
		}, func(value int64) { printer.number(uint64(value)) })
	}
	return command
}

func newSequenceShow() *cobra.Command {
	command := &cobra.Command{
		Use:     "show [NAME]",
		Aliases: []string{"list"},
		Short:   "Show one sequence, or all",
		Long: `Show one sequence, or all. NEXT is the first value that no daemon has taken.
Daemons take values in blocks, so the next one that you draw may be lower. For a
family, NEXT is where a new scope starts.`,
		Example: `  idgen sequence show orders
  idgen sequence show --prefix eu- --limit 50
  idgen sequence show messages --scopes --after chat-42`,
		Args: named(0, 1),
	}
	r, page, scope := cli.AddRemote(command, cli.DefaultTimeout), addPageFlags(command), addScope(command, "show this scope of the sequence")
	scopes := command.Flags().Bool("scopes", false, "list the scopes of the sequence")
	command.MarkFlagsMutuallyExclusive("scope", "scopes")
	contents := func(list protocol.Sequences) ([]protocol.Sequence, string) { return list.Sequences, list.NextAfter }
	command.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 && (*scopes || scope.name != ""):
			return cli.Usagef("name the sequence whose scopes you mean, as in `idgen sequence show orders --scopes`")
		case len(args) == 0:
			return showPage(r, sequencesRoute, page, contents, sequenceTable)
		case *scopes:
			return showPage(r, sequencesRoute+"/"+args[0]+"/scopes", page, contents, sequenceTable)
		}
		return showOne(r, sequencesRoute+"/"+args[0]+scope.query(), page, sequenceTable)
	}
	return command
}

func sequenceTable(out io.Writer, sequences ...protocol.Sequence) {
	cli.Row(out, "NAME", "NEXT", "START", "STRIDE", "BLOCK", "MAX", "USED", "FREE", "")
	for _, s := range sequences {
		var block any = s.Block
		if s.Block == 0 {
			block = "auto"
		}
		note := blockedNote(s.Blocked)
		if s.Scoped {
			note = fmt.Sprintf("%s of %s scopes  %s", cli.Thousands(s.Scopes), cli.Thousands(s.MaxScopes), note)
		}
		cli.Row(out, path.Join(s.Name, s.Scope), cmp.Or(s.Next, "none"), s.Start, s.Stride, block, s.Max, s.Used, s.Free, note)
	}
}
