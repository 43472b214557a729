package operate

import (
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
)

// addUntil gives init the flag --until. Permission that expires can stand in a pod's definition,
// which may be run again long afterwards, on a store that has lost its fleet.
func addUntil(command *cobra.Command) {
	until := command.Flags().String("until", "", "keep trying until this `time`, such as 2027-01-31T12:00:00Z, and after it do nothing")
	found := command.RunE
	command.RunE = func(_ *cobra.Command, args []string) error {
		if !command.Flags().Changed("until") {
			return found(command, args)
		}
		deadline, err := time.Parse(time.RFC3339, *until)
		if err != nil {
			return cli.Usagef("--until is %.80q; write a time with its zone, such as 2027-01-31T12:00:00Z", *until)
		}
		//safeguard:founding-expires
		if time.Now().After(deadline) {
			cli.Note(command, "nothing was founded, since %s has passed; if the fleet is new, run `idgen init`", *until)
			return nil
		}
		return retryUntil(command, deadline, func() error { return found(command, args) })
	}
}
