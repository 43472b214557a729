package harness

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Nobody is the ID of a user and a group with no rights.
const Nobody = 65534

// NeedRoot skips a test that acts as several users unless it runs as root.
func NeedRoot(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Skip(t, "root, to act as a second user", "run the tests as root, in a container for instance")
	}
}

// Environ returns this process's environment without what would steer idgen
// or Consul, and then extra.
func Environ(extra ...string) []string {
	steering := []string{"IDGEN_", "CONSUL_", "KUBERNETES_", "STATE_DIRECTORY=", "NOTIFY_SOCKET=", "LISTEN_", "WATCHDOG_", "GORACE="}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(steering, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	// The race detector otherwise sleeps for a second at every exit.
	return append(append(env, "GORACE=atexit_sleep_ms=0"), extra...)
}

// command returns a command for user, where 0 stands for the test's own.
func command(user int, env []string, path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Env = Environ(env...)
	cmd.SysProcAttr = dieWithParent()
	if user != 0 {
		cmd.Dir = "/"
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(user), Gid: uint32(user)}
	}
	return cmd
}

// process is a running child.
type process struct {
	handle *os.Process
	pid    int
	done   chan struct{}
	code   int       // once done: the exit code, or 128 plus the signal
	ended  time.Time // once done
}

// spawn starts cmd, under clock if that is not nil. A traced command may write only to files.
func spawn(cmd *exec.Cmd, clock *Clock) (*process, error) {
	p := &process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Tracing belongs to the thread that forks. That thread must outlive this
		// goroutine, since its end would kill any other child that it has started.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		start, wait := (*exec.Cmd).Start, waitUntraced
		if clock != nil {
			start, wait = startTraced, clock.serve
		}
		err := start(cmd)
		if err == nil {
			p.handle, p.pid = cmd.Process, cmd.Process.Pid
		}
		if started <- err; err != nil {
			return
		}
		status := wait(cmd)
		if p.code = status.ExitStatus(); status.Signaled() {
			p.code = 128 + int(status.Signal())
		}
		p.ended = time.Now()
		close(p.done)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

func waitUntraced(cmd *exec.Cmd) syscall.WaitStatus {
	_ = cmd.Wait() // the status says the same
	return cmd.ProcessState.Sys().(syscall.WaitStatus)
}

// spawnLogged is spawn with the output appended to files.
func spawnLogged(cmd *exec.Cmd, clock *Clock, stdoutPath, stderrPath string) (*process, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	stdout, err := os.OpenFile(stdoutPath, flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.OpenFile(stderrPath, flags, 0o600)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	return spawn(cmd, clock)
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

func (p *process) wait() (code int, err error) {
	const limit = 3 * Patience // A command may have a quarter of a minute's work to do, on a machine that other tests keep busy.
	select {
	case <-p.done:
		return p.code, nil
	case <-time.After(limit):
		p.kill()
		return 0, errors.New("the process did not exit within " + limit.String())
	}
}

func (p *process) kill() {
	if p.running() {
		_ = p.handle.Kill() // it may just have exited
		<-p.done
	}
}

func readLog(path string) string {
	text, _ := os.ReadFile(path) // absent before the first start
	return string(text)
}

func lastLines(text string, count int) string {
	lines := strings.SplitAfter(text, "\n")
	return strings.Join(lines[max(0, len(lines)-count-1):], "")
}

// failOnCrash fails the test if a Go program's standard error shows a race or a panic.
func failOnCrash(t testing.TB, name, stderr string) {
	t.Helper()
	for _, sign := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
		if _, report, found := strings.Cut("\n"+stderr, sign); found {
			t.Errorf("%s: %s%.8000s", name, sign, report)
		}
	}
}
