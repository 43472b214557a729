package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Daemon is `idgen serve` with a socket and a state folder of its own.
// A change to its fields takes effect at the next Start.
type Daemon struct {
	Dir      string // a scratch folder, which by default holds Socket and StateDir
	Socket   string
	StateDir string
	RunDir   string   // on tmpfs, if the system has one
	Flags    []string // of serve, beside --socket and --state-dir
	Env      []string // added to Environ
	Binary   string   // empty: Binary(t)
	Wrapper  []string // a command that execs the daemon, such as prlimit and its flags; not with Clock
	Clock    *Clock   // nil: the machine's
	User     int      // 0: the test's own
	// Unattended keeps WaitReady from running `idgen init` and `idgen recover --nothing-lost`; see operator.go.
	Unattended bool

	t         testing.TB
	process   *process
	lastEnded time.Time // when the process before this one did
	starting  bool      // whether WaitReady has yet to see this process ready
	ownPast   past
}

// NewDaemon prepares a daemon without starting it. When the test ends, the
// daemon is killed, a race or panic in it fails the test, and a failed test shows its log.
func NewDaemon(t testing.TB, flags ...string) *Daemon {
	t.Helper()
	dir := Dir(t)
	d := &Daemon{Dir: dir, Socket: filepath.Join(dir, "idgen.sock"), StateDir: filepath.Join(dir, "state"), Flags: flags, t: t}
	d.RunDir = filepath.Join(MemoryDir(t), "run")
	t.Cleanup(func() {
		d.Kill()
		failOnCrash(t, "the daemon at "+d.Socket, d.Log())
		if t.Failed() {
			t.Logf("end of the log of the daemon at %s, with %q:\n%s", d.Socket, d.Flags, lastLines(d.Log(), 40))
		}
	})
	return d
}

// StartDaemon starts a daemon, and waits until it is ready. With no flags, it uses the embedded store.
func StartDaemon(t testing.TB, flags ...string) *Daemon {
	t.Helper()
	return NewDaemon(t, flags...).Start().WaitReady()
}

// Start starts the daemon, or starts it again on the same folders, and does not wait for it.
// A --lease-ttl among the flags is also the reservation, unless the flags or Env give one, so that tests can wait leases out.
func (d *Daemon) Start() *Daemon {
	d.t.Helper()
	if d.Running() {
		d.t.Fatalf("the daemon at %s is running already", d.Socket)
	}
	if d.User != 0 {
		NeedRoot(d.t)
		must(d.t, os.Chown(d.Dir, d.User, d.User))
		must(d.t, os.Chown(filepath.Dir(d.RunDir), d.User, d.User))
	}
	line := append([]string{}, d.Wrapper...)
	line = append(line, d.binaryFor(d.User), "serve", "--socket", d.Socket, "--state-dir", d.StateDir)
	line = append(line, d.Flags...)
	env := []string{"RUNTIME_DIRECTORY=" + d.RunDir}
	if ttl := d.flag("lease-ttl"); ttl != "" {
		env = append(env, "IDGEN_RESERVATION="+ttl)
	}
	if d.starting = true; d.process != nil {
		d.lastEnded = d.process.ended
	}
	var err error
	d.process, err = spawnLogged(command(d.User, append(env, d.Env...), line[0], line[1:]...), d.Clock,
		filepath.Join(d.Dir, "stdout"), filepath.Join(d.Dir, "stderr"))
	must(d.t, err)
	return d
}

// binaryFor returns the binary, at a path that user may reach.
func (d *Daemon) binaryFor(user int) string {
	d.t.Helper()
	path := d.Binary
	if path == "" {
		path = Binary(d.t)
	}
	if user == 0 {
		return path
	}
	public := filepath.Join(d.Dir, "idgen")
	if _, err := os.Stat(public); err != nil {
		// Had this process written the copy, a concurrent fork could hold it open and make exec fail.
		must(d.t, exec.Command("install", "-m", "755", path, public).Run())
	}
	return public
}

// WaitListening waits until the daemon answers, ready or not.
func (d *Daemon) WaitListening() *Daemon {
	d.t.Helper()
	Eventually(d.t, "the daemon at "+d.Socket+" to answer", func() error {
		_, err := d.probe()
		return err
	})
	return d
}

// WaitRead waits until the daemon has read its store, and has migrated the fleet there if it had to.
func (d *Daemon) WaitRead() *Daemon {
	d.t.Helper()
	d.WaitListening()
	Eventually(d.t, "the daemon at "+d.Socket+" to read its store", func() error {
		if status := d.Status(); status.Trust == "unread" || status.Trust == "old-format" {
			return errors.New(status.Reason)
		}
		return nil
	})
	return d
}

// WaitReady waits until the daemon can issue time-ordered IDs. Meanwhile it acts as the operator; see operator.go.
func (d *Daemon) WaitReady() *Daemon {
	d.t.Helper()
	Eventually(d.t, "the daemon at "+d.Socket+" to be ready", func() error {
		info, err := d.probe()
		if err != nil {
			return err
		}
		if info["ready"] != "true" {
			d.attend(info["reason"])
			return errors.New(info["reason"])
		}
		return d.attendResumed()
	})
	d.starting = false
	d.past().founded.Store(true)
	return d
}

// WaitHolding waits until the daemon holds exactly the shards, written as in its status.
func (d *Daemon) WaitHolding(shards string) {
	d.t.Helper()
	Eventually(d.t, "shards "+shards, func() error {
		if held := d.Status().Shards; held != shards {
			return fmt.Errorf("it holds %.100q", held)
		}
		return nil
	})
}

// WaitReserved waits until the daemon could serve for so long without its store. A claim reserves 60 times its age.
func (d *Daemon) WaitReserved(atLeast time.Duration) *Daemon {
	d.t.Helper()
	Eventually(d.t, "a reservation of "+atLeast.String(), func() error {
		if status := d.Status(); status.LeaseLeftMS < atLeast.Milliseconds() {
			return fmt.Errorf("the status is %+v", status)
		}
		return nil
	})
	return d
}

// WaitLogged waits until the daemon's log holds the text.
func (d *Daemon) WaitLogged(text string) {
	d.t.Helper()
	Eventually(d.t, "a log line", func() error {
		if !strings.Contains(d.Log(), text) {
			return fmt.Errorf("none holds %q", text)
		}
		return nil
	})
}

func (d *Daemon) probe() (map[string]string, error) {
	d.t.Helper()
	if !d.Running() {
		d.t.Fatalf("the daemon at %s exited with %d", d.Socket, d.Wait())
	}
	conn, err := Dial(d.Socket)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Info()
}

// Running reports whether the daemon's process is alive.
func (d *Daemon) Running() bool { return d.process.running() }

// PID returns the ID of the latest process.
func (d *Daemon) PID() int { return d.process.pid }

// Signal sends the daemon a signal.
func (d *Daemon) Signal(signal syscall.Signal) {
	d.t.Helper()
	must(d.t, d.process.handle.Signal(signal))
}

// Wait waits for the daemon to exit, and returns its exit code, or 128 plus the signal that ended it.
func (d *Daemon) Wait() int {
	d.t.Helper()
	code, err := d.process.wait()
	must(d.t, err)
	return code
}

// StartAndWait starts a daemon that is to exit by itself, and returns its exit code and the log of this run.
func (d *Daemon) StartAndWait() Result {
	d.t.Helper()
	earlier := len(d.Log())
	code := d.Start().Wait()
	return Result{Code: code, Stderr: d.Log()[earlier:]}
}

// Stop sends SIGTERM, and fails the test unless the daemon exits with 0.
func (d *Daemon) Stop() {
	d.t.Helper()
	d.Signal(syscall.SIGTERM)
	if code := d.Wait(); code != 0 {
		d.t.Fatalf("after SIGTERM, the daemon at %s exited with %d", d.Socket, code)
	}
}

// Kill ends the daemon as kill -9 does, if it runs.
func (d *Daemon) Kill() { d.process.kill() }

// Reboot ends the daemon as the loss of its host does: the next process finds no resume record.
func (d *Daemon) Reboot() {
	d.t.Helper()
	d.Kill()
	must(d.t, os.RemoveAll(d.RunDir))
}

// Log returns the standard error of all the daemon's runs so far.
func (d *Daemon) Log() string { return readLog(filepath.Join(d.Dir, "stderr")) }

// Stdout returns the standard output of all the daemon's runs so far.
func (d *Daemon) Stdout() string { return readLog(filepath.Join(d.Dir, "stdout")) }

// Dial opens a connection that is closed when the test ends.
func (d *Daemon) Dial() *Conn {
	d.t.Helper()
	conn, err := Dial(d.Socket)
	must(d.t, err)
	d.t.Cleanup(func() { _ = conn.Close() })
	return conn
}
