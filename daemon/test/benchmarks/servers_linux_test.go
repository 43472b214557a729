package benchmarks

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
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
	names  []ledger // of its sequences; it has as many pools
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

func (l *lab) newDaemon(flags ...string) *harness.Daemon {
	if l.profile != "" {
		flags = append(flags, "--pprof")
	}
	d := harness.NewDaemon(l.t, flags...)
	d.Binary = harness.PlainBinary(l.t)
	return d
}

func (l *lab) startDaemon(flags ...string) *server {
	d := l.newDaemon(flags...).Start().WaitReady()
	return &server{socket: d.Socket, pid: d.PID(), daemon: d}
}

// startMember starts a daemon on Consul, with a number of sequences and as many pools, each named by its number.
func (l *lab) startMember(names int, flags ...string) *server {
	s := l.startDaemon(l.consul().NewFleet().Flags(flags...)...)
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

func (l *lab) buildFloor() string {
	path := filepath.Join(harness.Dir(l.t), "floor")
	output(l.t, exec.Command("go", "build", "-buildvcs=false", "-o", path, "./floor"))
	return path
}

// startBaseline runs a command, with the path of a socket as its last argument, until the test ends.
func (l *lab) startBaseline(program string, args ...string) *server {
	dir := harness.Dir(l.t)
	s := &server{socket: filepath.Join(dir, "socket")}
	cmd := exec.CommandContext(l.t.Context(), program, append(args, s.socket)...)
	var log bytes.Buffer
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &log, &log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	started, ended := make(chan error), make(chan struct{})
	go func() {
		defer close(ended)
		runtime.LockOSThread() // Pdeathsig fires when the forking thread ends
		started <- cmd.Start()
		_ = cmd.Wait()
	}()
	l.must(<-started)
	l.t.Cleanup(func() { <-ended })
	s.pid = cmd.Process.Pid
	harness.Eventually(l.t, program+" to listen", func() error {
		select {
		case <-ended:
			l.t.Fatalf("%s exited:\n%s", cmd, &log)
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
func (l *lab) startRedis() *server {
	var path string
	if l.t.Run("redis", func(t *testing.T) { path = harness.Program(t, "redis-server", redisVersion) }); path == "" {
		return nil
	}
	_, version, _ := strings.Cut(output(l.t, exec.Command(path, "--version")), " v=")
	version, _, _ = strings.Cut(version, " ")
	l.versions = append(l.versions, "Redis "+version)
	return l.startBaseline(path, "--port", "0", "--save", "", "--appendonly", "no", "--unixsocket")
}

// buildClient returns the path of a client's own benchmark, or nothing if a tool is missing.
func (l *lab) buildClient(folder string, tools ...string) (path string) {
	l.t.Run(folder, func(t *testing.T) {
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

// cpuTime reads the scheduler's account of a process, which is in nanoseconds
// where /proc/PID/stat has only samples 10 ms apart.
func (l *lab) cpuTime(s *server) time.Duration {
	var used unix.Timespec
	l.must(unix.ClockGettime(^int32(s.pid)<<3|2, &used)) // the ID that clock_getcpuclockid(3) gives
	return time.Duration(used.Nano())
}

// procField returns the text after a name and a colon in a file of /proc.
func (l *lab) procField(file, name string) string {
	text, err := os.ReadFile("/proc/" + file)
	l.must(err)
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// memory returns VmRSS or VmHWM of a process, in bytes.
func (l *lab) memory(s *server, name string) float64 {
	var kibibytes float64
	_, err := fmt.Sscan(l.procField(fmt.Sprint(s.pid, "/status"), name), &kibibytes)
	l.must(err)
	return kibibytes * 1024
}
