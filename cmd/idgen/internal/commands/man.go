package commands

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/manual"
)

func newMan() *cobra.Command {
	return &cobra.Command{
		Use:     "man DIR",
		Short:   "Write the man page to DIR/idgen.1, dated by SOURCE_DATE_EPOCH if that is set",
		Example: "  idgen man /usr/local/share/man/man1",
		Hidden:  true,
		Args:    cli.Takes(1, 1),
		RunE: func(command *cobra.Command, args []string) error {
			date := time.Now()
			if text := os.Getenv("SOURCE_DATE_EPOCH"); text != "" {
				seconds, err := strconv.ParseInt(text, 10, 64)
				if err != nil {
					return cli.Usagef("SOURCE_DATE_EPOCH is %.80q; set it to Unix seconds", text)
				}
				date = time.Unix(seconds, 0)
			}
			if err := os.MkdirAll(args[0], 0o755); err != nil {
				return err
			}
			return os.WriteFile(filepath.Join(args[0], "idgen.1"), []byte(manual.Page(command.Root(), date)), 0o644)
		},
	}
}
