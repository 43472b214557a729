package compat

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// goDriver is the Go client's conformance driver. Those are programs written against each client; ../conformance/README.md describes them.
const goDriver = "daemon/test/conformance/godriver"

// clients maps each folder under clients/ to the tools that its driver needs.
var clients = map[string][]string{
	"go":     {"go"},
	"python": {"make", "python3"},
	"node":   {"make", "node", "npm"},
	"java":   {"make", "java", "javac"},
	"rust":   {"make", "cargo"},
	"c":      {"make", "cc"},
}

// conversation holds a driver's commands, each with a pattern for its whole answer.
var conversation = [][2]string{
	{"next", `ok \d+`},
	{"open 60000 10", `ok`},
	{"info", `ok .*ready=true.*`},
	{"repeat 300 next", `ok( \d+){300}`},
	{"take 900", `ok( \d+){900}`},
	{"after 1", `ok \d+`},
	{"parallel 4 take 2", `ok \d+ \d+( / \d+ \d+){3}`},
	{"shard 200 3", `ok( \d+){3}`},
	{"sequence orders 3", `ok 1 2 3`},
	{"scoped invoices acme 3", `ok 1 2 3`},
	{"keys links 3", `ok( [\w-]{6}@\d{13}){3}`},
	{"uuid4 2", `ok( \w{8}-\w{4}-4\w{3}-\w{4}-\w{12}){2}`},
	{"uuid7 2", `ok( \w{8}-\w{4}-7\w{3}-\w{4}-\w{12}){2}`},
	{"objectid 2", `ok( [0-9a-f]{24}){2}`},
	{"tokens 2 32 -", `ok( [0-9A-Za-z]{32}){2}`},
	{"tokens 2 20 digits", `ok( \d{20}){2}`},
	{"decode 4194304513", `ok 1767225601000( shard=0| machine=1| counter=1){3}`},
	{"bounds 1767225601000 1767225601000", `ok 4194304000 4198498303`},
	{"layout time:41,machine:10,counter:12 1577836800000 10 false decode 4194308097", `ok 1577836810000( machine=1| counter=1){2}`},
	{"sequence absent 1", `error NOT_FOUND .*absent.*`},
	{"tokens 1 32 runes", `error (ARGUMENT|BAD_REQUEST) .*`},
}

func TestClientsWorkWithEitherDaemon(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir(filepath.Join(harness.ReleasedSource(t), "clients"))
	check(t, err)
	for _, folder := range folders {
		language := folder.Name()
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			for _, tool := range clients[language] {
				if _, err := exec.LookPath(tool); err != nil {
					harness.Skip(t, tool, "install it with your package manager, so that it is on PATH")
				}
			}
			t.Run("released client, today's daemon", func(t *testing.T) {
				converse(t, language, buildReleasedDriver(t, language), today)
			})
			t.Run("today's client, released daemon", func(t *testing.T) {
				converse(t, language, buildTodaysDriver(t, language), released)
			})
			t.Run("released program, today's client", func(t *testing.T) {
				converse(t, language, buildReleasedDriverOnTodaysClient(t, language), today)
			})
		})
	}
}

func buildReleasedDriver(t *testing.T, language string) string {
	t.Helper()
	folder := filepath.Join("clients", language)
	if language == "go" {
		folder = goDriver
		harness.BuildInRelease(t, folder, "go", "build", "-buildvcs=false", "-o", "build/driver", ".")
	} else {
		harness.BuildInRelease(t, folder, "make", "driver")
	}
	return filepath.Join(harness.ReleasedSource(t), folder, "build", "driver")
}

func buildTodaysDriver(t *testing.T, language string) string {
	t.Helper()
	if language == "go" {
		return buildOnTodaysModule(t, "./"+goDriver)
	}
	folder := filepath.Join(harness.Root(t), "clients", language)
	check(t, harness.RunIn(folder, "make", "driver"))
	return filepath.Join(folder, "build", "driver")
}

func buildOnTodaysModule(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "driver")
	check(t, harness.RunIn(harness.Root(t), "go", "build", "-buildvcs=false", "-o", path, program))
	return path
}

// buildReleasedDriverOnTodaysClient builds a copy of today's client, in which the driver's source is the release's.
func buildReleasedDriverOnTodaysClient(t *testing.T, language string) string {
	t.Helper()
	source := harness.ReleasedSource(t)
	if language == "go" {
		return buildOnTodaysModule(t, filepath.Join(source, goDriver, "main.go"))
	}
	buildTodaysDriver(t, language) // which compiles Node's dist/, so that the copy needs no node_modules
	scratch := harness.Dir(t)
	client := filepath.Join(harness.Root(t), "clients", language)
	entries, err := os.ReadDir(client)
	check(t, err)
	for _, entry := range entries {
		if !slices.Contains([]string{"build", "node_modules", "target"}, entry.Name()) {
			check(t, harness.RunIn(client, "cp", "-R", entry.Name(), scratch))
		}
	}
	check(t, harness.RunIn(scratch, "cp", "-R", filepath.Join(source, "clients", language, "test"), "."))
	check(t, harness.RunIn(scratch, "make", "--old-file", "dist/index.js", "driver"))
	return filepath.Join(scratch, "build", "driver")
}

// converse plays the conversation between a driver and a new daemon.
func converse(t *testing.T, language, driver string, daemon version) {
	t.Helper()
	modes := [][]string{nil}
	if language == "python" {
		modes = append(modes, []string{"async"})
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*harness.Patience)
	defer cancel()
	for _, args := range modes {
		d := daemon.startWithCounters(t, "--layout", everyField)
		cmd := exec.CommandContext(ctx, driver, args...)
		cmd.Env, cmd.Stderr = harness.Environ(protocol.SocketVariable+"="+d.Socket), t.Output()
		input, err := cmd.StdinPipe()
		check(t, err)
		output, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		answers := bufio.NewReader(output)
		ask := func(command string) string {
			fmt.Fprintln(input, command)
			answer, err := answers.ReadString('\n')
			check(t, err)
			return strings.TrimSuffix(answer, "\n")
		}
		for _, exchange := range conversation {
			if err := matches(ask(exchange[0]), "^"+exchange[1]+" ?$"); err != nil {
				t.Errorf("%s, %q: %v", cmd, exchange[0], err)
			}
		}
		drawFromLane(t, daemon.newDaemon(t).Start().WaitReady(), ask) // of the default layout, which has lanes
		input.Close()
		check(t, cmd.Wait())
	}
}

// drawFromLane draws bursts and single IDs, which must rise, until a few have come without the daemon issuing any.
func drawFromLane(t *testing.T, d *harness.Daemon, ask func(command string) string) {
	t.Helper()
	ask("open 60000 10 " + d.Socket)
	var last uint64
	draw := func(count int) {
		time.Sleep(15 * time.Millisecond) // after which nothing prefetched is fresh
		words := strings.Fields(ask(fmt.Sprintf("repeat %d next", count)))
		for _, word := range words[1:] {
			id, err := strconv.ParseUint(word, 10, 64)
			if err != nil || id <= last || len(words) != 1+count {
				t.Fatalf("want %d IDs that rise from %d, got %v", count, last, words)
			}
			last = id
		}
	}
	const issued = `idgen_issued_total{kind="id"}`
	harness.Eventually(t, "the client to draw from a lane", func() error {
		draw(30)
		before := d.Metric(issued)
		draw(5)
		if d.Metric(issued) != before {
			return errors.New("its IDs come from the daemon")
		}
		return nil
	})
	draw(200)
}
