// Package harness runs the real parts for tests: the built binary, Consul and PostgreSQL
// servers, a faulty network between them, and stepped clocks. Everything listens on
// loopback or in a scratch folder, and ends with the test that started it.
//
//	fleet := harness.NewFleet(t)
//	d := harness.StartDaemon(t, fleet.Flags("--lease-ttl", "3s")...)
//	runs, err := d.Dial().IDs(1000)
//
// A method that returns no error fails the test instead, so call it from the
// test's own goroutine. Methods that return an error suit any goroutine.
package harness

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"testing"
	"time"
)

// Patience bounds every wait. It is long because only a failing test waits it out.
const Patience = 90 * time.Second

const pollInterval = 20 * time.Millisecond

// Skip skips a test for lack of something, and says how to get it.
// With CI=true it fails the test, so that CI cannot pass by doing less.
func Skip(t testing.TB, missing, remedy string) {
	t.Helper()
	message := fmt.Sprintf("%s needs %s. To run it: %s", t.Name(), missing, remedy)
	if ci, _ := strconv.ParseBool(os.Getenv("CI")); ci {
		t.Fatalf("%s (with CI=true a skip is a failure)", message)
	}
	// Without -v, go test hides all that a passing package prints, so make test names a file and shows it at the end.
	if file, err := os.OpenFile(os.Getenv("IDGEN_TEST_SKIPS"), os.O_WRONLY|os.O_APPEND, 0); err == nil {
		fmt.Fprintln(file, "*** SKIPPED:", message)
		_ = file.Close()
	}
	t.Skip(message)
}

// Eventually waits until check returns nil, and fails with its last error after Patience.
func Eventually(t testing.TB, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for %s: %v", Patience, what, err)
		}
		time.Sleep(pollInterval)
	}
}

// Dir returns a scratch folder. Unlike t.TempDir, its path is short enough for
// a Unix socket, and other users may enter it.
func Dir(t testing.TB) string {
	t.Helper()
	return dirIn(t, "")
}

// MemoryDir is Dir on tmpfs, if the system has one at the usual place.
func MemoryDir(t testing.TB) string {
	t.Helper()
	if _, err := os.Stat("/dev/shm"); err != nil {
		return Dir(t)
	}
	return dirIn(t, "/dev/shm")
}

func dirIn(t testing.TB, parent string) string {
	t.Helper()
	dir, err := os.MkdirTemp(parent, "idgen")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	must(t, os.Chmod(dir, 0o755))
	return dir
}

// FreeAddr returns a loopback address that stays free until the test ends,
// also while the server that uses it is down.
func FreeAddr(t testing.TB) string {
	t.Helper()
	var ports portClaims
	t.Cleanup(ports.release)
	return loopback(ports.claim(t))
}

// portClaims hands out ports below the range that the kernel gives to outgoing connections. To claim a port, a test
// process listens on a second port that is paired with it, so that no other test process can claim the same one.
type portClaims struct{ twins []net.Listener }

func (p *portClaims) claim(t testing.TB) int {
	t.Helper()
	const first, count = 12000, 10000
	for range 1000 {
		port := first + rand.IntN(count)
		twin, err := net.Listen("tcp", loopback(port+count))
		if err != nil {
			continue
		}
		if probe, err := net.Listen("tcp", loopback(port)); err == nil {
			_ = probe.Close()
			p.twins = append(p.twins, twin)
			return port
		}
		_ = twin.Close()
	}
	t.Fatal("found no free loopback port")
	return 0
}

func (p *portClaims) release() {
	for _, twin := range p.twins {
		_ = twin.Close()
	}
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
