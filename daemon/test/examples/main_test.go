// Package examples runs the clients' example apps as a user would: copied out of the checkout, on the built packages,
// against a real daemon and a real database. It also checks that the recipes in the docs are taken from those apps.
package examples

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// commandLimit bounds one command. It is long because a command may download and compile its dependencies.
const commandLimit = 10 * time.Minute

// scratch is a folder outside the checkout, in which commands run.
type scratch struct {
	t   *testing.T
	dir string
	env []string // added to harness.Environ
}

// newScratch returns an empty folder that is removed when the test ends.
func newScratch(t *testing.T, env ...string) scratch {
	t.Helper()
	return scratch{t: t, dir: t.TempDir(), env: env}
}

// copyOf returns a scratch folder that holds a copy of a folder of the checkout, such as clients/python/examples.
func copyOf(t *testing.T, folder string, env ...string) scratch {
	t.Helper()
	s := newScratch(t, env...)
	check(t, os.CopyFS(s.dir, os.DirFS(filepath.Join(harness.Root(t), folder))))
	return s
}

// path returns the absolute path of a file in the folder.
func (s scratch) path(name ...string) string {
	return filepath.Join(s.dir, filepath.Join(name...))
}

// write creates a file in the folder.
func (s scratch) write(name, text string) {
	s.t.Helper()
	check(s.t, os.WriteFile(s.path(name), []byte(text), 0o644))
}

// command prepares a command in the folder. It is killed when ctx ends.
func (s scratch) command(ctx context.Context, line ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Env = s.dir, harness.Environ(s.env...)
	cmd.WaitDelay = time.Second
	return cmd
}

// run runs a command that must succeed, and returns its standard output.
func (s scratch) run(line ...string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), commandLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := s.command(ctx, line...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%q: %v\n%s%s", line, err, stdout, stderr.String())
	}
	return string(stdout)
}

// buildPackage runs `make dist` for a client, and returns the path of the one file that it writes.
func buildPackage(t *testing.T, client, version string, env ...string) string {
	t.Helper()
	folder := filepath.Join(harness.Root(t), "clients", client)
	// go test would show a cached result after a change to the client, unless the test itself has listed its sources.
	// harness.Binary lists those of the Go client, which has no such folder.
	_ = filepath.WalkDir(filepath.Join(folder, "src"), func(string, fs.DirEntry, error) error { return nil })
	out := newScratch(t, env...)
	out.run("make", "-C", folder, "dist", "OUT="+out.dir, "VERSION="+version)
	files, err := os.ReadDir(out.dir)
	check(t, err)
	if len(files) != 1 {
		t.Fatalf("make dist wrote %v for the %s client, want one file", files, client)
	}
	return out.path(files[0].Name())
}

// readFile returns a file of the checkout.
func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(harness.Root(t), name))
	check(t, err)
	return string(text)
}

// codeBlocks returns a page's fenced blocks in one language, of which there must be at least one.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	fenced := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, match := range fenced.FindAllStringSubmatch(readFile(t, page), -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		t.Fatalf("%s has no %s block", page, language)
	}
	return blocks
}

// checkExcerpts checks that each of a page's code blocks in a language is an excerpt of one of the files.
// A block may leave lines out wherever it has a blank line, and its indentation is ignored.
func checkExcerpts(t *testing.T, page, language string, files ...string) {
	t.Helper()
	for _, block := range codeBlocks(t, page, language) {
		found := false
		for _, file := range files {
			found = found || isExcerpt(block, readFile(t, file))
		}
		if !found {
			t.Errorf("this block of %s is in none of %q:\n%s", page, files, block)
		}
	}
}

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

// isExcerpt reports whether the source holds each paragraph of the block, as whole lines and in the same order.
func isExcerpt(block, source string) bool {
	rest := "\n" + indentation.ReplaceAllString(source, "")
	for paragraph := range strings.SplitSeq(indentation.ReplaceAllString(block, ""), "\n\n") {
		_, after, found := strings.Cut(rest, "\n"+strings.Trim(paragraph, "\n")+"\n")
		if !found {
			return false
		}
		rest = "\n" + after
	}
	return true
}

func TestAnExcerptMayOnlyLeaveLinesOut(t *testing.T) {
	const source = "import a\nimport b\n\nclass C:\n    x = 1\n    y = 2\n"
	for block, want := range map[string]bool{
		source:                     true,
		"import a\n\n\nclass C:\n": true,
		"x = 1\ny = 2\n":           true,
		"import a\nclass C:\n":     false,
		"class C:\n\nimport a\n":   false,
		"x = 3\n":                  false,
		"import\n":                 false,
	} {
		if got := isExcerpt(block, source); got != want {
			t.Errorf("isExcerpt(%q) is %v", block, got)
		}
	}
}

// wantLines checks a program's output against a pattern for each line.
func wantLines(t *testing.T, output string, patterns ...string) {
	t.Helper()
	if !regexp.MustCompile(`^` + strings.Join(patterns, `\n`) + `$`).MatchString(strings.TrimSpace(output)) {
		t.Errorf("want lines that match %q, got:\n%s", patterns, output)
	}
}

// anID matches an ID of the default layout.
const anID = `\d{18,19}`

// with returns the same folder with more variables, which override earlier ones.
func (s scratch) with(env ...string) scratch {
	s.env = slices.Concat(s.env, env)
	return s
}

// withDaemon starts a daemon, and returns the variable that names its socket.
func withDaemon(t *testing.T) string { return "IDGEN_SOCKET=" + harness.StartDaemon(t).Socket }

// withoutDaemon returns a variable that names a socket which nothing serves.
func withoutDaemon(t *testing.T) string { return "IDGEN_SOCKET=" + harness.NewDaemon(t).Socket }

// need skips a test unless the tools are on PATH.
func need(t *testing.T, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			harness.Skip(t, tool, "install it with your package manager, so that it is on PATH")
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
