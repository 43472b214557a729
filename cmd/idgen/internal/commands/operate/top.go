package operate

import (
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/top"
)

const shortestInterval = 100 * time.Millisecond

func newTop() *cobra.Command {
	command := &cobra.Command{
		Use:   "top",
		Short: "Watch who draws values, and how fast",
		Long: `Show the daemon's rates by user, by sequence or pool, and by process, with their
connections and lanes, and how long the lease and each sequence would last.
IDs that clients make from lanes never pass the daemon, and are not counted.

On a terminal the view is live; press q to leave. Otherwise, and with --count or
--json, it prints a report after each interval: one, unless --count says more.

Root and the daemon's own user see every process. Other users see their own.`,
		Example: `  idgen top
  idgen top --interval 10s --count 6
  idgen top --json`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	interval := cli.AddDuration(command, "interval", cli.Duration{Value: time.Second}, "time between reports")
	count := cli.AddNumber(command, "count", "n", cli.Number{Least: 1, Most: math.MaxInt64}, "print so many reports, and show no live view")
	command.RunE = func(*cobra.Command, []string) error {
		if interval.Value < shortestInterval {
			return cli.Usagef("--interval is %s; use %s or more", interval, shortestInterval)
		}
		watcher, err := top.Watch(command.Context(), r.API())
		if err != nil {
			return err
		}
		ticks := time.NewTicker(interval.Value)
		defer ticks.Stop()
		if !count.Given && !r.JSON && top.IsScreen(os.Stdin, os.Stdout) {
			return showLive(command.Context(), watcher, ticks.C)
		}
		return printReports(r, watcher, ticks.C, max(count.Value, 1))
	}
	return command
}

func printReports(r *cli.Remote, watcher *top.Watcher, ticks <-chan time.Time, count uint64) error {
	for i := range count {
		<-ticks
		report, err := watcher.Report(r.Command.Context())
		if err != nil {
			return err
		}
		err = cli.Report(r.Command, r.JSON, report, func(out io.Writer) {
			if i > 0 {
				fmt.Fprintln(out)
			}
			describeLoad(out, report)
			report.WriteTables(out, 0)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// showLive redraws the terminal until the user leaves. It waits for a daemon that is away.
func showLive(ctx context.Context, watcher *top.Watcher, ticks <-chan time.Time) error {
	ctx, quit := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer quit()
	screen, err := top.OpenScreen(os.Stdin, os.Stdout, quit)
	if err != nil {
		return fmt.Errorf("cannot take over the terminal: %w; use --count for plain reports", err)
	}
	defer screen.Close()
	page := "Measuring. Press q to leave."
	for ctx.Err() == nil {
		if err := screen.Show(page); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticks:
			_, height := screen.Size()
			page = nextPage(ctx, watcher, height)
		}
	}
	return nil
}

func nextPage(ctx context.Context, watcher *top.Watcher, height int) string {
	report, err := watcher.Report(ctx)
	if err != nil {
		return "Waiting for the daemon. Press q to leave.\n\n" + err.Error()
	}
	head := cli.Columns(func(out io.Writer) { describeLoad(out, report) })
	linesLeft := max(height-strings.Count(head, "\n"), 1)
	return head + cli.Columns(func(out io.Writer) { report.WriteTables(out, linesLeft) })
}

// describeLoad writes the head of a report: what needs attention, the lease, and the rates of all callers together.
func describeLoad(out io.Writer, report top.Report) {
	s := report.Status
	cli.Row(out, "Time", fmt.Sprintf("%s; daemon up %s", cli.Timestamp(report.Time), cli.Roughly(report.Time.Sub(s.StartedAt))))
	describeHealth(out, s, report.Time)
	describeStore(out, s)
	cli.Row(out, "Load", report.Summary())
}
