package main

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

// reported is a failure that the command has described already. Its cause, if any, decides the exit code.
type reported struct{ cause error }

func (reported) Error() string { return "" }

func (r reported) Unwrap() error { return r.cause }

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func exitCode(err error) int {
	if errors.As(err, new(usageError)) || errors.As(err, new(*daemon.ConfigError)) ||
		errors.Is(err, idgen.ErrBadRequest) || api.Refused(err, protocol.BadRequest) {
		return 2
	}
	return 1
}

// group makes a command that only holds others fail on a missing or unknown one, where cobra would succeed.
func group(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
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

// helpTopic refuses help on a command that does not exist, where cobra would show its parent's and succeed.
func helpTopic(help *cobra.Command, args []string) error {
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

// takes checks the number of a command's arguments.
func takes(least, most int) cobra.PositionalArgs {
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

func normalizeFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	return pflag.NormalizedName(settings.Normalize(name))
}

func explainFlag(command *cobra.Command, err error) error {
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
