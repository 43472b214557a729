package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// openTerminal returns a terminal, and the other end of it, which is both its keyboard and its screen.
func openTerminal(t *testing.T) (terminal, keyboard *os.File) {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { keyboard.Close() })
	check(unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(keyboard.Fd()), unix.TIOCGPTN)
	check(err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	t.Cleanup(func() { terminal.Close() })
	return terminal, keyboard
}

// terminalWith returns a terminal on which a line has been typed.
func terminalWith(t *testing.T, line string) *os.File {
	t.Helper()
	terminal, keyboard := openTerminal(t)
	if _, err := fmt.Fprintln(keyboard, line); err != nil {
		t.Fatal(err)
	}
	return terminal
}

func TestAdvanceAsksOnATerminalBeforeItSkipsMostOfASequence(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "badge", "--max", "1000")
	for _, step := range []struct {
		args, typed, said, next string
		fails                   bool
	}{
		{args: "900 --dry-run", said: "skip 900 of the 1,000 values", next: "1"},
		{args: "1001 --dry-run", said: "above the max", next: "1", fails: true},
		{args: "900", said: "[y/N]", next: "1", fails: true},
		{args: "500", next: "501"},
		{args: "900", typed: "y", said: "400 of the 500", next: "901"},
		{args: "990 --yes", next: "991"},
	} {
		command := exec.CommandContext(t.Context(), harness.PlainBinary(t), strings.Fields("sequence advance badge "+step.args)...)
		command.Env, command.Stdin = []string{"IDGEN_SOCKET=" + d.Socket}, terminalWith(t, step.typed)
		output, err := command.CombinedOutput()
		next := parseJSON[protocol.Sequence](t, d.Run("sequence", "show", "badge", "--json")).Next
		if (err != nil) != step.fails || !strings.Contains(string(output), step.said) || next != step.next {
			t.Fatalf("%+v: the sequence is at %s after %q, %v", step, next, output, err)
		}
	}
	wantText(t, d.Run("sequence", "advance", "badge", "999"), "badge 1000") // A script is not asked.
}
