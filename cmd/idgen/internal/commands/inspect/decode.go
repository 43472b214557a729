package inspect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/decode"
	"example.com/idgen/cmd/idgen/internal/table"
)

// mostFailuresShown keeps a wrong file from filling the terminal.
const mostFailuresShown = 100

func newDecode() *cobra.Command {
	command := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the time and fields inside IDs, UUIDs, ULIDs and ObjectIDs",
		Long: `Show the time and fields inside IDs, UUIDs, ULIDs and ObjectIDs, given as
arguments or on standard input. They may stand in a list, a log, source code,
JSON, or a table from a spreadsheet or a database shell. Of a table or JSON, the
column named id is read, or else the only one with a name such as order_id.
Otherwise --column must say which. A line without an ID is reported, and the
exit code is then 1.

The layout is the daemon's unless --layout names one.`,
		Example: `  idgen next | idgen decode
  idgen decode --layout twitter 1050118621198921728
  idgen decode 017f22e2-79b0-7cc3-98c4-dc0c0c07398f
  idgen decode --json --column customer_id < orders.csv`,
	}
	flags := addLayoutFlags(command)
	d := &decoder{command: command}
	cli.AddJSON(command, &d.json)
	command.Flags().StringVar(&d.finder.Column, "column", "", "the `column` or JSON key to read, by name, or a table's by position from 1")
	command.RunE = func(_ *cobra.Command, args []string) error {
		layoutOf, err := flags.check()
		if err != nil {
			return err
		}
		d.finder.Layout, d.out = sync.OnceValue(layoutOf), bufio.NewWriter(command.OutOrStdout())
		if len(args) == 0 || len(args) == 1 && args[0] == "-" {
			err = d.readInput()
		} else {
			err = d.readArguments(args)
		}
		return d.finish(err)
	}
	return command
}

// decoder prints what a decode.Finder finds.
type decoder struct {
	command *cobra.Command
	json    bool
	finder  decode.Finder
	out     *bufio.Writer

	values, failures int
	rounding         decode.Rounding
	warnedOfFuture   bool
}

func (d *decoder) readInput() error {
	text := flushBeforeRead{d.command.InOrStdin(), d.out}
	return d.read(text, func(line int) string { return fmt.Sprint("line ", line) })
}

func (d *decoder) readArguments(args []string) error {
	for i, arg := range args {
		place, before := fmt.Sprint("argument ", i+1), d.values+d.failures
		if err := d.read(strings.NewReader(arg), func(int) string { return place }); err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		if d.values+d.failures == before {
			d.fail(place, fmt.Errorf("%.80q holds no ID", arg))
		}
	}
	return nil
}

func (d *decoder) read(text io.Reader, placeOf func(line int) string) error {
	d.finder.Failed = func(line int, err error) { d.fail(placeOf(line), err) }
	d.finder.Found = func(line int, value decode.Value) {
		d.print(value)
		if d.warnedOfFuture {
			return
		}
		if warning := decode.FutureWarning(value, time.Now()); warning != "" {
			d.warnedOfFuture = true
			cli.Note(d.command, "%s: %s", placeOf(line), warning)
		}
	}
	return d.finder.Read(text)
}

func (d *decoder) print(value decode.Value) {
	d.values++
	d.rounding.Add(value)
	if d.json {
		fmt.Fprintln(d.out, value.JSON())
	} else {
		fmt.Fprintln(d.out, value)
	}
}

func (d *decoder) fail(place string, err error) {
	if !errors.Is(err, decode.ErrSummary) {
		d.failures++
	}
	if d.failures <= mostFailuresShown {
		cli.Note(d.command, "%s: %v", place, err)
	}
}

// finish prints the remarks on the input as a whole, and returns the command's outcome.
func (d *decoder) finish(stopped error) error {
	err := d.out.Flush()
	if warning := d.rounding.Warning(); warning != "" {
		cli.Note(d.command, "%s", warning)
	}
	if d.failures > mostFailuresShown {
		cli.Note(d.command, "%d more could not be decoded", d.failures-mostFailuresShown)
	}
	switch {
	case errors.As(stopped, new(table.ColumnError)):
		return cli.UsageError{Err: stopped}
	case stopped != nil:
		return stopped
	case err == nil && d.failures > 0:
		return cli.Reported{}
	}
	return err
}

// flushBeforeRead flushes the output whenever more input is needed. Someone who types IDs sees each answer at once,
// while the answers for a file are still written in large pieces.
type flushBeforeRead struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushBeforeRead) Read(buffer []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(buffer)
}
