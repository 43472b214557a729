package operate

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

func newImport() *cobra.Command {
	command := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Load an export into the store",
		Long: `Load an export from FILE or standard input. Import only raises counters and
ceilings. It changes nothing if a part of the file is missing, or if a name has
other settings or another secret here. Only root and the daemon's user may do this.

Counters may have moved on since an export was made, so after importing one they
are blocked until "idgen recover". Only with --final do they serve at once. That
is for the first import of the output of "idgen export --retire".`,
		Example: `  idgen import --final final.json
  idgen import < backup.json && idgen recover --margin 50000000`,
		Args: cli.Takes(0, 1),
	}
	r := cli.AddRemote(command, cli.BulkTimeout)
	final := command.Flags().Bool("final", false, "vouch that nothing was issued since this export of a retired store, by any fleet")
	command.RunE = func(_ *cobra.Command, args []string) error {
		source := command.InOrStdin()
		if len(args) == 1 && args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			source = file
		}
		// The call begins only once there is input, which may have to come from an export by the same daemon.
		contents := bufio.NewReader(source)
		if _, err := contents.Peek(1); errors.Is(err, io.EOF) {
			return cli.Usagef("nothing was imported: the input is empty; give the whole output of `idgen export`")
		} else if err != nil {
			return err
		}
		var imported protocol.Imported
		if err := r.CallWithProgress("importing", http.MethodPost, fmt.Sprint("/v1/import?final=", *final), contents, &imported); err != nil {
			return err
		}
		return cli.Report(command, r.JSON, imported, func(out io.Writer) { describeImport(out, imported) })
	}
	return command
}

func describeImport(out io.Writer, imported protocol.Imported) {
	fmt.Fprintf(out, "Created or raised: machines %d, sequences %d, pools %d.\n", imported.Machines, imported.Sequences, imported.Pools)
	for _, name := range imported.Deleted {
		fmt.Fprintf(out, "Deleted the %s, as the file records.\n", name)
	}
	if imported.Treatment == protocol.AsBackup {
		fmt.Fprintln(out, "Treated as a backup, so its sequences and pools are blocked. Run `idgen recover`.")
		return
	}
	fmt.Fprintf(out, "Treated as final: sequences and pools go on from their values of %s.\n", cli.Timestamp(imported.ExportedAt))
	fmt.Fprintln(out, "From now on the file is only a backup. Never give --final for it again.")
	if imported.Blocked {
		fmt.Fprintln(out, "Some were blocked before, and still are. Run `idgen recover`.")
	}
}
