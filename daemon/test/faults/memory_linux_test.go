package faults

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

const (
	// goLimit is what the daemon gives Go of the chart's 256Mi.
	goLimit = "GOMEMLIMIT=192MiB"
	// mostResident adds the program's code, and leaves the rest of the 256Mi to the kernel.
	mostResident = 224 << 20
	// hardCap ends a process that a missing bound would let grow without end.
	hardCap = "--data=1073741824"
)

func needPrlimit(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("prlimit"); err != nil {
		harness.Skip(t, "prlimit", "install util-linux")
	}
}

// newCapped prepares a daemon with the memory that the chart gives it.
func newCapped(t *testing.T, flags ...string) *harness.Daemon {
	needPrlimit(t)
	d := harness.NewDaemon(t, flags...)
	d.Binary, d.Wrapper, d.Env = harness.PlainBinary(t), []string{"prlimit", hardCap}, []string{goLimit}
	d.StateDir = harness.MemoryDir(t) // Waiting for a disk would only make these tests slow.
	return d
}

// wantPeakWithin checks the most memory that a daemon has had resident so far.
func wantPeakWithin(t *testing.T, d *harness.Daemon, after string, limit int) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", d.PID()))
	check(t, err)
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(figure, &kib)
	check(t, err)
	t.Logf("the peak after %s is %d MiB", after, kib>>10)
	if kib<<10 > limit {
		t.Errorf("that is more than %d MiB", limit>>20)
	}
}

// runCapped runs a command under caps on memory and time.
func runCapped(t *testing.T, stdin io.Reader, args ...string) harness.Result {
	t.Helper()
	needPrlimit(t)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "prlimit", append([]string{hardCap, harness.PlainBinary(t)}, args...)...)
	var stdout, stderr strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = harness.Environ(), stdin, &stdout, &stderr
	_ = cmd.Run() // The exit code says the same.
	return harness.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func forEver(start, repeated string) io.Reader {
	return io.MultiReader(strings.NewReader(start), &endless{text: strings.Repeat(repeated, 1<<14/len(repeated)+1)})
}

// These tests do not run in parallel, since each keeps a processor busy and would starve those that count on time.

func TestAllTheHTTPConnectionsOfAUserFitInMemory(t *testing.T) {
	var files syscall.Rlimit
	if check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)); files.Max < 17000 {
		harness.Skip(t, "a hard limit of 17000 open files", "raise it with ulimit -Hn")
	}
	d := newCapped(t).Start().WaitReady()
	conns := make([]net.Conn, 13_100)
	for i := range conns {
		conns[i] = d.Dial().Conn
		check(t, exchange(conns[i], get("/v1/ids"), http.StatusOK))
	}
	// Idle connections must leave room for the counters.
	wantPeakWithin(t, d, "a request on each connection", 128<<20)

	// Now all send the longest request at once. It is in two parts, so that as many as possible are under way together.
	start := "POST /v1/ids HTTP/1.1\r\nHost: idgen\r\nContent-Length: 4096\r\nPadding: " + strings.Repeat("x", 8000) + "\r\n\r\n"
	for _, conn := range conns {
		_, _ = io.WriteString(conn, start+strings.Repeat(" ", 4095)) // A failure shows in the reply.
	}
	for _, conn := range conns {
		_, _ = io.WriteString(conn, " ")
	}
	served := 0
	for _, conn := range conns {
		if err := exchange(conn, "", http.StatusOK); err == nil {
			served++
		} else {
			check(t, lacks(err.Error(), "503", "too many requests of yours"))
		}
	}
	t.Logf("%d were served", served)
	wantPeakWithin(t, d, "the longest request on all at once", mostResident)
}

func TestStalledRequestsTakeOnlyTheirUsersTurns(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	d := harness.StartDaemon(t, "--http", addr)
	var stalled []net.Conn
	harness.Eventually(t, "a refusal", func() error {
		for range 520 {
			conn := dialTCP(t, addr)
			_, err := io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHo")
			check(t, err)
			stalled = append(stalled, conn)
		}
		return exchange(dialTCP(t, addr), get("/healthz"), http.StatusServiceUnavailable, "BUSY", "too many requests of yours", "512")
	})
	check(t, exchange(d.Dial(), get("/v1/ids"), http.StatusOK))
	for _, conn := range stalled {
		check(t, conn.Close())
	}
	harness.Eventually(t, "a turn", func() error { return exchange(dialTCP(t, addr), get("/healthz"), http.StatusOK) })
}

func TestIdleConnectionsLeaveTheirTurnsToOthers(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	idle := make([]net.Conn, 250) // few enough to keep their turns at first
	for i := range idle {
		idle[i] = d.Dial()
		check(t, exchange(idle[i], get("/v1/ids"), http.StatusOK))
	}
	for range 500 {
		_, err := io.WriteString(d.Dial(), "GET /healthz HTTP/1.1\r\nHo")
		check(t, err)
	}
	check(t, exchange(d.Dial(), get("/healthz"), http.StatusOK))
	check(t, exchange(idle[0], get("/v1/ids"), http.StatusOK))
}

func TestConnectionsThatGiveUpTheirTurnsLoseNothing(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	for range 300 { // more than may keep their turns
		check(t, exchange(d.Dial(), get("/v1/ids"), http.StatusOK))
	}
	conn := d.Dial()
	replies, last := bufio.NewReader(conn), ""
	for pipelined := range 20 {
		_, err := io.WriteString(conn, strings.Repeat(get("/v1/ids"), pipelined*pipelined))
		check(t, err)
		for range pipelined * pipelined {
			reply, err := http.ReadResponse(replies, nil)
			check(t, err)
			var values protocol.Values
			check(t, json.NewDecoder(reply.Body).Decode(&values), reply.Body.Close())
			if len(values.IDs) != 1 || values.IDs[0] <= last {
				t.Fatalf("after %s came %v", last, values.IDs)
			}
			last = values.IDs[0]
		}
	}
}

// exportOfScopes returns an export of a family with many scopes, whose names are as long as UUIDs.
func exportOfScopes(t *testing.T, count int) string {
	d := startPlain(t)
	d.Run("sequence", "create", "tenants", "--scoped")
	d.Run("sequence", "next", "tenants", "--scope", "first")
	var file map[string]any
	check(t, json.Unmarshal([]byte(d.Run("export")), &file))
	scope, err := json.Marshal(file["scopes"].(map[string]any)["tenants/first"])
	check(t, err)
	scopes := map[string]json.RawMessage{}
	for i := range count {
		scopes[fmt.Sprintf("tenants/%036d", i)] = scope
	}
	file["scopes"] = scopes
	file["machines"] = map[string]any{}
	text, err := json.Marshal(file)
	check(t, err)
	return string(text)
}

// atOnce makes the same request on many connections. Each must be served, or refused with the phrase.
func atOnce(t *testing.T, d *harness.Daemon, count int, path, phrase string) {
	var requests sync.WaitGroup
	for range count {
		conn := d.Dial()
		requests.Go(func() {
			defer conn.Close()
			if err := exchange(conn, get(path), http.StatusOK); err != nil && lacks(err.Error(), "503", phrase) != nil {
				t.Error(err)
			}
		})
	}
	requests.Wait()
}

func TestAHundredThousandScopesFitInMemory(t *testing.T) {
	const scopes = 100_000
	d := newCapped(t).Start().WaitReady()
	d.Import(exportOfScopes(t, scopes))
	wantPeakWithin(t, d, "an import", mostResident)
	d.Run("recover", "--margin", "5")
	wantPeakWithin(t, d, "a recovery", mostResident)
	atOnce(t, d, 50, "/metrics", "too many scrapes")
	atOnce(t, d, 4, "/v1/export", "too many imports, exports")
	wantPeakWithin(t, d, "scrapes and exports at once", mostResident)

	export := d.Run("export")
	if found := strings.Count(export, `"tenants/`); found != scopes {
		t.Errorf("the export has %d scopes", found)
	}
	d.Import(export)
	wantPeakWithin(t, d, "the import of its own export", mostResident)

	d.Import(strings.ReplaceAll(export, `"tenants`, `"clients`))
	wantPeakWithin(t, d, "the import of as many again", mostResident)
}

func TestManyScrapesAtOnceTakeLittleMemory(t *testing.T) {
	d := newCapped(t).Start().WaitReady()
	for i := range 100 { // as many as a scrape shows
		d.HTTP().JSON(http.MethodPut, fmt.Sprint("/v1/sequences/s", i), "", nil)
		d.HTTP().JSON(http.MethodPut, fmt.Sprint("/v1/keys/p", i), fmt.Sprintf(`{"prefix":"p%d_"}`, i), nil)
	}
	atOnce(t, d, 200, "/metrics", "too many scrapes")
	wantPeakWithin(t, d, "200 scrapes at once", 64<<20)
}

func TestLargeImportsAreCheckedWithinMemory(t *testing.T) {
	d := newCapped(t).Start().WaitReady()
	file := bytes.NewBufferString(`{"format":1,"sequences":{"s":{"format":1,"next":"0","start":"1","stride":"1","block":"0","max":"9"}`)
	for i := 0; file.Len() < 64<<20; i++ {
		fmt.Fprintf(file, `,"s%d":{"format":1,"next":"1000","start":"1","stride":"1","block":"0","max":"9223372036854775807"}`, i)
	}
	request := fmt.Sprintf("POST /v1/import HTTP/1.1\r\nHost: idgen\r\nContent-Length: %d\r\n\r\n%s}}", file.Len()+2, file)
	var imports sync.WaitGroup
	for range 4 {
		conn := d.Dial()
		imports.Go(func() {
			err := exchange(conn, request, http.StatusBadRequest, "nothing was imported", "lacks the part")
			if err != nil && lacks(err.Error(), "503", "too many imports") != nil {
				t.Error(err)
			}
		})
	}
	imports.Wait()
	wantPeakWithin(t, d, "four imports of 64 MiB at once", mostResident)
}

func TestAnEndlessImportIsRefused(t *testing.T) {
	d := newCapped(t).Start().WaitReady()
	for name, c := range map[string]struct {
		source io.Reader
		phrase string
	}{
		"white space": {forEver("{", " "), "more than 2 MiB"},
		"a string":    {forEver(`{"sequences":{"orders":"`, "x"), "more than 2 MiB"},
		"records":     {forEver(`{"sequences":{`, `"orders":"`+strings.Repeat("x", 1000)+`",`), "orders cannot be read"},
		"nesting":     {forEver(`{"fleet":`, "["), "is not JSON"},
	} {
		if result := runCapped(t, c.source, "import", "--socket", d.Socket); result.Code != 2 || lacks(result.Stderr, c.phrase) != nil {
			t.Errorf("%s: got %.500v", name, result)
		}
	}
	result := runCapped(t, nil, "import", "--socket", d.Socket, "/dev/zero")
	check(t, lacks(result.Stderr, "is not JSON"))
	wantPeakWithin(t, d, "endless imports", mostResident)
}

func TestEndlessFilesAreRefusedAtTheStart(t *testing.T) {
	t.Parallel()
	wantRefusal := func(d *harness.Daemon, phrases ...string) {
		t.Helper()
		if result := d.StartAndWait(); result.Code == 0 || lacks(result.Stderr, phrases...) != nil {
			t.Errorf("want %q, got %.500v", phrases, result)
		}
	}
	wantRefusal(newCapped(t, "--http", harness.FreeAddr(t), "--http-token-file", "/dev/zero"), "/dev/zero", "more than 65536 bytes")
	for _, variable := range []string{"CONSUL_HTTP_TOKEN_FILE", "CONSUL_CACERT"} {
		d := newCapped(t, "--consul", harness.FreeAddr(t))
		d.Env = append(d.Env, variable+"=/dev/zero")
		wantRefusal(d, variable, "is a device")
	}
	for _, name := range []string{"state.json", "store.json"} {
		d := newCapped(t).Start().WaitReady()
		d.Stop()
		path := filepath.Join(d.StateDir, name)
		check(t, os.Truncate(path, 4<<30)) // The added part is a hole, and takes no space.
		wantRefusal(d, name, "4294967296 bytes")
		check(t, os.Remove(path), os.Symlink("/dev/zero", path))
		wantRefusal(d, name, "not a regular file")
	}
}

// serveEndlessly answers every request with a JSON string that has no end.
func serveEndlessly(t *testing.T, network, addr string) {
	listener, err := net.Listen(network, addr)
	check(t, err)
	server := &http.Server{ReadHeaderTimeout: harness.Patience, Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.Copy(w, forEver(`["`, "x"))
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
}

func TestEndlessAnswersAreRefused(t *testing.T) {
	addr := harness.FreeAddr(t)
	serveEndlessly(t, "tcp", addr)
	d := newCapped(t, "--consul", addr).Start().WaitListening()
	harness.Eventually(t, "the daemon to give the answer up", func() error {
		return lacks(d.Status().StoreError, "a listing has more than the 64 MiB")
	})
	wantPeakWithin(t, d, "endless answers from Consul", mostResident)
	d.Kill()

	socket := filepath.Join(harness.Dir(t), "other.sock")
	serveEndlessly(t, "unix", socket)
	result := runCapped(t, nil, "status", "--socket", socket, "--timeout", "1m")
	check(t, failure(result, "its answer has more than"))
}
