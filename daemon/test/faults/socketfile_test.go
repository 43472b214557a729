package faults

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// waitHealth waits until /healthz gives a status, and the phrases.
func waitHealth(t *testing.T, tcp *harness.HTTP, status int, phrases ...string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("health to be ", status), func() error {
		reply := tcp.Get("/healthz")
		if reply.Status != status {
			return fmt.Errorf("it is %d %s", reply.Status, reply.Body)
		}
		return lacks(reply.Body, phrases...)
	})
}

func TestDeletedSocketComesBack(t *testing.T) {
	t.Parallel()
	deletions := map[string]func(socket string) error{
		"the socket": os.Remove,
		"its folder": func(socket string) error { return os.Rename(filepath.Dir(socket), filepath.Dir(socket)+".old") },
	}
	each(t, deletions, func(t *testing.T, remove func(string) error) {
		d := harness.NewDaemon(t, "--socket-mode", "0640")
		d.Socket = filepath.Join(d.Dir, "run", "idgen.sock")
		connected := d.Start().WaitReady().Dial()
		for range 2 {
			check(t, os.RemoveAll(filepath.Dir(d.Socket)+".old"), remove(d.Socket))
			deleted := time.Now()
			d.WaitReady()
			if took := time.Since(deleted); took > 10*time.Second {
				t.Errorf("the socket was back after %v", took)
			}
		}
		d.WaitLogged("has been created again")
		info, statErr := os.Stat(d.Socket)
		_, lockErr := os.Stat(d.Socket + ".lock")
		_, drawErr := connected.IDs(1)
		check(t, statErr, lockErr, drawErr)
		if info.Mode().Perm() != 0o640 {
			t.Errorf("the new socket has the mode %v", info.Mode())
		}
		d.Stop()
		if left, _ := os.ReadDir(filepath.Dir(d.Socket)); len(left) > 0 {
			t.Errorf("the stop left %v behind", left)
		}
	})
}

func TestHealthFailsWhileTheSocketCannotComeBack(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	const token = "a-token-that-is-long-enough-for-the-daemon"
	tokenFile := filepath.Join(harness.Dir(t), "token")
	check(t, os.WriteFile(tokenFile, []byte(token), 0o600))
	d, tcp := harness.StartDaemon(t, "--http", addr, "--http-token-file", tokenFile), harness.NewHTTP(t, "tcp", addr)
	tcp.Header.Set("Authorization", "Bearer "+token)
	obstacle := filepath.Join(d.Dir, "obstacle")
	check(t, os.WriteFile(obstacle, []byte("precious"), 0o600), os.Rename(obstacle, d.Socket))
	waitHealth(t, tcp, http.StatusServiceUnavailable, d.Socket, "not a socket")
	check(t, lacks(tcp.Get("/v1/status").Body, "not a socket"), lacks(string(readFile(t, d.Socket)), "precious"))
	d.WaitLogged("not a socket")

	check(t, os.Remove(d.Socket))
	waitHealth(t, tcp, http.StatusOK)
	d.WaitReady()
}

func TestStopLeavesTheSuccessorsSocket(t *testing.T) {
	t.Parallel()
	old, successor := harness.StartDaemon(t), harness.NewDaemon(t, "--machines", "7")
	successor.Socket = old.Socket
	old.Signal(syscall.SIGSTOP) // so that it cannot put its files back first
	harness.Eventually(t, "the daemon to pause", func() error {
		return lacks(string(readFile(t, fmt.Sprint("/proc/", old.PID(), "/status"))), "(stopped)")
	})
	check(t, os.Remove(old.Socket), os.Remove(old.Socket+".lock"))
	successor.Start().WaitReady()
	files := map[string]os.FileInfo{}
	for _, path := range []string{old.Socket, old.Socket + ".lock"} {
		info, err := os.Stat(path)
		check(t, err)
		files[path] = info
	}

	// The successor is paused in turn, so that it cannot hide a loss.
	successor.Signal(syscall.SIGSTOP)
	old.Signal(syscall.SIGCONT)
	old.Stop()
	for path, before := range files {
		if after, err := os.Stat(path); err != nil || !os.SameFile(before, after) {
			t.Errorf("the old daemon's stop took %s away: %v", path, err)
		}
	}
	successor.Signal(syscall.SIGCONT)
	check(t, lacks(successor.Run("status", "--json"), `"machine":7`))
}

func TestHealthFailsWhenSystemdsSocketIsDeleted(t *testing.T) {
	t.Parallel()
	dir, addr := harness.Dir(t), harness.FreeAddr(t)
	path := filepath.Join(dir, "idgen.sock")
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	check(t, err)
	defer listener.Close()
	file, err := listener.File()
	check(t, err)
	defer file.Close()
	serve := exec.CommandContext(t.Context(), "sh", "-c", `LISTEN_FDS=1 LISTEN_PID=$$ exec "$@"`, "sh",
		harness.Binary(t), "serve", "--state-dir", dir, "--http", addr)
	serve.Env, serve.ExtraFiles = harness.Environ(), []*os.File{file}
	check(t, serve.Start())
	t.Cleanup(func() { _ = serve.Wait() }) // the end of the test's context has killed it

	waitHealth(t, harness.NewHTTP(t, "unix", path), http.StatusOK)
	check(t, os.Remove(path))
	waitHealth(t, harness.NewHTTP(t, "tcp", addr), http.StatusServiceUnavailable, path, "systemctl restart idgen.socket")
}
