package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/cmd/idgen/internal/settings"
	"example.com/idgen/daemon"
	"example.com/idgen/protocol"
)

// Reported is a failure that the command has described already. Its cause, if any, decides the exit code.
type Reported struct{ Cause error }

func (Reported) Error() string { return "" }

func (r Reported) Unwrap() error { return r.Cause }

// UsageError is a mistake in the command line.
type UsageError struct{ Err error }

func (e UsageError) Error() string { return e.Err.Error() }

// Usagef formats a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }

// ExitCode returns 2 for wrong usage or configuration, and 1 for any other failure.
func ExitCode(err error) int {
	if errors.As(err, new(UsageError)) || errors.As(err, new(*daemon.ConfigError)) ||
		errors.Is(err, idgen.ErrBadRequest) || api.Refused(err, protocol.BadRequest) {
		return 2
	}
	return 1
}

// Group adds children to a command that does nothing by itself. Running it with a missing or unknown
// subcommand is then an error; by default cobra would print the help and succeed.
func Group(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
	parent.AddCommand(children...)
	parent.Args = func(_ *cobra.Command, args []string) error {
		var names []string
		for _, child := range parent.Commands() {
			if child.IsAvailableCommand() {
				names = append(names, child.Name())
			}
		}
		if len(args) == 0 {
			return fmt.Errorf("name a command: %s", strings.Join(names, ", "))
		}
		return fmt.Errorf("%.80q is not a command%s", args[0], didYouMean("", args[0], names))
	}
	parent.Run = func(*cobra.Command, []string) {}
	return parent
}

// HelpTopic refuses help on a command that does not exist, where cobra would show its parent's and succeed.
func HelpTopic(help *cobra.Command, args []string) error {
	topic, rest, err := help.Root().Find(args)
	if err == nil && len(rest) > 0 && topic.HasSubCommands() {
		return topic.ValidateArgs(rest)
	}
	return err
}

func didYouMean(prefix, word string, names []string) string {
	if name := input.Nearest(settings.Normalize(word), names); name != "" {
		return "; did you mean " + prefix + name + "?"
	}
	return ""
}

// Takes checks the number of a command's arguments.
func Takes(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; the form is: %s", command.UseLine())
		case len(args) <= most:
			return nil
		case args[most] == "true" || args[most] == "false":
			return fmt.Errorf("%q stands alone; join a switch to its value, as in --name=%[1]s", args[most])
		}
		return fmt.Errorf("%.80q is one argument too many; the form is: %s", args[most], command.UseLine())
	}
}

// NormalizeFlag lets a flag be spelled in any case, and with underscores for dashes.
func NormalizeFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(settings.Normalize(name))
}

// ExplainFlag rewrites an error from parsing flags so that it names the cause and suggests a remedy.
func ExplainFlag(command *cobra.Command, err error) error {
	// After a misspelled command, its flags are unknown too.
	if words := command.Flags().Args(); command.HasSubCommands() && len(words) > 0 {
		return command.ValidateArgs(words)
	}
	if invalid := new(pflag.InvalidValueError); errors.As(err, &invalid) {
		return fmt.Errorf("--%s: %w", invalid.GetFlag().Name, invalid.Unwrap())
	}
	var unknown *pflag.NotExistError
	if !errors.As(err, &unknown) {
		return err
	}
	dashes, name := "--", unknown.GetSpecifiedName()
	if short := unknown.GetSpecifiedShortnames(); short != "" {
		dashes, name = "-", strings.Split(short, "=")[0]
	}
	if strings.Trim(name, "0123456789") == "" {
		return fmt.Errorf("%s%.80s is not a flag; if it is a negative number, put -- before it", dashes, name)
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return fmt.Errorf("%s%.80s is not a flag%s", dashes, name, didYouMean("--", name, names))
}
