package cli_test

import (
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestARecoveryShowsItsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	consul := harness.SharedConsul(t)
	proxy := harness.StartProxy(t, consul.Addr)
	d := harness.StartDaemon(t, consul.NewFleet().Via(proxy.Addr).Flags()...)
	for i := range 60 {
		d.HTTP().JSON("PUT", fmt.Sprint("/v1/sequences/s", i), "{}", nil)
	}
	proxy.Delay(120 * time.Millisecond) // so that each step outlasts several updates of the line

	terminal, screen := openTerminal(t)
	command := exec.Command(harness.Binary(t), "recover", "--margin", "5", "--socket", d.Socket)
	command.Env, command.Stderr = harness.Environ("TERM=xterm"), terminal
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	terminal.Close()
	shown, _ := io.ReadAll(screen) // It ends with an error once the command has closed the terminal.
	if err := command.Wait(); err != nil || !regexp.MustCompile(`recovering, \d+ s: [a-z ]+, \d+ of 60.*\r\x1b\[K$`).Match(shown) {
		t.Errorf("the command ended with %v, and showed %q", err, shown)
	}
	if result := d.Try("recover", "--margin", "5", "--dry-run"); result.Code != 0 || result.Stderr != "" {
		t.Errorf("without a terminal, it gave %+v", result)
	}
}
