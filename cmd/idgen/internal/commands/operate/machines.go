package operate

import (
	"cmp"
	"io"
	"strings"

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
passed yet.`,
		Example: `  idgen machines
  idgen machines --json`,
		Args: cli.Takes(0, 0),
	}
	r := cli.AddRemote(command, cli.DefaultTimeout)
	command.RunE = func(*cobra.Command, []string) error {
		var fleet protocol.Machines
		if err := r.API().Get(command.Context(), "/v1/machines", &fleet); err != nil {
			return err
		}
		return cli.Report(command, r.JSON, fleet, func(out io.Writer) {
			cli.Row(out, strings.ToUpper(fleet.Field), "HOST", "STATE", "CEILING", "NOTE")
			for _, m := range fleet.Machines {
				ceiling, remark := "-", m.Note
				if !m.Ceiling.IsZero() {
					ceiling = cli.Timestamp(m.Ceiling)
				}
				if m.Self {
					remark = strings.TrimSuffix("this daemon; "+remark, "; ")
				}
				cli.Row(out, m.Number, cmp.Or(m.Host, "-"), m.State, ceiling, remark)
			}
		})
	}
	return command
}
