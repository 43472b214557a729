// Command idgen is the daemon that serves unique IDs, and the tool that talks to it.
package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/idgen/daemon"
	"example.com/idgen/protocol"
)

func main() {
	root := newRoot()
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	command, err := root.ExecuteC()
	if err == nil {
		return
	}
	if !parsed {
		err = usagef("%w\nSee '%s --help'.", err, command.CommandPath())
	}
	if err.Error() != "" {
		fmt.Fprintln(os.Stderr, "idgen:", err)
	}
	os.Exit(exitCode(err))
}

func newRoot() *cobra.Command {
	root := group(&cobra.Command{
		Use:   "idgen",
		Short: "serve unique IDs to the processes of a host",
		Long: `idgen serves unique IDs over a Unix socket: time-ordered 64-bit IDs, UUIDs,
ObjectIDs, tokens, sequences and short keys.

Results go to standard output, one per line. The exit code is 0 on success,
1 on failure, and 2 on wrong usage or configuration.`,
		Example: `  idgen serve &
  idgen next | idgen decode`,
		Version:       daemon.Version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	})
	root.SetVersionTemplate("idgen {{.Version}}\n")
	root.SetFlagErrorFunc(explainFlag)
	root.SetGlobalNormalizationFunc(normalizeFlag)
	root.PersistentFlags().String("socket", "", "`path` of the daemon's socket (default $IDGEN_SOCKET, else /run/idgen.sock)")
	addSection(root, "Get values", newNext(), newUUID(), newObjectID(), newToken(), newSequence(), newKeys())
	addSection(root, "Read IDs", newDecode(), newBounds(), newLayout())
	addSection(root, "Operate", newServe(), newStatus(), newMachines(), newExport(), newImport(), newRecover(), newBench())
	root.AddCommand(newVersion(), newMan())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		group(completion)
	}
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = helpTopic
	}
	return root
}

func addSection(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

func socketOf(command *cobra.Command) string {
	return cmp.Or(command.Flag("socket").Value.String(), os.Getenv(protocol.SocketVariable), protocol.DefaultSocket)
}
