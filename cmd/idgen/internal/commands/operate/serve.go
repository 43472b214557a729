package operate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/coreos/go-systemd/v22/journal"
	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/settings"
	"example.com/idgen/daemon"
	"example.com/idgen/protocol/layout"
)

func newServe() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the daemon",
		Long: `Run the daemon until SIGTERM or SIGINT. With no settings it uses an embedded
store, which suits one host; with --consul or --postgres it joins a fleet.

Settings come from flags, then variables, then a TOML file, under the same names:
--lease-ttl 30s, IDGEN_LEASE_TTL=30s, lease-ttl = "30s". SIGHUP reads the file
again, and applies shards and log-level.`,
		Example: `  idgen serve
  idgen serve --consul 127.0.0.1:8500
  idgen serve --config /etc/idgen/idgen.toml --check`,
		Args: cli.Takes(0, 0),
	}
	settings.Define(command.Flags())
	check := command.Flags().Bool("check", false, "validate the settings and exit")
	cli.CompleteFlag(command, "layout", layout.Presets()...)
	cli.CompleteFlag(command, "store", daemon.StoreConsul, daemon.StorePostgres, daemon.StoreLocal)
	cli.CompleteFlag(command, "log-level", "debug", "info", "warn", "error")
	cli.CompleteFlag(command, "log-format", "auto", "json", "text")
	command.RunE = func(*cobra.Command, []string) error {
		stderr := newImpatientStderr()
		// All that serve itself prints is its warnings, and then at most one error.
		command.SetErr(withPriority(stderr, journal.PriErr))
		loaded, err := loadChecked(command, *check)
		if err != nil {
			return err
		}
		asJSON := !*check && logsAreJSON(loaded.Config.LogFormat)
		for _, warning := range loaded.Warnings {
			if out := withPriority(stderr, journal.PriWarning); asJSON {
				logJSON(out, "warn", warning)
			} else {
				fmt.Fprintln(out, "idgen: warning:", warning)
			}
		}
		if *check {
			_, err := fmt.Fprintln(command.OutOrStdout(), "The settings are valid.")
			return err
		}
		config := loaded.Config
		config.Reload = func() (daemon.Config, error) {
			reloaded, err := loadChecked(command, false)
			if err != nil {
				return daemon.Config{}, err
			}
			return reloaded.Config, nil
		}
		tuneCollector()
		ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGTERM, syscall.SIGINT)
		defer stop()
		// A second signal gets its default action, for someone who cannot wait for a clean stop.
		context.AfterFunc(ctx, stop)
		if err = loaded.Locate(daemon.Run(ctx, config)); err != nil && asJSON {
			logJSON(command.ErrOrStderr(), "error", err.Error())
			return cli.Reported{Cause: err}
		}
		return err
	}
	return command
}

// tuneCollector sets what GOGC and GOMEMLIMIT have not.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		// Requests hardly allocate, and the heap is mostly counters that stay, so collecting sooner saves much and costs little.
		debug.SetGCPercent(50)
	}
	// The last quarter of the cgroup's limit is for the program's code and for the kernel's side of the connections.
	// Where the cgroup cannot be read, as on macOS, Go has no limit.
	_, _ = memlimit.Set(memlimit.WithRatio(0.75))
}

func loadChecked(command *cobra.Command, onlyChecking bool) (*settings.Settings, error) {
	loaded, err := settings.Load(command.Flags(), os.Environ())
	if err != nil {
		return nil, err
	}
	err = loaded.Config.Check()
	if !onlyChecking && errors.Is(err, daemon.ErrLayoutEnded) {
		return loaded, nil // That is for daemon.Run to judge, which knows whether the fleet exists already.
	}
	return loaded, loaded.Locate(err)
}

func logsAreJSON(format string) bool {
	format = strings.ToLower(format)
	return format == "json" || format == "auto" && !isatty.IsTerminal(os.Stderr.Fd())
}

// logJSON writes a line in the shape of the daemon's log, where a collector might drop plain text.
func logJSON(out io.Writer, level, message string) {
	_ = cli.NewEncoder(out).Encode(struct {
		Level   string `json:"level"`
		Time    string `json:"ts"`
		Message string `json:"msg"`
	}{level, time.Now().Format("2006-01-02T15:04:05.000Z0700"), message})
}
