// Package commands assembles the idgen command. Each section of its help is a package below this one.
package commands

import (
	"fmt"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/cmd/idgen/internal/commands/inspect"
	"example.com/idgen/cmd/idgen/internal/commands/operate"
	"example.com/idgen/cmd/idgen/internal/commands/values"
	"example.com/idgen/daemon"
)

// Run runs the command that the process's arguments name, and returns the exit code.
func Run() int {
	root := newRoot()
	parsed := false
	root.PersistentPreRun = func(*cobra.Command, []string) { parsed = true }
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if !parsed {
		err = cli.Usagef("%w\nSee '%s --help'.", err, command.CommandPath())
	}
	if err.Error() != "" {
		fmt.Fprintln(command.ErrOrStderr(), "idgen:", err)
	}
	return cli.ExitCode(err)
}

func newRoot() *cobra.Command {
	root := cli.Group(&cobra.Command{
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
	root.SetFlagErrorFunc(cli.ExplainFlag)
	root.SetGlobalNormalizationFunc(cli.NormalizeFlag)
	root.PersistentFlags().String("socket", "", "`path` of the daemon's socket (default $IDGEN_SOCKET, else /run/idgen.sock)")
	addSection(root, "Get values", values.Commands()...)
	addSection(root, "Read IDs", inspect.Commands()...)
	addSection(root, "Operate", operate.Commands()...)
	root.AddCommand(newVersion(), newMan())
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		cli.Group(completion)
	}
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = cli.HelpTopic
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
