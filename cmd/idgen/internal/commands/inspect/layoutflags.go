package inspect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/daemon"
	"example.com/idgen/daemon/timetext"
	"example.com/idgen/protocol/layout"
)

// layoutFlags choose the layout for the commands that read IDs and need no daemon.
type layoutFlags struct {
	command  *cobra.Command
	name     string
	epoch    epoch
	tick     *cli.Duration
	unsigned bool
}

// epoch is a flag that is zero unless given.
type epoch struct{ time.Time }

func (e *epoch) Set(text string) (err error) {
	e.Time, err = timetext.ParseEpoch(text)
	return err
}

func (e *epoch) String() string {
	if e.IsZero() {
		return ""
	}
	return e.Format(time.RFC3339Nano)
}

func (*epoch) Type() string { return "time" }

func addLayoutFlags(command *cobra.Command) *layoutFlags {
	f := &layoutFlags{command: command}
	command.Flags().StringVar(&f.name, "layout", "", "the `layout`: a preset, twitter, discord, or a list of fields (default the daemon's)")
	cli.CompleteFlag(command, "layout", layout.Presets()...)
	command.Flags().Var(&f.epoch, "epoch", "the time of tick 0: a date, a time, or Unix seconds or ms (default the layout's)")
	f.tick = cli.AddDuration(command, "tick", cli.Duration{Typical: input.TypicalTick}, "the length of a tick (default the layout's)")
	command.Flags().BoolVar(&f.unsigned, "unsigned", false, "IDs may use the sign bit")
	return f
}

// check refuses wrong flags, and returns a function that gives the layout.
// Only that function asks the daemon, since UUIDs and ObjectIDs need no layout.
func (f *layoutFlags) check() (func() layout.Layout, error) {
	name := f.name
	if name == "" {
		name = daemon.DefaultConfig().Layout
	}
	chosen, err := layout.Parse(name)
	if err == nil {
		err = f.adjust(chosen).Validate()
	}
	if err != nil {
		return nil, cli.UsageError{Err: err}
	}
	return func() layout.Layout {
		if f.name != "" {
			return f.adjust(chosen)
		}
		served, err := f.askDaemon()
		if err != nil {
			cli.Note(f.command, "assuming the default layout, %s, since --layout is not given and %v", name, err)
			return f.adjust(chosen)
		}
		return f.adjust(served)
	}, nil
}

// certain returns the layout for commands whose output goes into a query, where a wrong guess would select the wrong
// rows. Unlike check, it fails if a socket exists and the daemon does not answer.
func (f *layoutFlags) certain() (layout.Layout, error) {
	layoutOf, err := f.check()
	if err != nil {
		return layout.Layout{}, err
	}
	if _, err := os.Stat(cli.SocketOf(f.command)); f.name != "" || errors.Is(err, fs.ErrNotExist) {
		return layoutOf(), nil
	}
	served, err := f.askDaemon()
	if err != nil {
		return layout.Layout{}, fmt.Errorf("the layout is unknown, since --layout is not given and %w", err)
	}
	return f.adjust(served), nil
}

func (f *layoutFlags) adjust(l layout.Layout) layout.Layout {
	if !f.epoch.IsZero() {
		l.Epoch = f.epoch.Time
	}
	if f.tick.Given {
		l.Tick = f.tick.Value
	}
	l.Unsigned = l.Unsigned || f.unsigned
	return l
}

func (f *layoutFlags) askDaemon() (layout.Layout, error) {
	timeout, err := cli.UsualTimeout()
	if err != nil {
		return layout.Layout{}, err
	}
	return api.Client{Socket: cli.SocketOf(f.command), Timeout: timeout}.Layout(f.command.Context())
}
