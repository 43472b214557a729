package values

import (
	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
)

func newUUID() *cobra.Command {
	command := &cobra.Command{
		Use:   "uuid",
		Short: "Print UUIDs: time-ordered version 7, or random version 4",
		Example: `  idgen uuid
  idgen uuid --v4 -n 10`,
		Args: cli.Takes(0, 0),
	}
	printer := addValuePrinter(command)
	random := command.Flags().Bool("v4", false, "print random UUIDs, which reveal no time")
	command.RunE = func(*cobra.Command, []string) error {
		return stream(printer, func(client *idgen.Client, count int) ([]idgen.UUID, error) {
			if *random {
				return client.UUID4(command.Context(), count)
			}
			return client.UUID7(command.Context(), count)
		}, stringOf[idgen.UUID](printer))
	}
	return command
}
