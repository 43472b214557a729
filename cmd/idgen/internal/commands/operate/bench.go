package operate

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/load"
	"example.com/idgen/protocol"
)

type benchJSON struct {
	IDs         uint64  `json:"ids"`
	Seconds     float64 `json:"seconds"`
	PerSecond   uint64  `json:"per_second"`
	Capacity    float64 `json:"capacity_per_second"`
	Connections uint64  `json:"connections"`
}

func newBench() *cobra.Command {
	command := &cobra.Command{
		Use:   "bench",
		Short: "Load a running daemon, and check that no ID repeats",
		Long: `Draw IDs from a running daemon as fast as it gives them. Every ID is checked:
it must be above the last on its connection, and appear on no other.

This competes with the daemon's other callers for the host's capacity.`,
		Example: `  idgen bench
  idgen bench --connections 8 --duration 1m
  idgen bench --batch 1000 --json`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	length := cli.AddDuration(command, "duration", cli.Duration{Value: 3 * time.Second}, "how long to run")
	connections := cli.AddNumber(command, "connections", "c", cli.Number{Value: 1, Least: 1, Most: 256}, "connections that draw at once")
	batch := cli.AddNumber(command, "batch", "", cli.Number{Least: 1, Most: protocol.MaxCount},
		"IDs to take with each call (default one, from the client's prefetch)")
	command.RunE = func(*cobra.Command, []string) error {
		draws := make([]load.Draw, connections.Value)
		var capacity float64
		for i := range draws {
			client := r.Client()
			defer client.Close()
			// This also connects, before the clock starts.
			info, err := client.Info(command.Context())
			if err != nil {
				return err
			}
			capacity = info.Layout.PerSecond()
			draws[i] = load.OneByOne(client.NextUint64)
			if batch.Given {
				draws[i] = func(ctx context.Context, _ []uint64) ([]uint64, error) {
					return client.TakeUint64(ctx, int(batch.Value))
				}
			}
		}
		start := time.Now()
		count, err := load.Run(command.Context(), draws, length.Value)
		if err != nil {
			return fmt.Errorf("after %s IDs: %w", cli.Thousands(count), err)
		}
		seconds := time.Since(start).Seconds()
		result := benchJSON{count, seconds, uint64(float64(count) / seconds), capacity, connections.Value}
		return cli.Report(command, r.JSON, result, func(out io.Writer) {
			cli.Row(out, "Drawn", fmt.Sprintf("%s IDs in %.2fs", cli.Thousands(count), seconds))
			cli.Row(out, "Rate", fmt.Sprintf("%s a second, %.1f%% of the layout's capacity",
				cli.Thousands(result.PerSecond), 100*float64(result.PerSecond)/capacity))
			cli.Row(out, "Checked", "no duplicate; each connection's IDs rose")
		})
	}
	return command
}
