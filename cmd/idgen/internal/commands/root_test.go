package commands

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		if command.Name() == "completion" || command.Name() == "help" {
			return
		}
		if command.Example == "" {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			for part := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("|&<>", r) }) {
				if words := strings.Fields(part); len(words) > 1 && words[0] == "idgen" {
					if err := parseOnly(words[1:]); err != nil {
						t.Errorf("%s: %v", part, err)
					}
				}
			}
		}
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(newRoot())
}

func parseOnly(args []string) error {
	command, rest, err := newRoot().Find(args)
	if err != nil {
		return err
	}
	if err := command.ParseFlags(rest); err != nil {
		return err
	}
	return command.ValidateArgs(command.Flags().Args())
}
