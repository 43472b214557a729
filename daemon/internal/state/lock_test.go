package state

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/state/durable"
	"example.com/idgen/daemon/internal/state/memory"
)

// A loss is a shell command that takes the folder link/state from its daemon, where link leads to the folder real.
type loss struct{ command, cause string }

var losses = map[string]loss{
	"lock file removed":   {"rm link/state/lock", "lock was removed or moved"},
	"lock file moved":     {"mv link/state/lock link/state/old", "lock was removed or moved"},
	"lock file replaced":  {"touch new && mv new link/state/lock", "lock was replaced"},
	"folder removed":      {"rm -r link/state", "state was removed or moved"},
	"folder moved":        {"mv link/state old", "state was removed or moved"},
	"folder made anew":    {"mv link/state old && mkdir link/state", "state was replaced"},
	"folder from a copy":  {"mv link/state old && cp -a old link/state", "state was replaced"},
	"lock file carried":   {"mv link/state old && mkdir link/state && ln old/lock link/state/lock", "state was replaced"},
	"parent moved":        {"mv real old", "state was removed or moved"},
	"parent now a file":   {"mv real old && touch real", "state was removed or moved"},
	"link led to another": {"cp -a real other && ln -sfn other link", "state was replaced"},
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, path string) *Folder {
	t.Helper()
	folder, err := Open(path)
	must(t, err)
	t.Cleanup(folder.Close)
	return folder
}

// openBehindLink opens link/state in a scratch folder, and returns a function that runs shell commands in the latter.
func openBehindLink(t *testing.T) (folder *Folder, shell func(string)) {
	t.Helper()
	dir := t.TempDir()
	shell = func(line string) {
		t.Helper()
		command := exec.Command("sh", "-c", line)
		command.Dir = dir
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %v: %s", line, err, output)
		}
	}
	shell("mkdir real && ln -s real link")
	return open(t, filepath.Join(dir, "link", "state")), shell
}

func files(t *testing.T, folder string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*"))
	must(t, err)
	contents := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		contents[path] = string(data)
	}
	return contents
}

func eachLoss(t *testing.T, test func(*testing.T, loss)) {
	for name, l := range losses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, l)
		})
	}
}

func wantLost(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if !errors.Is(err, ErrLost) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%s gave %v, want a loss with %q", what, err, cause)
	}
}

func TestNothingIsWrittenAfterALoss(t *testing.T) {
	eachLoss(t, func(t *testing.T, l loss) {
		folder, shell := openBehindLink(t)
		_, err := folder.Begin("")
		must(t, err)
		shell(l.command)
		before := files(t, folder.Path())

		wantLost(t, "Write", folder.Write(func(root *os.Root) error { return durable.Save(root, "file", 1) }), l.cause)
		wantLost(t, "Remember", folder.Remember("prefix", memory.Update{}), l.cause)
		wantLost(t, "End", folder.End(), l.cause)
		if after := files(t, folder.Path()); !maps.Equal(before, after) {
			t.Errorf("the files went from %v to %v", before, after)
		}
	})
}

func TestALossDuringAWriteFailsIt(t *testing.T) {
	eachLoss(t, func(t *testing.T, l loss) {
		folder, shell := openBehindLink(t)
		err := folder.Write(func(root *os.Root) error {
			shell(l.command)
			return durable.Save(root, "file", 1)
		})
		wantLost(t, "the write", err, l.cause)
		_, err = os.Stat(filepath.Join(folder.Path(), "file"))
		if err == nil && l.cause == "state was replaced" {
			t.Error("the write landed in the other folder")
		}
	})
}

func TestALossIsForGood(t *testing.T) {
	folder, shell := openBehindLink(t)
	shell("mv link/state old")
	wantLost(t, "End", folder.End(), "moved")
	shell("mv old link/state")
	wantLost(t, "End with the folder back", folder.End(), "moved")
}

func TestALossIsAnnounced(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux announces a loss")
	}
	eachLoss(t, func(t *testing.T, l loss) {
		folder, shell := openBehindLink(t)
		changes, stop := notifyOfChanges(folder.lock.filePath())
		defer stop()
		shell(l.command)
		select {
		case <-changes:
		case <-time.After(time.Minute):
			t.Error("nothing was announced")
		}
	})
}

func TestTheWatchLooksAgainAtEachPoll(t *testing.T) {
	folder, shell := openBehindLink(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	poll, result := make(chan time.Time), make(chan error, 1)
	go func() { result <- folder.lock.watch(ctx, nil, poll) }()
	poll <- time.Now()
	shell("mv link/state old")
	for {
		select {
		case poll <- time.Now():
		case err := <-result:
			wantLost(t, "the watch", err, "moved")
			return
		}
	}
}

func TestHarmlessChangesAreNoLoss(t *testing.T) {
	folder, shell := openBehindLink(t)
	shell("cp -a real backup && touch link/state/lock link/state/note && chmod 750 link/state && ln -sfn real link")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, folder.End(), folder.Watch(ctx))
}

func TestWhichLocksBarAStart(t *testing.T) {
	for name, c := range map[string]struct {
		mode   os.FileMode
		locked string
		barred bool
	}{
		"a private folder":               {0o700, ".", true},
		"a folder that others may enter": {0o711, ".", true},
		"a folder that a group may read": {0o750, ".", false},
		"a folder that all may read":     {0o755, ".", false},
		"the file in a private folder":   {0o700, lockFile, true},
		"the file in a public folder":    {0o755, lockFile, true},
	} {
		t.Run(name, func(t *testing.T) {
			path := t.TempDir()
			open(t, path).Close()
			other, err := os.Open(filepath.Join(path, c.locked))
			must(t, err)
			must(t, tryLock(other), os.Chmod(path, c.mode))

			folder, err := Open(path)
			if err == nil {
				folder.Close()
			}
			if barred := err != nil && strings.Contains(err.Error(), "locked by another idgen"); barred != c.barred || !barred && err != nil {
				t.Errorf("Open gave %v; want it barred: %v", err, c.barred)
			}
			must(t, other.Close())
			open(t, path) // A start that was refused has left no lock behind.
		})
	}
}

func TestAFolderStaysLockedWithoutItsLockFile(t *testing.T) {
	first, shell := openBehindLink(t)
	shell("rm link/state/lock")
	if _, err := Open(first.Path()); err == nil || !strings.Contains(err.Error(), "locked by another idgen") {
		t.Errorf("a second Open gave %v", err)
	}
}

func TestCloseUnlocksOnlyAfterTheWriteUnderWay(t *testing.T) {
	folder := open(t, t.TempDir())
	must(t, folder.Write(func(*os.Root) error {
		folder.Close()
		if _, err := Open(folder.Path()); err == nil {
			t.Error("the folder was unlocked while a write could still land")
		}
		return nil
	}))
	if err := folder.End(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("a write after Close gave %v", err)
	}
	open(t, folder.Path())
}
