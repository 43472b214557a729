package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
)

// AddYes adds --yes.
func AddYes(command *cobra.Command) *bool {
	return command.Flags().BoolP("yes", "y", false, "do not ask first")
}

// CanAsk reports whether the command's input is a terminal.
func CanAsk(command *cobra.Command) bool {
	file, ok := command.InOrStdin().(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

// Confirm asks a question, and returns an error unless the answer is yes. Without a terminal it asks for --yes.
func Confirm(command *cobra.Command, question string) error {
	if !CanAsk(command) {
		return Usagef("nothing was changed, because there is no terminal to ask on; pass --yes to go ahead")
	}
	fmt.Fprintf(command.ErrOrStderr(), "%s [y/N] ", question)
	answer, _ := bufio.NewReader(command.InOrStdin()).ReadString('\n') // The end of input counts as no.
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	}
	return errors.New("nothing was changed")
}
