package values

import (
	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/cli"
)

func newToken() *cobra.Command {
	command := &cobra.Command{
		Use:   "token",
		Short: "Print unguessable random tokens",
		Example: `  idgen token
  idgen token --length 20 --alphabet base32`,
		Args: cli.Takes(0, 0),
	}
	printer := addValuePrinter(command)
	length := cli.AddNumber(command, "length", "", cli.Number{Value: 32, Least: 16, Most: 128}, "characters in a token, 16 to 128")
	alphabet := command.Flags().String("alphabet", "base62", "the alphabet's `name`: base62, base64url, base32, digits or printable")
	cli.CompleteFlag(command, "alphabet", "base62", "base64url", "base32", "digits", "printable")
	command.RunE = func(*cobra.Command, []string) error {
		return stream(printer, func(client *idgen.Client, count int) ([]string, error) {
			return client.Tokens(command.Context(), count, int(length.Value), *alphabet)
		}, printer.text)
	}
	return command
}
