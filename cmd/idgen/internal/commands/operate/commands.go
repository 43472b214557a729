// Package operate holds the commands that run, watch, back up and recover a daemon.
package operate

import "github.com/spf13/cobra"

// Commands returns the commands of this section of the help.
func Commands() []*cobra.Command {
	return []*cobra.Command{newServe(), newInit(), newStatus(), newTop(), newMachines(), newExport(), newImport(), newRecover(), newFleet(), newBench()}
}
