package inspect

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/daemon"
	"example.com/idgen/protocol/layout"
)

const secondsPerYear = 365.25 * 24 * 60 * 60

type layoutJSON struct {
	Layout      string    `json:"layout"`
	Bits        int       `json:"bits"`
	EpochMS     int64     `json:"epoch_ms"`
	TickMS      int64     `json:"tick_ms"`
	Unsigned    bool      `json:"unsigned"`
	PerSecond   float64   `json:"per_second"`
	ExhaustedAt time.Time `json:"exhausted_at"`
	EvenUpTo    uint64    `json:"even_up_to,omitempty"`
}

func newLayout() *cobra.Command {
	command := &cobra.Command{
		Use:   "layout [LAYOUT]",
		Short: "Show a layout's fields, capacity, spread and lifetime",
		Long: "Show a layout's fields, capacity, spread and lifetime: the daemon's, unless one is named.\n\n" +
			"Presets: " + strings.Join(layout.Presets(), ", ") + ".",
		Example: `  idgen layout
  idgen layout js53
  idgen layout time:41,shard:8,machine:7,counter:7 --epoch 2027-01-01`,
		Args:      cli.Takes(0, 1),
		ValidArgs: layout.Presets(),
	}
	flags := addLayoutFlags(command)
	var asJSON bool
	cli.AddJSON(command, &asJSON)
	command.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 1 {
			if flags.name != "" {
				return cli.Usagef("give the layout once: as the argument, or with --layout")
			}
			flags.name = args[0]
		}
		layoutOf, err := flags.check()
		if err != nil {
			return err
		}
		l := layoutOf()
		reply := layoutJSON{l.String(), l.Width(), l.Epoch.UnixMilli(), l.Tick.Milliseconds(), l.Unsigned, l.PerSecond(), l.End(), 0}
		if l.Issuable() {
			_, reply.EvenUpTo = daemon.EvenUpTo(l)
		}
		return cli.Report(command, asJSON, reply, func(out io.Writer) {
			drawLayout(out, l)
			describeLayout(out, l)
		})
	}
	return command
}

// drawLayout draws a box for each field, to scale where its label allows, under the number of its highest bit.
func drawLayout(out io.Writer, l layout.Layout) {
	numbers, border, labels := "", "+", "|"
	for _, field := range l.Fields {
		label := fmt.Sprintf(" %s:%d ", field.Name, field.Bits)
		width := max(len(label), field.Bits*3/4)
		numbers += fmt.Sprintf(" %-*d", width, l.Shift(field.Name)+field.Bits-1)
		border += strings.Repeat("-", width) + "+"
		labels += fmt.Sprintf("%-*s|", width, label)
	}
	fmt.Fprintf(out, "%s0\n%s\n%s\n%[2]s\n\n", numbers[:len(numbers)-1], border, labels)
}

func describeLayout(out io.Writer, l layout.Layout) {
	cli.Row(out, "Fields", fmt.Sprintf("%s (%d bits)", l, l.Width()))
	cli.Row(out, "Time", fmt.Sprintf("ticks of %v since %s", l.Tick, l.Epoch.Format(time.RFC3339Nano)))
	for _, field := range l.Fields[1:] {
		size := l.Size(field.Name)
		cli.Row(out, strings.ToUpper(field.Name[:1])+field.Name[1:], fmt.Sprintf("%s values, 0 to %d", cli.Thousands(size), size-1))
	}
	owner := "host"
	if l.Bits(layout.Machine) == 0 && l.Bits(layout.Shard) > 0 {
		owner = "shard"
	}
	if l.Issuable() {
		cli.Row(out, "Capacity", fmt.Sprintf("%s IDs a second per %s", cli.Thousands(uint64(min(l.PerSecond(), 1<<63))), owner))
		describeSpread(out, l)
	}
	cli.Row(out, "Lifetime", lifetime(l))
	if l.Width() == 64 && !l.Unsigned {
		l.Unsigned = true
		cli.Row(out, "", lifetime(l)+" with --unsigned")
	}
}

func describeSpread(out io.Writer, l layout.Layout) {
	withoutLanes, withLanes := daemon.EvenUpTo(l)
	switch withLanes {
	case 1:
		cli.Row(out, "Spread", "warning: id % n is uneven, since the lowest bits are not a counter's; shard by a hash of the ID")
	case withoutLanes:
		cli.Row(out, "Spread", "id % n is even up to n = "+cli.Thousands(withLanes))
	default:
		cli.Row(out, "Spread", fmt.Sprintf("id %% n is even up to n = %s, or %s if no client uses a lane", cli.Thousands(withLanes), cli.Thousands(withoutLanes)))
	}
}

func lifetime(l layout.Layout) string {
	years := float64(l.End().Unix()-l.Epoch.Unix()) / secondsPerYear
	text := fmt.Sprintf("%.1f years, until %s", years, cli.Timestamp(l.End()))
	if l.End().Before(time.Now()) {
		text += " (ended)"
	}
	return text
}
