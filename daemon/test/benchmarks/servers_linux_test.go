package benchmarks

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/test/internal/harness"
)

const redisVersion = "8.8.0"

// server is a process under load.
type server struct {
	socket string
	pid    int
	daemon *harness.Daemon // nil for a baseline
	ids    ledger
	names  []ledger // one for each of its sequences; it has the same number of pools
}

// lazily starts a part when a selected trial first needs it.
func lazily[T any](start func() T) func() T {
	var part *T
	return func() T {
		if part == nil {
			part = new(start())
		}
		return *part
	}
}

func (b *benchmark) newDaemon(flags ...string) *harness.Daemon {
	if b.profile != "" {
		flags = append(flags, "--pprof")
	}
	d := harness.NewDaemon(b.t, flags...)
	d.Binary = cmp.Or(b.binary, harness.PlainBinary(b.t))
	return d
}

func (b *benchmark) startDaemon(flags ...string) *server {
	d := b.newDaemon(flags...).Start().WaitReady()
	return &server{socket: d.Socket, pid: d.PID(), daemon: d}
}

// startMember starts a daemon on Consul, with a number of sequences and as many pools, each named by its number.
func (b *benchmark) startMember(names int, flags ...string) *server {
	s := b.startDaemon(b.consul().NewFleet().Flags(flags...)...)
	s.names = make([]ledger, names)
	for name := range names {
		for _, kind := range []string{"sequences", "keys"} {
			// The first draw waits for the store, and so must come before any trial.
			path := fmt.Sprintf("/v1/%s/%d", kind, name)
			s.daemon.HTTP().JSON("PUT", path, "{}", nil)
			s.daemon.HTTP().JSON("POST", path+"/next", "", nil)
		}
	}
	return s
}

// buildProgram builds the Go program in a folder below this one.
func (b *benchmark) buildProgram(folder string) string {
	path := filepath.Join(harness.Dir(b.t), folder)
	output(b.t, exec.Command("go", "build", "-buildvcs=false", "-o", path, "./"+folder))
	return path
}

// startBaseline runs a command, with the path of a socket as its last argument, until the test ends.
func (b *benchmark) startBaseline(program string, args ...string) *server {
	dir := harness.Dir(b.t)
	s := &server{socket: filepath.Join(dir, "socket")}
	cmd := exec.CommandContext(b.t.Context(), program, append(args, s.socket)...)
	var log bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	b.must(<-started)
	b.t.Cleanup(func() { <-ended })
	s.pid = cmd.Process.Pid
	harness.Eventually(b.t, program+" to listen", func() error {
		select {
		case <-ended:
			b.t.Fatalf("%s exited:\n%s", cmd, &log)
		default:
		}
		conn, err := net.Dial("unix", s.socket)
		if err != nil {
			return err
		}
		return conn.Close()
	})
	return s
}

// startRedis returns nil if there is none to be had. Persistence is off, which makes it as fast as it gets.
func (b *benchmark) startRedis() *server {
	var path string
	if b.t.Run("redis", func(t *testing.T) { path = harness.Program(t, "redis-server", redisVersion) }); path == "" {
		return nil
	}
	_, version, _ := strings.Cut(output(b.t, exec.Command(path, "--version")), " v=")
	version, _, _ = strings.Cut(version, " ")
	b.versions = append(b.versions, "Redis "+version)
	return b.startBaseline(path, "--port", "0", "--save", "", "--appendonly", "no", "--unixsocket")
}

// buildClient returns the path of a client's own benchmark, or nothing if a tool is missing.
func (b *benchmark) buildClient(folder string, tools ...string) (path string) {
	b.t.Run(folder, func(t *testing.T) {
		for _, tool := range append(tools, "make") {
			if _, err := exec.LookPath(tool); err != nil {
				harness.Skip(t, tool, "install it, so that it is on PATH")
			}
		}
		dir := filepath.Join(harness.Root(t), "clients", folder)
		output(t, exec.Command("make", "-C", dir, "bench"))
		path = filepath.Join(dir, "build", "bench")
	})
	return path
}

// output runs a command that must succeed.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// cpuTime returns the CPU time that a process has used. It reads the process's CPU clock, which counts nanoseconds,
// because /proc/PID/stat has a resolution of only 10 ms.
func (b *benchmark) cpuTime(s *server) time.Duration {
	var used unix.Timespec
	b.must(unix.ClockGettime(^int32(s.pid)<<3|2, &used)) // the ID that clock_getcpuclockid(3) gives
	return time.Duration(used.Nano())
}

// procField returns the text after a name and a colon in a file of /proc.
func (b *benchmark) procField(file, name string) string {
	text, err := os.ReadFile("/proc/" + file)
	b.must(err)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// memory returns VmRSS or VmHWM of a process, in bytes.
func (b *benchmark) memory(s *server, name string) float64 {
	var kibibytes float64
	_, err := fmt.Sscan(b.procField(fmt.Sprint(s.pid, "/status"), name), &kibibytes)
	b.must(err)
	return kibibytes * 1024
}
