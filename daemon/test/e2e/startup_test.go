package e2e

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestStartsAndStopsCleanly(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := harness.StartDaemon(t, store...)
		before, number := nextID(t, d.Dial()), *d.Status().Machine
		d.Stop()
		wantMentions(t, d.Stdout(), "next", d.Socket)
		if _, err := os.Lstat(d.Socket); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the socket is left behind: %v", err)
		}
		after := nextID(t, d.Start().WaitReady().Dial())
		if status := d.Status(); after <= before || *status.Machine != number || status.Blocked {
			t.Errorf("machine %d issued %d, and after a restart %d: %+v", number, before, after, status)
		}
	})
}

func TestStaleSocketIsReplaced(t *testing.T) {
	t.Parallel()
	dead := harness.StartDaemon(t)
	dead.Kill()
	if info, err := os.Lstat(dead.Socket); err != nil || info.Mode().Type() != fs.ModeSocket {
		t.Fatalf("no stale socket is left: %v", err)
	}
	d := harness.NewDaemon(t)
	d.Socket = dead.Socket
	nextID(t, d.Start().WaitReady().Dial())
}

func TestLiveDaemonIsLeftAlone(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		live := harness.StartDaemon(t, store...)
		startedAt := live.Status().StartedAt
		l := startLoad(t, live, newLedger(t), ids(10))

		sameSocket := harness.NewDaemon(t, store...)
		sameSocket.Socket = live.Socket
		wantNoStart(t, sameSocket, live.Socket, "another")
		sameFolder := harness.NewDaemon(t, store...)
		sameFolder.StateDir = live.StateDir
		wantNoStart(t, sameFolder, live.StateDir, "another")

		l.waitServed(5)
		wantNoError(t, l.stop())
		if status := live.Status(); !status.Ready || !status.StartedAt.Equal(startedAt) {
			t.Errorf("the socket now leads to %+v", status)
		}
	})
}

func TestPathThatIsNoStaleSocketIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, occupy := range map[string]func(t *testing.T, path string){
		"file":   func(t *testing.T, path string) { writeFile(t, path, "precious") },
		"folder": func(t *testing.T, path string) { must(t, os.Mkdir(path, 0o700)) },
		"link": func(t *testing.T, path string) {
			must(t, os.Symlink(filepath.Join(filepath.Dir(path), "elsewhere"), path))
		},
		"another program's socket": func(t *testing.T, path string) {
			listener, err := net.Listen("unix", path)
			must(t, err)
			t.Cleanup(func() { _ = listener.Close() })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := harness.NewDaemon(t)
			occupy(t, d.Socket)
			before, err := os.Lstat(d.Socket)
			must(t, err)
			wantNoStart(t, d, d.Socket)
			after, err := os.Lstat(d.Socket)
			must(t, err)
			if !os.SameFile(before, after) || before.Mode() != after.Mode() || !before.ModTime().Equal(after.ModTime()) {
				t.Errorf("it was %s, and is %s", fs.FormatFileInfo(before), fs.FormatFileInfo(after))
			}
		})
	}
}

func TestSettingsThatDoNotFitAreRefused(t *testing.T) {
	t.Parallel()
	onEachStore(t, func(t *testing.T, store []string) {
		d := harness.StartDaemon(t, store...)
		d.Stop()
		for _, tc := range []struct{ flag, value, ours, theirs string }{
			{"--layout", "snowflake", "time:41,machine:10,counter:12", "time:41,machine:10,thread:3,counter:10"},
			{"--epoch", "2025-06-01", "2025-06-01", "2026-01-01"},
			{"--tick", "10ms", "10ms", "1ms"},
			{"--machines", "1024", "1024", "1023"},
			{"--workers", "99", "99", " 8"},
		} {
			refused := d
			if store != nil {
				refused = harness.NewDaemon(t) // it knows the fleet from the store alone
			}
			refused.Flags = append([]string{tc.flag, tc.value}, store...)
			if code := wantNoStart(t, refused, tc.ours, tc.theirs); code != 2 {
				t.Errorf("%s %s: exit code %d, want 2", tc.flag, tc.value, code)
			}
		}
		d.Flags = store
		nextID(t, d.Start().WaitReady().Dial())
	})
}

func TestEpochInTheFutureIsRefused(t *testing.T) {
	t.Parallel()
	fleet := newFleet(t)
	if code := wantNoStart(t, harness.NewDaemon(t, fleet.Flags("--epoch", "2199-01-01")...), "2199-01-01", "clock"); code != 2 {
		t.Errorf("exit code %d, want 2", code)
	}
	wantNoRecords(t, fleet)
}
