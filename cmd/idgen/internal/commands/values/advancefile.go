package values

import (
	"fmt"
	"io"
	"net/http"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/valuefile"
	"example.com/idgen/protocol"
)

// advanceFromFile is `idgen sequence advance --file`.
func advanceFromFile(r *cli.Remote, path string, dryRun bool) error {
	values, err := valuefile.Read(path, r.Command.InOrStdin())
	if err != nil {
		return cli.UsageError{Err: err}
	}
	if !r.Timeout.Given {
		r.Timeout.Value = cli.BulkTimeout
	}
	var done protocol.Advanced
	if err := r.CallWithProgress("advancing", http.MethodPost, fmt.Sprint("/v1/advance?dry_run=", dryRun), values, &done); err != nil {
		return err
	}
	cli.Warn(r.Command, done.Warnings...)
	return cli.Report(r.Command, r.JSON, done, func(out io.Writer) {
		verb := "Advanced"
		if dryRun {
			verb = "This would advance"
		}
		fmt.Fprintf(out, "%s %s sequences and scopes, %s of them new scopes. The file has %s values.\n",
			verb, cli.Thousands(uint64(done.Advanced)), cli.Thousands(uint64(done.Started)), cli.Thousands(uint64(len(values.Values))))
	})
}
