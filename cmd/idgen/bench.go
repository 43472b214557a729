package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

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
		Args: takes(0, 0),
	}
	r := addRemote(command, defaultTimeout)
	length := addDuration(command, "duration", duration{value: 3 * time.Second}, "how long to run")
	connections := addNumber(command, "connections", "c", number{value: 1, least: 1, most: 256}, "connections that draw at once")
	batch := addNumber(command, "batch", "", number{least: 1, most: protocol.MaxCount},
		"IDs to take with each call (default one, from the client's prefetch)")
	command.RunE = func(*cobra.Command, []string) error {
		draws := make([]load.Draw, connections.value)
		var capacity float64
		for i := range draws {
			client := r.client()
			defer client.Close()
			// This also connects, before the clock starts.
			info, err := client.Info(command.Context())
			if err != nil {
				return err
			}
			capacity = info.Layout.PerSecond()
			draws[i] = load.OneByOne(client.NextUint64)
			if batch.given {
				draws[i] = func(ctx context.Context, _ []uint64) ([]uint64, error) {
					return client.TakeUint64(ctx, int(batch.value))
				}
			}
		}
		start := time.Now()
		count, err := load.Run(command.Context(), draws, length.value)
		if err != nil {
			return fmt.Errorf("after %s IDs: %w", thousands(count), err)
		}
		seconds := time.Since(start).Seconds()
		result := benchJSON{count, seconds, uint64(float64(count) / seconds), capacity, connections.value}
		return report(command, r.json, result, func(out io.Writer) {
			row(out, "Drawn", fmt.Sprintf("%s IDs in %.2fs", thousands(count), seconds))
			row(out, "Rate", fmt.Sprintf("%s a second, %.1f%% of the layout's capacity",
				thousands(result.PerSecond), 100*float64(result.PerSecond)/capacity))
			row(out, "Checked", "no duplicate; each connection's IDs rose")
		})
	}
	return command
}
