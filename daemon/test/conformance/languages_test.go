// Package conformance holds every client to the behaviour in README.md.
package conformance

import (
	"cmp"
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// root is the checkout's top level.
const root = "../../.."

// language is a client under test.
type language struct {
	name    string
	folder  string   // under clients/
	driver  string   // the target that builds its driver, if that is not "driver"
	args    []string // of its driver
	tools   []string // that building and running it needs
	workers int      // how many threads or tasks share one client
	forks   bool
}

var languages = []language{
	{name: "go", folder: "go", tools: []string{"go"}, workers: 1000},
	{name: "python", folder: "python", tools: []string{"make", "python3"}, workers: 8, forks: true},
	{name: "python-async", folder: "python", args: []string{"async"}, tools: []string{"make", "python3"}, workers: 1000},
	{name: "node", folder: "node", tools: []string{"make", "node", "npm"}, workers: 1000},
	{name: "java", folder: "java", tools: []string{"make", "java", "javac", "mvn"}, workers: 8},
	{name: "rust", folder: "rust", tools: []string{"make", "cargo"}, workers: 8, forks: true},
	{name: "rust-tokio", folder: "rust", driver: "async-driver", tools: []string{"make", "cargo"}, workers: 1000},
	{name: "c", folder: "c", tools: []string{"make", "cc"}, workers: 8, forks: true},
}

// eachLanguage runs test once per client, under the client's name.
func eachLanguage(t *testing.T, test func(*testing.T, language)) {
	for _, lang := range languages {
		t.Run(lang.name, func(t *testing.T) {
			t.Parallel()
			lang.run(t, test)
		})
	}
}

// allLanguagesAtOnce is eachLanguage for tests that mostly sleep, and so need no core each.
func allLanguagesAtOnce(t *testing.T, test func(*testing.T, language)) {
	var running sync.WaitGroup
	for _, lang := range languages {
		running.Go(func() { t.Run(lang.name, func(t *testing.T) { lang.run(t, test) }) })
	}
	running.Wait()
}

func (l language) run(t *testing.T, test func(*testing.T, language)) {
	need(t, l.tools...)
	check(t, l.dependOnSources())
	test(t, l)
}

func need(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			harness.Skip(t, tool, "install it with your package manager, so that it is on PATH")
		}
	}
}

// dependOnSources has `go test` run again, and not show a cached result, when
// a client has changed. It only knows of files that the test itself has listed.
func (l language) dependOnSources() error {
	return filepath.WalkDir(filepath.Join(root, "clients", l.folder), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{"build", "node_modules", "target"}, entry.Name()) {
			return fs.SkipDir
		}
		return err
	})
}

var builds sync.Map // by folder and target, a function that builds its driver once

// build returns the path of the language's driver.
func (l language) build(t *testing.T) string {
	t.Helper()
	target := cmp.Or(l.driver, "driver")
	once, _ := builds.LoadOrStore(l.folder+" "+target, sync.OnceValues(func() (string, error) {
		path := filepath.Join(root, "clients", l.folder, "build", target)
		command := exec.Command("make", "-C", filepath.Join(root, "clients", l.folder), target)
		if l.folder == "go" {
			path = "godriver/build/driver"
			command = exec.Command("go", "build", fmt.Sprint("-race=", harness.Race), "-buildvcs=false", "-o", path, "./godriver")
		}
		if output, err := command.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", command, err, output)
		}
		return filepath.Abs(path)
	}))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatal(err)
	}
	return path
}
