package operate

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newInit() *cobra.Command {
	command := &cobra.Command{
		Use:   "init",
		Short: "Found a new fleet in a shared store",
		Long: `Found a fleet in the store of the running daemon, with that daemon's layout,
lease-ttl and reservation. Run it once, on any one host; daemons wait until then.
If the store has a fleet already, nothing changes. The embedded store needs no init.

The epoch can never change, and the default leaves no room for rows from before
2026. If old rows are to get IDs, first give the daemons an earlier --epoch.

Never run it by itself at each start or deploy. A store that has lost its fleet
looks like a new one, and a second fleet would repeat the first one's values.
After such a loss give --after-loss, and then run "idgen recover".
Only root and the daemon's user may do this.`,
		Example: `  idgen init
  idgen init --after-loss`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	afterLoss := command.Flags().Bool("after-loss", false, "take the place of a lost fleet: start behind a fence, with sequences and pools blocked")
	command.RunE = func(*cobra.Command, []string) error {
		var fleet protocol.Fleet
		if err := r.API().Call(command.Context(), http.MethodPost, "/v1/fleet/init?after_loss="+strconv.FormatBool(*afterLoss), nil, &fleet); err != nil {
			return err
		}
		return cli.Report(command, r.JSON, fleet, func(out io.Writer) {
			if fleet.Founded {
				fmt.Fprintf(out, "Founded the fleet %s.\n", fleet.Identity)
			} else {
				fmt.Fprintf(out, "Nothing to do: the store has the fleet %s already.\n", fleet.Identity)
			}
			cli.Row(out, "Layout", fleet.Layout+"; ticks of "+cli.Milliseconds(fleet.TickMS))
			epoch := strings.TrimSuffix(time.UnixMilli(fleet.EpochMS).UTC().Format(time.RFC3339Nano), "T00:00:00Z")
			cli.Row(out, "Epoch", epoch+"; no ID can stand for an earlier time, and this cannot change")
			if fleet.Founded {
				cli.Row(out, "", "To backfill older rows, found another fleet with an earlier --epoch before you use this one.")
			}
			describeTerms(out, fleet)
		})
	}
	addUntil(command)
	return command
}

func describeTerms(out io.Writer, fleet protocol.Fleet) {
	cli.Row(out, "Leases", fmt.Sprintf("a lease-ttl of up to %s, and a reservation of up to %s", cli.Milliseconds(fleet.LeaseTTLMS), cli.Milliseconds(fleet.ReservationMS)))
}

func newRaise() *cobra.Command {
	command := &cobra.Command{
		Use:   "raise",
		Short: "Allow the fleet's daemons a longer lease-ttl or reservation",
		Long: `Allow the fleet's daemons a longer lease-ttl or reservation than init fixed.
The fence after a restore grows by as much, and neither can be lowered again.
Take a new snapshot of the store afterwards, since an older one would give too
short a fence. Only root and the daemon's user may do this.`,
		Example: `  idgen fleet raise --reservation 24h`,
		Args:    cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	ttl := cli.AddDuration(command, "lease-ttl", cli.Duration{}, "the longest lease-ttl")
	reservation := cli.AddDuration(command, "reservation", cli.Duration{}, "the longest reservation")
	command.RunE = func(*cobra.Command, []string) error {
		if !ttl.Given && !reservation.Given {
			return cli.Usagef("say what to raise, with --lease-ttl or --reservation")
		}
		query := url.Values{
			"lease_ttl_ms":   {strconv.FormatInt(ttl.Value.Milliseconds(), 10)},
			"reservation_ms": {strconv.FormatInt(reservation.Value.Milliseconds(), 10)},
		}
		var fleet protocol.Fleet
		if err := r.API().Call(command.Context(), http.MethodPost, "/v1/fleet/raise?"+query.Encode(), nil, &fleet); err != nil {
			return err
		}
		return cli.Report(command, r.JSON, fleet, func(out io.Writer) { describeTerms(out, fleet) })
	}
	return command
}
