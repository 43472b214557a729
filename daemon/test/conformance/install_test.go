package conformance

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// TestInstall installs each client outside the checkout, and runs the sample in its README.
func TestInstall(t *testing.T) {
	eachLanguage(t, func(t *testing.T, lang language) {
		if lang.name != lang.folder {
			return // part of the package that is installed under the folder's name
		}
		socket := harness.StartDaemon(t).Socket
		if lang.name == "go" {
			installGo(t, socket)
			installGoFromGit(t, socket)
			return
		}
		folder, err := filepath.Abs(filepath.Join(root, "clients", lang.folder))
		check(t, err)
		runIn(t, folder, socket, filepath.Join(folder, "test", "install.sh"))
	})
}

func installGo(t *testing.T, socket string) {
	checkout, module := harness.Root(t), t.TempDir()
	check(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(sample(t, "clients/go/README.md", "go")), 0o644))
	runIn(t, module, socket, "go", "mod", "init", "example.org/user")
	// This is the recipe for a checkout. ../examples follows the one for the packaged module.
	install := strings.ReplaceAll(sample(t, "clients/go/README.md", "sh", "=/path/to/idgen"), "/path/to/idgen", strconv.Quote(checkout))
	// With no proxy and an empty module cache, this also shows that the client pulls in no other module.
	cache := "GOMODCACHE=" + t.TempDir()
	runIn(t, module, socket, "env", "GOPROXY=off", cache, "sh", "-ec", install)
	expectNewID(t, runIn(t, module, socket, "env", "GOPROXY=off", cache, "go", "run", "."))
}

// installGoFromGit packs the client under a strict umask, and shares the package through a repository.
func installGoFromGit(t *testing.T, socket string) {
	folder, module := t.TempDir(), t.TempDir()
	runIn(t, folder, socket, "sh", "-ec", `umask 077; "$0" . 1.2.3; tar -xpzf idgen-go-1.2.3.tar.gz`, filepath.Join(harness.Root(t), "clients/go/dist.sh"))
	if closed := runIn(t, folder, socket, "sh", "-c", "find * ! -perm -o=r -o -type d ! -perm -o=x"); closed != "" {
		t.Errorf("other users cannot read:\n%s", closed)
	}
	repository := filepath.Join(folder, "idgen-go")
	runIn(t, repository, socket, "sh", "-ec", "git init -q; git add .; git -c user.name=Test -c user.email=test@example.org commit -qm Client; git tag v1.2.3")

	// Git takes the repository's name to be that folder, and may reach nothing else.
	config := filepath.Join(folder, "gitconfig")
	check(t, os.WriteFile(config, fmt.Appendf(nil, "[protocol]\nallow = never\n[protocol \"file\"]\nallow = always\n"+
		"[url %q]\ninsteadOf = https://git.invalid/idgen-go\n", "file://"+repository), 0o644))
	check(t, os.WriteFile(filepath.Join(module, "main.go"), []byte(sample(t, "clients/go/README.md", "go")), 0o644))
	runIn(t, module, socket, "go", "mod", "init", "example.org/user")
	runIn(t, module, socket, "go", "mod", "edit", "-require=example.com/idgen@v0.0.0", "-replace=example.com/idgen=git.invalid/idgen-go.git@v1.2.3")
	expectNewID(t, runIn(t, module, socket, "env", "GIT_CONFIG_GLOBAL="+config, "GOPROXY=direct", "GOSUMDB=off", "GOFLAGS=-modcacherw", "GOMODCACHE="+t.TempDir(),
		"sh", "-ec", `log=$(go mod tidy 2>&1) || echo "$log"; go run .`))
}

// TestSamples runs the clients in docs/protocol.md.
func TestSamples(t *testing.T) {
	for _, interpreter := range []string{"php", "ruby"} {
		t.Run(interpreter, func(t *testing.T) {
			need(t, interpreter)
			folder := t.TempDir()
			check(t, os.WriteFile(filepath.Join(folder, "sample"), []byte(sample(t, "docs/protocol.md", interpreter)), 0o644))
			expectNewID(t, runIn(t, folder, harness.StartDaemon(t).Socket, interpreter, "sample"))

			refusing := listen(t, socketPath(t))
			refusing.serve(func(request) []byte { return reply(protocol.Blocked, "ask an operator") })
			output, err := command(folder, refusing.path, interpreter, "sample").CombinedOutput()
			if err == nil || !strings.Contains(string(output), "ask an operator") {
				t.Errorf("want a failure with the daemon's message, got %v: %s", err, output)
			}
		})
	}
}

// sample returns a page's first code block in a language that holds the phrase, if one is given.
func sample(t *testing.T, page, language string, phrase ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	check(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		if strings.Contains(match[1], strings.Join(phrase, "")) {
			return match[1]
		}
	}
	t.Fatalf("%s has no %s sample", page, language)
	return ""
}

func command(folder, socket string, line ...string) *exec.Cmd {
	c := exec.Command(line[0], line[1:]...)
	c.Dir, c.Env = folder, harness.Environ(protocol.SocketVariable+"="+socket)
	return c
}

func runIn(t *testing.T, folder, socket string, line ...string) string {
	t.Helper()
	output, err := command(folder, socket, line...).CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", line, err, output)
	}
	return string(output)
}

// expectNewID expects output to be an ID of the default layout that was made just now.
func expectNewID(t *testing.T, output string) {
	t.Helper()
	id, err := strconv.ParseUint(strings.TrimSpace(output), 10, 64)
	check(t, err)
	l, err := layout.Parse("thread")
	check(t, err)
	if decoded, err := l.Decode(id); err != nil || time.Since(decoded.Time).Abs() > forever {
		t.Fatalf("%d is not a new ID: %v, %v", id, decoded, err)
	}
}
