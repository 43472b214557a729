package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/test/internal/harness"
)

// startCaller starts a process of the given name that draws from the sequence orders, until the pipe that nobody reads is full.
func startCaller(t *testing.T, d *harness.Daemon, name string) (pid int) {
	t.Helper()
	link := filepath.Join(d.Dir, name) // The kernel names a process after the path by which it was started.
	if err := os.Symlink(harness.Binary(t), link); err != nil {
		t.Fatal(err)
	}
	caller := exec.Command(link, "sequence", "next", "orders", "--count", "10000000", "--socket", d.Socket)
	caller.Env = harness.Environ()
	output, err := caller.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	startUntilCleanup(t, caller)
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	return caller.Process.Pid
}

func TestTopNamesItsCallersInPlainText(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "orders")
	pid := startCaller(t, d, "a\x1b[2J\n\u009b\u202e) \xff")
	const shown = "a?[2J???) \ufffd"

	text := d.Run("top", "--interval", "100ms")
	wantText(t, text, "Status ready: serving IDs", "SEQUENCE OR POOL", "orders")
	if !regexp.MustCompile(fmt.Sprintf(`(?m)^%d .* %s$`, pid, regexp.QuoteMeta(shown))).MatchString(text) || strings.Count(text, "Load") != 1 {
		t.Errorf("want one report that lists %d as %q:\n%s", pid, shown, text)
	}
	reports := d.Run("top", "--interval", "100ms", "--count", "2", "--json")
	if strings.Count(reports, "\n") != 2 || strings.Count(reports, fmt.Sprintf(`"pid":%d,"name":"%s"`, pid, shown)) != 2 {
		t.Errorf("want two lines that name %d:\n%s", pid, reports)
	}
	wantFailure(t, d.Try("top", "--interval", "1ms"), 2, "--interval is 1ms; use 100ms or more")
}

func TestTopShowsOtherUsersOnlyTheirOwnProcesses(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t)
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "orders")
	startCaller(t, d, "payroll")
	result := d.Exec(harness.Command{Args: []string{"top", "--interval", "100ms"}, User: harness.Nobody})
	wantText(t, result.Stdout, "orders root")
	if strings.Contains(result.Stdout, "PROCESS") {
		t.Errorf("root's process is listed:\n%s", result.Stdout)
	}
}

func TestTopMeasuresARate(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.HTTP().JSON("GET", "/v1/ids?count=777", "", nil)
	top := exec.Command(harness.Binary(t), "top", "--json", "--interval", "100ms", "--count", "100000", "--socket", d.Socket)
	var output transcript
	top.Env, top.Stdout = harness.Environ(), &output
	startUntilCleanup(t, top)
	output.await(t, `"issued":777`)
	d.HTTP().JSON("GET", "/v1/ids?count=5000", "", nil)
	output.await(t, `"issued":5777.*\n`)

	// Whatever the intervals were, their rates add up to what was drawn in them.
	drawn := 0.0
	for _, line := range regexp.MustCompile(`.*\n`).FindAllString(output.String(), -1) {
		report := parseJSON[struct {
			Seconds   float64
			PerSecond map[string]float64 `json:"per_second"`
		}](t, line)
		drawn += report.PerSecond["id"] * report.Seconds
	}
	wantOutput(t, strconv.FormatFloat(drawn, 'f', 2, 64), "5000.00")
}

func TestTopIsLiveOnATerminalAndLeavesItAsItWas(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(keyboard *os.File, top *os.Process) error{
		"q":       func(keyboard *os.File, _ *os.Process) error { _, err := keyboard.WriteString("xq"); return err },
		"Ctrl-C":  func(keyboard *os.File, _ *os.Process) error { _, err := keyboard.WriteString("\x03"); return err },
		"SIGTERM": func(_ *os.File, top *os.Process) error { return top.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.StartDaemon(t)
			terminal, keyboard := openTerminal(t)
			before, _ := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS)
			var screen transcript
			go func() { _, _ = io.Copy(&screen, keyboard) }()
			top := exec.Command(harness.Binary(t), "top", "--interval", "100ms", "--socket", d.Socket)
			top.Env, top.Stdin, top.Stdout = harness.Environ("TERM=xterm"), terminal, terminal
			startUntilCleanup(t, top)

			screen.await(t, `Load`)
			d.Stop()
			screen.await(t, `Waiting for the daemon`)
			d.Start().WaitReady().HTTP().JSON("GET", "/v1/tokens?count=4321", "", nil)
			screen.await(t, `4,321 .* cli\.test`)

			if err := leave(keyboard, top.Process); err != nil {
				t.Fatal(err)
			}
			screen.await(t, `\x1b\[\?25h\x1b\[\?1049l$`)
			err := top.Wait()
			if after, _ := unix.IoctlGetTermios(int(terminal.Fd()), unix.TCGETS); err != nil || *after != *before {
				t.Errorf("it ended with %v, and changed the terminal from %+v to %+v", err, before, after)
			}
		})
	}
}

func startUntilCleanup(t *testing.T, command *exec.Cmd) {
	t.Helper()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
}

// transcript collects the output of a command that is still running.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (s *transcript) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *transcript) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func (s *transcript) await(t *testing.T, pattern string) {
	t.Helper()
	harness.Eventually(t, "output that matches "+pattern, func() error {
		if text := s.String(); !regexp.MustCompile(pattern).MatchString(text) {
			return fmt.Errorf("it ends with %q", text[max(len(text)-1500, 0):])
		}
		return nil
	})
}
