package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/cmd/idgen/internal/api"
	"example.com/idgen/cmd/idgen/internal/input"
)

const (
	defaultTimeout = 5 * time.Second
	// storeTimeout is for commands that read or write every record of the store.
	storeTimeout = 2 * time.Minute
)

// number is a flag for a decimal number in a range. pflag's own would read 0100 as octal.
type number struct {
	value       uint64
	least, most uint64
	given       bool
}

func addNumber(command *cobra.Command, name, shorthand string, n number, usage string) *number {
	command.Flags().VarP(&n, name, shorthand, usage)
	return &n
}

func (n *number) Set(text string) error {
	value, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), 10, 64)
	if err != nil || value < n.least || value > n.most {
		return fmt.Errorf("%.80q is not a whole number from %d to %d", text, n.least, n.most)
	}
	n.value, n.given = value, true
	return nil
}

func (n *number) String() string { return strconv.FormatUint(n.value, 10) }

func (*number) Type() string { return "number" }

// optional returns the value if the flag was given, and leaves the default to the daemon otherwise.
func optional[T int | uint64](n *number) *T {
	if !n.given {
		return nil
	}
	return new(T(n.value))
}

// duration is a flag for a duration that may be given in days.
type duration struct {
	value       time.Duration
	zeroAllowed bool
	given       bool
}

func addDuration(command *cobra.Command, name string, d duration, usage string) *duration {
	command.Flags().Var(&d, name, usage)
	return &d
}

func (d *duration) Set(text string) (err error) {
	if d.value, err = input.ParseDuration(text); err != nil {
		return err
	}
	if d.value%time.Millisecond != 0 || d.value == 0 && !d.zeroAllowed {
		return fmt.Errorf("%.80q is not a whole number of milliseconds from 1ms up", text)
	}
	d.given = true
	return nil
}

func (d *duration) String() string {
	if d.value == 0 {
		return ""
	}
	return input.FormatDuration(d.value)
}

func (*duration) Type() string { return "duration" }

// remote is a command's way to the daemon, and to print what that answers.
type remote struct {
	command *cobra.Command
	timeout *duration
	json    bool
}

// addRemote adds --timeout and --json.
func addRemote(command *cobra.Command, timeout time.Duration) *remote {
	r := &remote{command: command, timeout: addTimeout(command, timeout)}
	addJSON(command, &r.json)
	return r
}

func addTimeout(command *cobra.Command, timeout time.Duration) *duration {
	return addDuration(command, "timeout", duration{value: timeout}, "how long to wait for the daemon")
}

func addJSON(command *cobra.Command, json *bool) {
	command.Flags().BoolVar(json, "json", false, "print JSON, one object a line")
}

func (r *remote) api() api.Client {
	return api.Client{Socket: socketOf(r.command), Timeout: r.timeout.value}
}

func (r *remote) client() *idgen.Client {
	return &idgen.Client{Socket: socketOf(r.command), Timeout: r.timeout.value}
}

func completeFlag(command *cobra.Command, name string, choices ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}
