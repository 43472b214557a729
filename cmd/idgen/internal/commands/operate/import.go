package operate

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/exportfile"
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
blocked until "idgen recover". The output of "idgen export --retire" is final,
and needs no recovery, if it is at most a day old or --final is given.`,
		Example: `  idgen import final.json
  idgen import < backup.json && idgen recover`,
		Args: cli.Takes(0, 1),
	}
	r := cli.AddRemote(command, cli.StoreTimeout)
	final := command.Flags().Bool("final", false, "vouch that nothing was issued since this export of a retired store, however old it is")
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
		contents, err := exportfile.Read(name, input.Text(source))
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return err
		} else if err != nil {
			return cli.UsageError{Err: err}
		}
		path := "/v1/import"
		if *final {
			path += "?final=true"
		}
		var imported protocol.Imported
		if err := r.CallWithProgress("importing", http.MethodPost, path, api.Raw(contents), &imported); err != nil {
			return err
		}
		if err := cli.Report(command, r.JSON, imported, func(out io.Writer) { describeImport(out, imported) }); err != nil {
			return err
		}
		if *final && imported.Treatment == "" && imported.Blocked {
			return errors.New("the daemon is too old to know --final, and the file's counters are blocked; run `idgen recover`")
		}
		return nil
	}
	return command
}

func describeImport(out io.Writer, imported protocol.Imported) {
	const ifNotFinal = "If any have been issued since, they will repeat: run `idgen recover --all --margin N` now."
	fmt.Fprintf(out, "Created or raised: machines %d, sequences %d, pools %d.\n", imported.Machines, imported.Sequences, imported.Pools)
	for _, name := range imported.Deleted.All() {
		fmt.Fprintf(out, "Deleted the %s, as the file records.\n", name)
	}
	exported := cli.Timestamp(imported.ExportedAt)
	switch {
	case imported.Treatment == protocol.AsFinal:
		fmt.Fprintf(out, "Treated as final: sequences and pools go on from their values of %s.\n%s\n", exported, ifNotFinal)
		if imported.Blocked {
			fmt.Fprintln(out, "Some were blocked before, and still are. Run `idgen recover`.")
		}
	case imported.Treatment == protocol.AsOutdated:
		fmt.Fprintf(out, "This export of a retired store dates from %s, over a day from now, so without --final it counts as a backup.\n", exported)
		if imported.Blocked {
			fmt.Fprintln(out, "Its sequences and pools are blocked. Run `idgen recover --margin N`, with 1 if nothing has been issued since.")
		}
	case imported.Blocked:
		fmt.Fprintln(out, "This was a backup, so its sequences and pools are blocked. Run `idgen recover`.")
	case imported.Treatment == "" && imported.Sequences+imported.Pools > 0:
		fmt.Fprintln(out, "Treated as final, since this daemon is too old to check the file's age. If values have been issued since the export,")
		fmt.Fprintln(out, "they will repeat: set \"retired\" to false in the file, import it again, and run `idgen recover --margin N`.")
	}
}
