package main

import (
	"cmp"
	"io"
	"strings"

	"github.com/spf13/cobra"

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
		Args: takes(0, 0),
	}
	r := addRemote(command, defaultTimeout)
	command.RunE = func(*cobra.Command, []string) error {
		var fleet protocol.Machines
		if err := r.api().Get(command.Context(), "/v1/machines", &fleet); err != nil {
			return err
		}
		return report(command, r.json, fleet, func(out io.Writer) {
			row(out, strings.ToUpper(fleet.Field), "HOST", "STATE", "CEILING", "NOTE")
			for _, m := range fleet.Machines {
				ceiling, remark := "-", m.Note
				if !m.Ceiling.IsZero() {
					ceiling = timestamp(m.Ceiling)
				}
				if m.Self {
					remark = strings.TrimSuffix("this daemon; "+remark, "; ")
				}
				row(out, m.Number, cmp.Or(m.Host, "-"), m.State, ceiling, remark)
			}
		})
	}
	return command
}
