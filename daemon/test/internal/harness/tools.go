package harness

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

const consulVersion = "1.7.3"

var (
	moduleRoot = sync.OnceValues(func() (string, error) {
		out, err := exec.Command("go", "env", "GOMOD").Output()
		return filepath.Dir(strings.TrimSpace(string(out))), err
	})
	plainBuild = sync.OnceValues(func() (string, error) { return build("idgen") })
	raceBuild  = sync.OnceValues(func() (string, error) { return build("idgen-race", "-race") })
	programs   sync.Map // how to find each, by name

	errNoInstaller = errors.New("no conda installer")
)

// Root returns the top folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	must(t, err)
	return root
}

// Binary returns the path of idgen, built once per test process, with the race
// detector if the test has it. IDGEN_TEST_BINARY names another to test instead.
func Binary(t testing.TB) string {
	t.Helper()
	if Race {
		return binaryFrom(t, raceBuild)
	}
	return PlainBinary(t)
}

// PlainBinary is Binary without the race detector, for measuring speed or memory.
func PlainBinary(t testing.TB) string {
	t.Helper()
	return binaryFrom(t, plainBuild)
}

func binaryFrom(t testing.TB, built func() (string, error)) string {
	t.Helper()
	if path := os.Getenv("IDGEN_TEST_BINARY"); path != "" {
		return path
	}
	path, err := built()
	must(t, err)
	return path
}

// build keeps one binary per checkout in the cache, so that go build links only after a change.
func build(name string, flags ...string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	// The tests run the binary without importing its packages, so go test would keep their cached results after a
	// source change. Listing the source folders makes go test track them.
	for _, sources := range []string{"cmd", "daemon", "protocol", "clients/go"} {
		_ = filepath.WalkDir(filepath.Join(root, sources), func(string, fs.DirEntry, error) error { return nil })
	}
	checkout := sha256.Sum256([]byte(root))
	path, unlock, err := lockInCache(fmt.Sprintf("test-builds/%x/%s", checkout[:6], name))
	if err != nil {
		return "", err
	}
	defer unlock()
	cmd := exec.Command("go", append(append([]string{"build", "-buildvcs=false", "-o", path}, flags...), "./cmd/idgen")...)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return path, nil
}

// ConsulBinary returns Consul from PATH or the cache, where it installs it if need be.
func ConsulBinary(t testing.TB) string {
	t.Helper()
	return Program(t, "consul", consulVersion)
}

// Program returns a program from PATH, or else that version of the conda-forge package of the same name, from the cache.
func Program(t testing.TB, name, version string) string {
	t.Helper()
	return programOf(t, name, name, version)
}

// programOf is Program for one whose package has another name.
func programOf(t testing.TB, name, pkg, version string) string {
	t.Helper()
	find, _ := programs.LoadOrStore(name, sync.OnceValues(func() (string, error) { return install(name, pkg, version) }))
	path, err := find.(func() (string, error))()
	if err != nil {
		Skip(t, fmt.Sprintf("%s (%v)", name, err),
			"put it on PATH, or micromamba, mamba or conda, with which the tests install conda-forge's "+pkg+" "+version)
	}
	return path
}

func install(name, pkg, version string) (string, error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	prefix, unlock, err := lockInCache(pkg + "-" + version)
	if err != nil {
		return "", err
	}
	defer unlock()
	path := filepath.Join(prefix, "bin", name)
	if exec.Command(path, "--version").Run() == nil {
		return path, nil
	}
	for _, installer := range []string{"micromamba", "mamba", "conda"} {
		if _, err := exec.LookPath(installer); err != nil {
			continue
		}
		// An interrupted installation leaves a folder that the installers refuse.
		if err := os.RemoveAll(prefix); err != nil {
			return "", err
		}
		cmd := exec.Command(installer, "create", "-y", "-q", "-p", prefix,
			"--override-channels", "-c", "conda-forge", pkg+"="+version)
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		return path, nil
	}
	return "", errNoInstaller
}

// lockInCache returns a path in the cache that no other test process writes until unlock.
func lockInCache(name string) (path string, unlock func(), err error) {
	cache := os.Getenv("XDG_CACHE_HOME")
	if cache == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", nil, err
		}
		cache = filepath.Join(home, ".cache")
	}
	path = filepath.Join(cache, "idgen", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", nil, err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", nil, errors.Join(err, lock.Close())
	}
	return path, func() { _ = lock.Close() }, nil
}
