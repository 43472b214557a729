// Package values holds the commands that draw values from a daemon, and that manage sequences and pools.
package values

import "github.com/spf13/cobra"

// Commands returns the commands of this section of the help.
func Commands() []*cobra.Command {
	return []*cobra.Command{newNext(), newBackfill(), newUUID(), newObjectID(), newToken(), newSequence(), newKeys(), newApply()}
}
