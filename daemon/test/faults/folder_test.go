package faults

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// folderLosses are shell commands that take the folder "state" from the daemon that runs on it.
var folderLosses = map[string]string{
	"lock file removed":  "rm state/lock",
	"folder moved":       "mv state old",
	"folder made anew":   "mv state old && rm -r old && mkdir -m 700 state",
	"folder from a copy": "mv state old && cp -a old state",
}

// takeFolder freezes a daemon while it runs the command, so that the command sees no file come or go.
func takeFolder(t *testing.T, d *harness.Daemon, command string) {
	t.Helper()
	d.Signal(syscall.SIGSTOP)
	check(t, harness.RunIn(d.Dir, "sh", "-c", command))
	d.Signal(syscall.SIGCONT)
}

// serveOrExit starts a daemon, and waits until it answers or has given up.
func serveOrExit(t *testing.T, d *harness.Daemon) {
	t.Helper()
	d.Start()
	harness.Eventually(t, "the daemon to serve or exit", func() error {
		if !d.Running() {
			return nil
		}
		return d.Try("uuid").Err()
	})
}

// waitExitedOrServed returns true once a daemon has exited, or false once it has served some more blocks instead.
func waitExitedOrServed(t *testing.T, d *harness.Daemon) (exited bool) {
	t.Helper()
	served := 0
	harness.Eventually(t, "the daemon to exit or serve on", func() error {
		if d.Try("sequence", "next", "strict").Err() == nil {
			served++
		}
		if d.Running() && served < 3 {
			return errors.New("it does neither")
		}
		return nil
	})
	return !d.Running()
}

func TestOnlyOneDaemonServesALostEmbeddedStore(t *testing.T) {
	t.Parallel()
	each(t, folderLosses, func(t *testing.T, command string) {
		first, second := newEmbedded(t, "--spread=false"), newEmbedded(t, "--spread=false")
		second.StateDir = first.StateDir
		v := newValues(t)
		createCounters(first.Start().WaitReady())
		v.drawAll(first.Daemon)

		takeFolder(t, first.Daemon, command)
		serveOrExit(t, second.Daemon)
		if !waitExitedOrServed(t, first.Daemon) {
			t.Fatalf("the first daemon serves on; the second is running: %v", second.Running())
		}
		result := harness.Result{Code: first.Wait(), Stderr: first.Log()}
		check(t, failure(result, "lost its state folder", first.StateDir, "start again with it", "idgen recover"))

		if !second.Running() { // It came while the first still held the folder.
			check(t, lacks(second.Log(), "locked by another idgen"))
			second.Start()
		}
		if command == folderLosses["folder from a copy"] {
			recoverCopy(t, second.Daemon)
		}
		check(t, v.tryIDs(second.WaitReady().Dial()))
		if second.read()["sequences/orders"] != nil {
			v.drawAll(second.Daemon)
		}
	})
}

func TestAFleetMemberServesOnWithoutItsFolder(t *testing.T) {
	t.Parallel()
	each(t, folderLosses, func(t *testing.T, command string) {
		s := newInConsul(t)
		v := newValues(t)
		createCounters(s.Start().WaitReady())
		v.drawAll(s.Daemon)

		takeFolder(t, s.Daemon, command)
		v.drawAll(s.Daemon) // Any write that had begun before the loss has ended after this.
		check(t, os.MkdirAll(s.StateDir, 0o700))
		before := s.contents(t)
		v.drawAll(s.Daemon)
		check(t, lacks(fmt.Sprint(s.Status().Warnings), "lost its state folder", s.StateDir))
		s.WaitLogged("restart this daemon with a folder of its own")
		s.Stop()
		if after := s.contents(t); !maps.Equal(before, after) {
			t.Errorf("the folder that is no longer the daemon's went from %v to %v", before, after)
		}
	})
}

func TestAReadersLockOnTheFolderDoesNotBarAStart(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	check(t, os.Mkdir(s.StateDir, 0o700), os.Chmod(s.StateDir, 0o755))
	folder, err := os.Open(s.StateDir)
	check(t, err)
	defer folder.Close()
	check(t, syscall.Flock(int(folder.Fd()), syscall.LOCK_EX))
	s.use(t)
}
