package inspect

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/decode"
	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/protocol/layout"
)

// maxLineSize leaves room for the longest reply over HTTP, which is one line.
const maxLineSize = 4 << 20

func newDecode() *cobra.Command {
	command := &cobra.Command{
		Use:   "decode [ID...]",
		Short: "Show the time and fields inside IDs, UUIDs and ObjectIDs",
		Long: `Show the time and fields inside IDs, UUIDs and ObjectIDs, given as arguments or
on standard input. Quotes, commas, brackets and blank lines do no harm. A line
that holds anything else is reported, and the exit code is then 1.

The layout is the daemon's unless --layout names one.`,
		Example: `  idgen next | idgen decode
  idgen decode --layout twitter 1050118621198921728
  idgen decode 017f22e2-79b0-7cc3-98c4-dc0c0c07398f
  idgen decode --json < ids.txt`,
	}
	flags := addLayoutFlags(command)
	d := &decoder{command: command}
	cli.AddJSON(command, &d.json)
	command.RunE = func(_ *cobra.Command, args []string) error {
		layoutOf, err := flags.check()
		if err != nil {
			return err
		}
		d.layoutOf, d.out = sync.OnceValue(layoutOf), bufio.NewWriter(command.OutOrStdout())
		if len(args) == 0 || len(args) == 1 && args[0] == "-" {
			err = d.readLines()
		} else {
			d.readArguments(args)
		}
		if err = errors.Join(err, d.out.Flush()); err == nil && d.failed {
			return cli.Reported{}
		}
		return err
	}
	return command
}

type decoder struct {
	command  *cobra.Command
	json     bool
	layoutOf func() layout.Layout
	out      *bufio.Writer
	failed   bool
	warned   bool
}

func (d *decoder) readArguments(args []string) {
	for i, arg := range args {
		if !d.decode("argument", i+1, arg) {
			d.failed = true
			cli.Note(d.command, "argument %d: %.80q holds no ID", i+1, arg)
		}
	}
}

func (d *decoder) readLines() error {
	lines := bufio.NewScanner(input.Text(flushBeforeRead{d.command.InOrStdin(), d.out}))
	lines.Buffer(nil, maxLineSize)
	lines.Split(decode.ScanLines)
	number := 1
	for ; lines.Scan(); number++ {
		d.decode("line", number, lines.Text())
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is over 4 MiB; give one ID a line", number)
	}
	return lines.Err()
}

// decode prints all of a line's IDs or none, since the numbers beside a word that is
// no ID are probably other columns. It reports whether the line held any word.
func (d *decoder) decode(unit string, number int, line string) bool {
	var values []decode.Value
	for _, word := range decode.Split(line) {
		value, err := decode.Word(word, d.layoutOf)
		if err != nil {
			d.failed = true
			cli.Note(d.command, "%s %d: %v", unit, number, err)
			return true
		}
		values = append(values, value)
	}
	for _, value := range values {
		if value.LooksRounded() && !d.warned {
			d.warned = true
			cli.Note(d.command, "%s %d: %s has only zeros after 15 digits; if it came through a spreadsheet, "+
				"it has been rounded and only its time is right", unit, number, value.ID)
		}
		if d.json {
			fmt.Fprintln(d.out, value.JSON())
		} else {
			fmt.Fprintln(d.out, value)
		}
	}
	return len(values) > 0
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
