package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// ReleaseCommit is the last release. Whatever was written against it must keep working.
const ReleaseCommit = "6511408b47c4d8fab2160a8c5fb7db41f2cba0f3"

var (
	errNoHistory = errors.New("the checkout's history lacks the commit")

	releasedSource = sync.OnceValues(func() (string, error) { return cacheForRelease("source", extractRelease) })
	releasedBinary = sync.OnceValues(func() (string, error) { return cacheForRelease("idgen", buildRelease) })
)

// ReleasedSource returns the top folder of the last release's source tree, which is
// taken from git history once. Other test processes share it, so change it only through BuildInRelease.
func ReleasedSource(t testing.TB) string {
	t.Helper()
	path, err := releasedSource()
	if errors.Is(err, errNoHistory) {
		Skip(t, fmt.Sprintf("the release %.7s (%v)", ReleaseCommit, err), "use a full git clone, or run git fetch --unshallow")
	}
	must(t, err)
	return path
}

// ReleasedBinary returns the path of the last release's idgen, which is built once. It suits Daemon.Binary.
func ReleasedBinary(t testing.TB) string {
	t.Helper()
	ReleasedSource(t)
	path, err := releasedBinary()
	must(t, err)
	return path
}

// BuildInRelease runs a build command in a folder of ReleasedSource, while no other test process builds there.
func BuildInRelease(t testing.TB, folder, program string, args ...string) {
	t.Helper()
	source := ReleasedSource(t)
	_, unlock, err := lockInCache(filepath.Join("releases", ReleaseCommit, "builds", folder))
	must(t, err)
	defer unlock()
	must(t, RunIn(filepath.Join(source, folder), program, args...))
}

// RunIn runs a tool in a folder. Its error holds what the tool printed.
func RunIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// cacheForRelease returns a path in the cache, and has create make it if it is missing.
// The result is renamed into place, so that an interrupted run leaves nothing that looks finished.
func cacheForRelease(name string, create func(path string) error) (string, error) {
	path, unlock, err := lockInCache(filepath.Join("releases", ReleaseCommit, name))
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	unfinished := path + ".new"
	if err := os.RemoveAll(unfinished); err != nil {
		return "", err
	}
	if err := create(unfinished); err != nil {
		return "", err
	}
	return path, os.Rename(unfinished, path)
}

func extractRelease(path string) error {
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	if err := RunIn(root, "git", "cat-file", "-e", ReleaseCommit); err != nil {
		return fmt.Errorf("%w: %w", errNoHistory, err)
	}
	archive := path + ".tar"
	defer os.Remove(archive)
	if err := RunIn(root, "git", "archive", "--output", archive, ReleaseCommit); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	// With -m the files are dated now, so that make never finds them in the future.
	return RunIn(path, "tar", "-xmf", archive)
}

func buildRelease(path string) error {
	source, err := releasedSource()
	if err != nil {
		return err
	}
	return RunIn(source, "go", "build", "-buildvcs=false", "-o", path, "./cmd/idgen")
}
