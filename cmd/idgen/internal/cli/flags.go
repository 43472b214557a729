// Package cli holds what all commands share: flag types, the connection to the daemon, printing and usage errors.
package cli

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"example.com/idgen/cmd/idgen/internal/input"
)

// Number is a flag for a decimal number in a range. pflag's own would read 0100 as octal.
type Number struct {
	Value       uint64
	Least, Most uint64
	Given       bool
}

// AddNumber adds a flag with the default and range of n.
func AddNumber(command *cobra.Command, name, shorthand string, n Number, usage string) *Number {
	command.Flags().VarP(&n, name, shorthand, usage)
	return &n
}

// Set implements pflag.Value.
func (n *Number) Set(text string) error {
	value, err := strconv.ParseUint(input.Digits(text), 10, 64)
	if err != nil || value < n.Least || value > n.Most {
		return fmt.Errorf("%.80q is not a whole number from %d to %d", text, n.Least, n.Most)
	}
	n.Value, n.Given = value, true
	return nil
}

func (n *Number) String() string { return strconv.FormatUint(n.Value, 10) }

// Type names the value in the help.
func (*Number) Type() string { return "number" }

// Optional returns the value if the flag was given, and leaves the default to the daemon otherwise.
func Optional[T int | uint64](n *Number) *T {
	if !n.Given {
		return nil
	}
	return new(T(n.Value))
}

// Duration is a flag for a duration that may be given in days.
type Duration struct {
	Value       time.Duration
	Typical     time.Duration // from which a missing unit is suggested, if there is no default
	ZeroAllowed bool
	Given       bool
}

// AddDuration adds a flag with the default of d.
func AddDuration(command *cobra.Command, name string, d Duration, usage string) *Duration {
	command.Flags().Var(&d, name, usage)
	return &d
}

// Set implements pflag.Value.
func (d *Duration) Set(text string) (err error) {
	d.Value, err = input.ParseDuration(text, cmp.Or(d.Typical, d.Value, time.Minute))
	if err != nil {
		return err
	}
	if d.Value%time.Millisecond != 0 || d.Value == 0 && !d.ZeroAllowed {
		return fmt.Errorf("%.80q is not a whole number of milliseconds from 1ms up", text)
	}
	d.Given = true
	return nil
}

func (d *Duration) String() string {
	if d.Value == 0 {
		return ""
	}
	return input.FormatDuration(d.Value)
}

// Type names the value in the help.
func (*Duration) Type() string { return "duration" }

// CompleteFlag makes the shell's completion offer choices for a flag.
func CompleteFlag(command *cobra.Command, name string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
