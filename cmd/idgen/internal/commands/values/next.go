package values

import (
	"math"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
)

func newNext() *cobra.Command {
	command := &cobra.Command{
		Use:   "next",
		Short: "Print time-ordered 64-bit IDs",
		Example: `  idgen next
  idgen next -n 1000000 > ids.txt
  idgen next --after 4194304000151557
  idgen next --shard 1341`,
		Args: cli.Takes(0, 0),
	}
	printer := addValuePrinter(command)
	after := cli.AddNumber(command, "after", "", cli.Number{Most: math.MaxUint64}, "print only IDs above this `ID`, which may come from another host")
	shard := cli.AddNumber(command, "shard", "", cli.Number{Most: math.MaxUint32}, "the `number` to put in the layout's shard field")
	command.RunE = func(*cobra.Command, []string) error {
		if after.Given && shard.Given {
			return cli.Usagef("--after and --shard do not go together: a shard's IDs rise already")
		}
		ctx, awaited := command.Context(), !after.Given
		return stream(printer, func(client *idgen.Client, count int) ([]uint64, error) {
			switch {
			case shard.Given:
				return client.ShardIDsUint64(ctx, uint32(shard.Value), count)
			case awaited:
				return client.TakeUint64(ctx, count)
			}
			// A client's IDs rise, so only the first needs the condition.
			awaited = true
			id, err := client.AfterUint64(ctx, after.Value)
			if err != nil {
				return nil, err
			}
			return []uint64{id}, nil
		}, printer.number)
	}
	return command
}
