package values

import (
	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/cli"
	"example.com/idgen/protocol"
)

// named checks the number of a command's arguments, and that the first is a valid name for a sequence or pool. A valid
// name needs no escaping in a URL's path.
func named(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(cli.Takes(least, most), func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return protocol.CheckName(args[0])
	})
}

// scopeFlag is --scope. An empty scope is refused, or an unset shell variable would make a command apply to all scopes.
type scopeFlag struct{ name string }

func addScope(command *cobra.Command, usage string) *scopeFlag {
	scope := &scopeFlag{}
	command.Flags().Var(scope, "scope", usage)
	return scope
}

// Set implements pflag.Value.
func (s *scopeFlag) Set(text string) error {
	s.name = text
	return protocol.CheckScope(text)
}

func (s *scopeFlag) String() string { return s.name }

// Type names the value in the help.
func (*scopeFlag) Type() string { return "name" }

// query returns the scope as the end of a URL, which is empty if there is none. A valid scope needs no escaping.
func (s *scopeFlag) query() string {
	if s.name == "" {
		return ""
	}
	return "?scope=" + s.name
}

// ifGiven returns the value of a flag if the flag was given, and leaves the choice to the daemon otherwise.
func ifGiven[T any](command *cobra.Command, flag string, value T) *T {
	if !command.Flags().Changed(flag) {
		return nil
	}
	return &value
}

// addNew adds --new to a command that creates a counter.
func addNew(command *cobra.Command) *bool {
	return command.Flags().Bool("new", false, "vouch that the name was never in use, so that it need not start past the margins of earlier recoveries")
}

func noteExisting(command *cobra.Command, name string, created bool) {
	if !created {
		cli.Note(command, "%s exists already with these settings; nothing changed", name)
	}
}

func blockedNote(blocked bool) string {
	if blocked {
		return "BLOCKED: run idgen recover"
	}
	return ""
}
