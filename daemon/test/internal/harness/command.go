package harness

import (
	"fmt"
	"strings"
)

// Command is one run of the idgen command line, with IDGEN_SOCKET set.
type Command struct {
	Args  []string
	Stdin string
	Env   []string
	User  int // 0: the test's own
}

// Result is the outcome of a Command.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Err is nil if the command succeeded.
func (r Result) Err() error {
	if r.Code != 0 {
		return fmt.Errorf("exited with %d: %s%s", r.Code, r.Stdout, r.Stderr)
	}
	return nil
}

// Exec runs a command against the daemon, whether that runs or not.
func (d *Daemon) Exec(c Command) Result {
	d.t.Helper()
	if c.User != 0 {
		NeedRoot(d.t)
	}
	cmd := command(c.User, append([]string{"IDGEN_SOCKET=" + d.Socket}, c.Env...), d.binaryFor(c.User), c.Args...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(c.Stdin), &stdout, &stderr
	p, err := spawn(cmd, nil)
	must(d.t, err)
	code, err := p.wait()
	if err != nil {
		d.t.Fatalf("idgen %q: %v\n%s", c.Args, err, stderr.String())
	}
	failOnCrash(d.t, cmd.String(), stderr.String())
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: code}
}

// Try runs `idgen args...` against the daemon.
func (d *Daemon) Try(args ...string) Result {
	d.t.Helper()
	return d.Exec(Command{Args: args})
}

// Run runs `idgen args...`, which must succeed, and returns its standard output.
func (d *Daemon) Run(args ...string) string {
	d.t.Helper()
	result := d.Try(args...)
	if err := result.Err(); err != nil {
		d.t.Fatalf("idgen %q %v", args, err)
	}
	return result.Stdout
}

// Import runs `idgen import` on an export, which must succeed.
func (d *Daemon) Import(export string) {
	d.t.Helper()
	if err := d.Exec(Command{Args: []string{"import"}, Stdin: export}).Err(); err != nil {
		d.t.Fatalf("idgen import %v", err)
	}
}
