package operate

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/protocol"
)

func newImport() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Load an export into the store",
		Long: `Load an export from FILE or standard input. Import only raises counters and
ceilings, and refuses a name whose settings or secret differ. Only root and the
daemon's user may do this.

Counters have moved on since a backup was made, so after importing one they are
blocked until "idgen recover".`,
		Example: `  idgen import final.json
  idgen import < backup.json && idgen recover`,
		Args: cli.Takes(0, 1),
	}
	r := cli.AddRemote(command, cli.StoreTimeout)
	command.RunE = func(_ *cobra.Command, args []string) error {
		name, source := "standard input", command.InOrStdin()
		if len(args) == 1 && args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			name, source = args[0], file
		}
		text, err := io.ReadAll(input.Text(source))
		if err != nil {
			return err
		}
		var contents json.RawMessage
		if err := json.Unmarshal(text, &contents); err != nil {
			return cli.Usagef("%s is not the whole output of `idgen export`: %w", name, err)
		}
		var imported protocol.Imported
		if err := r.API().Call(command.Context(), http.MethodPost, "/v1/import", contents, &imported); err != nil {
			return err
		}
		return cli.Report(command, r.JSON, imported, func(out io.Writer) {
			fmt.Fprintf(out, "Created or raised: machines %d, sequences %d, pools %d.\n", imported.Machines, imported.Sequences, imported.Pools)
			if imported.Blocked {
				fmt.Fprintln(out, "This was a backup, so its sequences and pools are blocked. Run `idgen recover`.")
			}
		})
	}
	return command
}
