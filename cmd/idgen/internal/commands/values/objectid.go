package values

import (
	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
)

func newObjectID() *cobra.Command {
	command := &cobra.Command{
		Use:     "objectid",
		Short:   "Print MongoDB ObjectIDs",
		Example: "  idgen objectid -n 10",
		Args:    cli.Takes(0, 0),
	}
	printer := addValuePrinter(command)
	command.RunE = func(*cobra.Command, []string) error {
		return stream(printer, func(client *idgen.Client, count int) ([]idgen.ObjectID, error) {
			return client.ObjectIDs(command.Context(), count)
		}, stringOf[idgen.ObjectID](printer))
	}
	return command
}
