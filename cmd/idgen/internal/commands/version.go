package commands

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/daemon"
)

func newVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print this binary's version and commit",
		Example: "  idgen version",
		Args:    cli.Takes(0, 0),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "idgen", daemon.Version())
			return err
		},
	}
}
