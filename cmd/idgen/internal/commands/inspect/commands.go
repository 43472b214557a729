// Package inspect holds the commands that read IDs and layouts. They work without a daemon.
package inspect

import "github.com/spf13/cobra"

// Commands returns the commands of this section of the help.
func Commands() []*cobra.Command {
	return []*cobra.Command{newDecode(), newBounds(), newSQL(), newLayout(), newPublic()}
}
