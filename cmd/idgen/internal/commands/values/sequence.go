package values

import (
	"cmp"
	"io"
	"math"
	"net/http"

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
	}, newSequenceCreate(), newSequenceNext(), newSequenceShow(), newSequenceAdvance())
}

func newSequenceCreate() *cobra.Command {
	command := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a sequence",
		Long: `Create a sequence. Creating it again with the same settings changes nothing.
Only root and the daemon's user may do this.`,
		Example: `  idgen sequence create orders --start 1000
  idgen sequence create invoices --block 1
  idgen sequence create tickets --start 2 --stride 2`,
		Args: named(1, 1),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	start := cli.AddNumber(command, "start", "", cli.Number{Value: 1, Most: math.MaxInt64}, "the first value")
	stride := cli.AddNumber(command, "stride", "", cli.Number{Value: 1, Least: 1, Most: math.MaxUint32}, "the step between values")
	block := cli.AddNumber(command, "block", "", cli.Number{Least: 1, Most: math.MaxUint32},
		"values that a daemon takes at once; 1 keeps strict order across the fleet (default by demand)")
	highest := cli.AddNumber(command, "max", "", cli.Number{Most: math.MaxInt64}, "the highest value (default 2^63-1)")
	command.RunE = func(_ *cobra.Command, args []string) error {
		request := protocol.SequenceSettings{
			Start: cli.Optional[uint64](start), Stride: cli.Optional[uint64](stride),
			Block: cli.Optional[uint64](block), Max: cli.Optional[uint64](highest),
		}
		var sequence protocol.Sequence
		if err := r.API().Call(command.Context(), http.MethodPut, sequencesRoute+"/"+args[0], request, &sequence); err != nil {
			return err
		}
		noteExisting(command, sequence.Name, sequence.Created)
		return cli.Report(command, r.JSON, sequence, func(out io.Writer) { sequenceTable(out, sequence) })
	}
	return command
}

func newSequenceNext() *cobra.Command {
	command := &cobra.Command{
		Use:     "next NAME",
		Short:   "Print a sequence's next values",
		Example: "  idgen sequence next orders -n 10",
		Args:    named(1, 1),
	}
	printer := addValuePrinter(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return stream(printer, func(client *idgen.Client, count int) ([]int64, error) {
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
Daemons take values in blocks, so the next one that you draw may be lower.`,
		Example: "  idgen sequence show orders",
		Args:    named(0, 1),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	command.RunE = func(_ *cobra.Command, args []string) error {
		return show(r, sequencesRoute, args, func(all protocol.Sequences) []protocol.Sequence { return all.Sequences }, sequenceTable)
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
		cli.Row(out, s.Name, cmp.Or(s.Next, "none"), s.Start, s.Stride, block, s.Max, s.Used, s.Free, blockedNote(s.Blocked))
	}
}
