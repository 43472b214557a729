package conformance

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// forever bounds every wait. Only a failing test lasts that long.
const forever = 30 * time.Second

// driver is a running driver program.
type driver struct {
	t       *testing.T // the test that is using it now
	lang    language
	process *exec.Cmd
	input   io.WriteCloser
	output  *os.File
	lines   *bufio.Reader
	command string // the latest
	busy    bool   // a background command may still be running
}

// startDriver starts one whose unconfigured client finds socket.
func startDriver(t *testing.T, lang language, socket string, environment ...string) *driver {
	t.Helper()
	process := exec.Command(lang.build(t), lang.args...)
	process.Env = harness.Environ(append(environment, protocol.SocketVariable+"="+socket)...)
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that kill reaches forked children
	process.Stderr = os.Stderr
	input, err := process.StdinPipe()
	check(t, err)
	output, childOutput, err := os.Pipe()
	check(t, err)
	defer childOutput.Close()
	process.Stdout = childOutput
	check(t, process.Start())
	d := &driver{t: t, lang: lang, process: process, input: input, output: output, lines: bufio.NewReader(output)}
	t.Cleanup(d.kill)
	return d
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d *driver) kill() {
	if d.process.ProcessState == nil {
		_ = syscall.Kill(-d.process.Process.Pid, syscall.SIGKILL)
		_ = d.process.Wait()
	}
	d.output.Close()
}

// finish ends the input. The driver must then exit by itself, with nothing found by its sanitizers.
func (d *driver) finish() {
	d.t.Helper()
	d.input.Close()
	check(d.t, d.output.SetReadDeadline(time.Now().Add(forever)))
	if rest, err := io.ReadAll(d.lines); err != nil || len(rest) > 0 {
		d.t.Fatalf("the driver did not just exit at the end of its input: %.200q, %v", rest, err)
	}
	check(d.t, d.process.Wait())
}

// send starts a command without waiting for its answer.
func (d *driver) send(format string, args ...any) {
	d.t.Helper()
	d.command = fmt.Sprintf(format, args...)
	_, err := io.WriteString(d.input, d.command+"\n")
	check(d.t, err)
}

func (d *driver) answer() answer {
	d.t.Helper()
	check(d.t, d.output.SetReadDeadline(time.Now().Add(forever)))
	line, err := d.lines.ReadString('\n')
	if err != nil {
		d.t.Fatalf("%.80s: no answer: %v", d.command, err)
	}
	a := answer{t: d.t, command: d.command}
	a.kind, a.text, _ = strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	if a.kind == "error" {
		a.kind, a.text, _ = strings.Cut(a.text, " ")
	}
	return a
}

func (d *driver) do(format string, args ...any) answer {
	d.t.Helper()
	d.send(format, args...)
	return d.answer()
}

func (d *driver) background(command string) {
	d.t.Helper()
	d.busy = true
	d.do("background %s", command).is()
}

// answer is a driver's line. Its methods end the test if it is not as they expect.
type answer struct {
	t       *testing.T
	command string
	kind    string // ok, or the error's
	text    string
}

func (a answer) fail(format string, args ...any) {
	a.t.Helper()
	a.t.Fatalf("%.80s: got %s %.400q, want %.400s", a.command, a.kind, a.text, fmt.Sprintf(format, args...))
}

func (a answer) values() []string {
	a.t.Helper()
	if a.kind != "ok" {
		a.fail("ok")
	}
	return strings.Fields(a.text)
}

func (a answer) is(want ...any) {
	a.t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(want...)); strings.Join(a.values(), " ") != text {
		a.fail("ok %q", text)
	}
}

// fails expects an error of a kind, whose text holds part.
func (a answer) fails(kind, part string) {
	a.t.Helper()
	if a.kind != kind || !strings.Contains(a.text, part) {
		a.fail("%s with %q", kind, part)
	}
}

func (a answer) refusesArgument() {
	a.t.Helper()
	if a.kind != "ARGUMENT" && a.kind != "BAD_REQUEST" {
		a.fail("ARGUMENT or BAD_REQUEST")
	}
}

// holds expects these values among others, in any order.
func (a answer) holds(separator string, want ...string) {
	a.t.Helper()
	a.values()
	for _, value := range want {
		if !slices.Contains(strings.Split(a.text, separator), value) && !strings.HasSuffix(value, "=") {
			a.fail("%q in it", value)
		}
	}
}

// rising expects n numbers, which rise strictly for each worker of a parallel command.
func (a answer) rising(n int) []uint64 {
	a.t.Helper()
	var numbers []uint64
	first := true
	for _, value := range a.values() {
		if value == "/" {
			first = true
			continue
		}
		number, err := strconv.ParseUint(value, 10, 64)
		check(a.t, err)
		if !first && number <= numbers[len(numbers)-1] {
			a.fail("rising numbers, but %d follows %d", number, numbers[len(numbers)-1])
		}
		numbers, first = append(numbers, number), false
	}
	if len(numbers) != n {
		a.fail("%d numbers, not %d", n, len(numbers))
	}
	return numbers
}

// ledger remembers values, to find any that comes twice.
type ledger struct{ harness.Ledger }

// add expects n values that are all new.
func (l *ledger) add(a answer, n int) {
	a.t.Helper()
	values := slices.DeleteFunc(a.values(), func(value string) bool { return value == "/" })
	if len(values) != n {
		a.fail("%d values, not %d", n, len(values))
	}
	for _, value := range values {
		value, _, _ = strings.Cut(value, "@")
		l.AddKeys("the client", value)
	}
	if err := l.Check(); err != nil {
		a.fail("no duplicate, but %v", err)
	}
}
