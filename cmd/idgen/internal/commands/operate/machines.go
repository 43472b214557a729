package operate

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newMachines() *cobra.Command {
	command := &cobra.Command{
		Use:   "machines",
		Short: "List the fleet's machine numbers or shards",
		Long: `List every machine number or shard that was ever claimed, with its last holder
and its ceiling, a time that none of its IDs has reached.

A number is held, free, or reserved: its holder is gone, but its ceiling has not
passed yet. One that is aside belongs to backfills or to a database's generator
for good. FORMAT is the newest fleet format that the holder can work in, and
RESERVATION is how long it could serve on after its last renewal.

If the store does not answer, the list is the last that the daemon saw. Standard
error then says when that was, and the exit code is 1.`,
		Example: `  idgen machines
  idgen machines --json`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	command.RunE = func(*cobra.Command, []string) error {
		var fleet protocol.Machines
		if err := r.API().Get(command.Context(), "/v1/machines?stale=true", &fleet); err != nil {
			return err
		}
		err := cli.Report(command, r.JSON, fleet, func(out io.Writer) { describeMachines(out, fleet) })
		if err == nil && fleet.StoreError != "" {
			return staleError(fleet, time.Now())
		}
		return err
	}
	return command
}

func describeMachines(out io.Writer, fleet protocol.Machines) {
	cli.Row(out, strings.ToUpper(fleet.Field), "HOST", "STATE", "CEILING", "VERSION", "FORMAT", "RESERVATION", "NOTE")
	for _, m := range fleet.Machines {
		ceiling, version, format, reservation, remark := "-", cmp.Or(m.Version, "-"), "-", "-", m.Note
		if !m.Ceiling.IsZero() {
			ceiling = cli.Timestamp(m.Ceiling)
		}
		if m.Format > 0 {
			format = strconv.Itoa(m.Format)
		}
		if m.ReservationMS > 0 {
			reservation = cli.Roughly(time.Duration(m.ReservationMS) * time.Millisecond)
		}
		if m.Self {
			remark = strings.TrimSuffix("this daemon; "+remark, "; ")
		}
		cli.Row(out, m.Number, cmp.Or(m.Host, "-"), m.State, ceiling, version, format, reservation, remark)
	}
}

// staleError makes the command fail, so that no script takes an old list for the present one.
func staleError(fleet protocol.Machines, now time.Time) error {
	shown := "this daemon has not seen the fleet since it started, and lists only its own numbers"
	if !fleet.SeenAt.IsZero() {
		shown = fmt.Sprintf("this list was last seen at %s, %s ago", cli.Timestamp(fleet.SeenAt), cli.Roughly(now.Sub(fleet.SeenAt)))
	}
	return fmt.Errorf("%s; the store did not answer: %s", shown, fleet.StoreError)
}
