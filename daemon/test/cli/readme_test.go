package cli_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestTheREADMEsThreeCommandsGiveAFleetOnPostgreSQL(t *testing.T) {
	t.Parallel()
	blocks := codeBlocks(t, "../README.md", "sh")
	found := slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, "--postgres") })
	if found < 0 {
		t.Fatal("the README has no commands for PostgreSQL")
	}
	commands := strings.Split(strings.TrimSpace(blocks[found]), "\n")
	if len(commands) != 3 {
		t.Fatalf("want three commands, got %q", commands)
	}
	home := harness.Dir(t)
	if err := os.Symlink(harness.Binary(t), filepath.Join(home, "idgen")); err != nil {
		t.Fatal(err)
	}
	env := []string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH"), "DATABASE_URL=" + harness.StartPostgres(t).NewDatabase(t)}

	// A shell runs each line in place of the harness's own, which it gets as arguments and ignores.
	start := func(line, socket string) *harness.Daemon {
		d := harness.NewDaemon(t)
		d.Wrapper = []string{"sh", "-c", "exec " + strings.TrimSuffix(line, "&")}
		d.Env, d.Socket, d.Unattended = env, filepath.Join(home, socket), true
		return d.Start()
	}
	a, b := start(commands[0], "idgen-a.sock"), start(commands[1], "idgen-b.sock")
	founding := exec.CommandContext(t.Context(), "sh", "-c", commands[2])
	founding.Env = harness.Environ(env...)
	if output, err := founding.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", commands[2], err, output)
	}

	first, second := a.WaitReady().Status(), b.WaitReady().Status()
	if first.Store != "postgres" || first.Fleet != second.Fleet || *first.Machine == *second.Machine {
		t.Errorf("want two numbers of one fleet on PostgreSQL, got %+v and %+v", first, second)
	}
	rising(t, b.Run("next"), 1)
}
