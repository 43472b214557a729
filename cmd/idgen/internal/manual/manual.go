// Package manual writes a tree of commands as one man page. Cobra's own
// generator would link a Markdown engine and a YAML library into the daemon.
package manual

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

var escaper = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "^", `\(ha`, "~", `\(ti`, "\n.", "\n\\&.")

// Page returns the man page of root and all its visible commands, in roff.
func Page(root *cobra.Command, date time.Time) string {
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 %s %q \"User Commands\"\n.ad l\n.nh\n",
		strings.ToUpper(root.Name()), date.UTC().Format(time.DateOnly), root.Name()+" "+root.Version)
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", root.Name(), escaper.Replace(root.Short))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n.I command\n.RI [ flags ]\n.SH DESCRIPTION\n", root.Name())
	describe(&page, root)
	page.WriteString(".SH COMMANDS\n")
	describeChildren(&page, root)
	return page.String()
}

func describeChildren(page *strings.Builder, parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			fmt.Fprintf(page, ".SS %s\n", escaper.Replace(parent.CommandPath()+" "+command.Use))
			describe(page, command)
			describeChildren(page, command)
		}
	}
}

func describe(page *strings.Builder, command *cobra.Command) {
	text := command.Long
	if text == "" {
		text = command.Short + "."
	}
	page.WriteString(strings.ReplaceAll(escaper.Replace(strings.TrimSpace(text)), "\n\n", "\n.PP\n") + "\n")
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "help" {
			return
		}
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value, usage := pflag.UnquoteUsage(flag)
		if flag.DefValue != "" && flag.DefValue != "0" && flag.DefValue != "false" {
			usage += " (default " + flag.DefValue + ")"
		}
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", escaper.Replace(name), value, escaper.Replace(usage))
	})
	if command.Example != "" {
		fmt.Fprintf(page, ".PP\nExamples:\n.PP\n.nf\n%s\n.fi\n", escaper.Replace(command.Example))
	}
}
