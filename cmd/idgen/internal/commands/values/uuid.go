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
		Long: `Print UUIDs: time-ordered version 7, or random version 4. This fails unless the
daemon answers, but needs no store, so it can be a probe of the socket.`,
		Example: `  idgen uuid
  idgen uuid --v4 -n 10`,
		Args: cli.Takes(0, 0),
	}
	printer := addValuePrinter(command)
	random := command.Flags().Bool("v4", false, "print random UUIDs, which reveal no time")
	command.RunE = func(*cobra.Command, []string) error {
		return stream(printer, func(client *idgen.Client, count int) ([]idgen.UUID, error) {
			// The client makes UUIDs by itself, but a sidecar's probes rely on this command to reach the daemon.
			if _, err := client.Info(command.Context()); err != nil {
				return nil, err
			}
			if *random {
				return client.UUID4(command.Context(), count)
			}
			return client.UUID7(command.Context(), count)
		}, stringOf[idgen.UUID](printer))
	}
	return command
}
