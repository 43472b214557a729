// Command idgen is the daemon that serves unique IDs, and the tool that talks to it.
package main

import (
	"os"

	"example.com/idgen/cmd/idgen/internal/commands"
)

func main() {
	os.Exit(commands.Run())
}
