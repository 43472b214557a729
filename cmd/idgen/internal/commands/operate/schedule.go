package operate

import (
	"context"
	"fmt"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/exportfolder"
)

// longestExportRetry is the most time between a scheduled export that has failed and the next try.
const longestExportRetry = time.Minute

// addSchedule gives export the flags with which a timer or a container keeps a folder of exports.
func addSchedule(command *cobra.Command, r *cli.Remote) {
	to := command.Flags().String("to", "", "write to a new file in this `folder`, and link latest.json to it; refused while the fleet awaits a recovery")
	keep := cli.AddNumber(command, "keep", "", cli.Number{Value: 7, Least: 1, Most: 10000}, "with --to, how many exports to keep")
	every := cli.AddDuration(command, "every", cli.Duration{Typical: time.Hour}, "with --to, run until stopped, and export at this interval")
	toStandardOutput := command.RunE
	command.RunE = func(_ *cobra.Command, args []string) error {
		given := command.Flags().Changed
		switch {
		case *to == "" && (given("to") || keep.Given || every.Given):
			return cli.Usagef("name the folder for the exports with --to")
		case *to == "":
			return toStandardOutput(command, args)
		case given("retire") || given("final") || given("state-dir") || given("config"):
			return cli.Usagef("--to takes backups from a running daemon, and goes only with --keep, --every, --socket and --timeout")
		}
		folder, err := exportfolder.Open(*to, int(keep.Value))
		if err != nil {
			return err
		}
		if !every.Given {
			return exportTo(command.Context(), r, folder)
		}
		ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		exportEvery(ctx, r, folder, every.Value)
		return nil
	}
}

// exportEvery counts from the newest export, so that restarts neither put the next one off nor crowd out the older ones.
func exportEvery(ctx context.Context, r *cli.Remote, folder exportfolder.Folder, interval time.Duration) {
	for pause := min(time.Until(folder.NewestAt().Add(interval)), interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = interval
		if err := exportTo(ctx, r, folder); err != nil && ctx.Err() == nil {
			cli.Warn(r.Command, err.Error())
			pause = min(interval, longestExportRetry)
		}
	}
}

func exportTo(ctx context.Context, r *cli.Remote, folder exportfolder.Folder) error {
	var contents api.Raw
	err := r.API().Get(ctx, "/v1/export", &contents)
	// The exports of a store that has lost writes would crowd out those that can mend it.
	//safeguard:no-scheduled-export-of-a-loss
	if err == nil {
		err = checkFleetSound(ctx, r.API())
	}
	if err != nil {
		return fmt.Errorf("nothing was exported: %w", err)
	}
	path, err := folder.Add(contents, time.Now())
	if err != nil {
		return fmt.Errorf("saving the export: %w", err)
	}
	_, err = fmt.Fprintln(r.Command.OutOrStdout(), path)
	return err
}
