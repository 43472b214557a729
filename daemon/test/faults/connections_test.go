package faults

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

const tooMany = "too many connections"

// dialServed opens connections, each of which must be served.
func dialServed(t *testing.T, d *harness.Daemon, count int) []*harness.Conn {
	t.Helper()
	conns := make([]*harness.Conn, count)
	for i := range conns {
		// The daemon may not yet have noticed that earlier callers have left.
		harness.Eventually(t, "a connection to be let in", func() (err error) {
			conns[i] = d.Dial()
			_, err = conns[i].IDs(1)
			return err
		})
	}
	return conns
}

// wantTurnedAway checks that a new connection is told why without asking, and then closed.
func wantTurnedAway(t *testing.T, conn *harness.Conn, phrases ...string) {
	t.Helper()
	_, err := conn.Reply()
	check(t, refusal(err, protocol.Busy, append(phrases, tooMany, "--max-connections")...), closed(conn))
}

func closed(conn *harness.Conn) error {
	if _, err := conn.Reply(); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		return errors.Join(errors.New("want the connection closed"), err)
	}
	return nil
}

func wantOtherUserServed(t *testing.T, d *harness.Daemon) {
	t.Helper()
	if result := d.Exec(harness.Command{Args: []string{"next"}, User: harness.Nobody}); result.Code != 0 || result.Stdout == "" {
		t.Errorf("another user got %+v", result)
	}
}

func TestOneUserGetsFourFifthsOfTheConnections(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, "--max-connections", "20")
	held := dialServed(t, d, 16)
	wantTurnedAway(t, d.Dial(), "16 of the limit of 20", "16 of them yours")

	// The daemon waits only briefly to learn a refused caller's protocol, which a starved test can miss.
	harness.Eventually(t, "a refusal in HTTP", func() error {
		return exchange(d.Dial(), get("/v1/ids"), http.StatusServiceUnavailable, "BUSY", tooMany, "Retry-After")
	})
	for _, conn := range held {
		_, err := conn.IDs(1)
		check(t, err)
	}
	wantOtherUserServed(t, d)

	check(t, held[0].Close(), held[1].Close())
	dialServed(t, d, 1)
	harness.Eventually(t, "refusals to be counted", func() error {
		if d.Metric("idgen_connections_refused_total") < 2 {
			return errors.New("there are fewer than two")
		}
		return lacks(d.Log(), "refusing connections")
	})
}

func TestTCPCannotLockOutTheSocketNorOneAddressAnother(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	d := harness.StartDaemon(t, "--max-connections", "25", "--http", addr)
	// fill connects from one address until that is refused, and returns how many got in.
	fill := func(source byte) (count int) {
		dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, source)}}
		for ; count <= 25; count++ {
			conn, err := dialer.Dial("tcp", addr)
			if errors.Is(err, syscall.EADDRNOTAVAIL) {
				harness.Skip(t, "several loopback addresses", "use Linux")
			}
			check(t, err)
			t.Cleanup(func() { _ = conn.Close() })
			if err := exchange(conn, get("/healthz"), http.StatusOK); err != nil {
				check(t, lacks(err.Error(), "503", "BUSY", tooMany))
				break
			}
		}
		return count
	}
	// Each address gets four fifths of what is left of TCP's four fifths.
	if counts := []int{fill(1), fill(2), fill(3)}; !slices.Equal(counts, []int{16, 4, 0}) {
		t.Errorf("the addresses got %v connections", counts)
	}
	dialServed(t, d, 4)
}

func TestConnectionsStayWithinTheFileLimit(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("prlimit"); err != nil {
		harness.Skip(t, "prlimit", "install util-linux")
	}
	each(t, stores, func(t *testing.T, open newStore) {
		s, v := open(t), newValues(t)
		s.Wrapper = []string{"prlimit", "--nofile=130:130"}
		createCounters(s.Start().WaitReady())
		check(t, lacks(s.Log(), "the file limit allows fewer connections", "ulimit -n"))
		held := dialServed(t, s.Daemon, 40) // of 50, since the daemon keeps 80 files for itself

		// Far more callers come at once than there are files, and the store must still be within reach.
		var extra []*harness.Conn
		for range 100 {
			extra = append(extra, s.Dial())
		}
		harness.Eventually(t, "values", func() error { return errors.Join(append(v.tryCounters(held[0]), v.tryIDs(held[0]))...) })
		for _, conn := range extra {
			wantTurnedAway(t, conn, "limit of 50")
		}
		wantOtherUserServed(t, s.Daemon)
		if strings.Contains(s.Log(), "too many open files") {
			t.Error("the daemon ran out of files")
		}
	})
}

func TestDefaultLimitOnConnections(t *testing.T) {
	t.Parallel()
	var files syscall.Rlimit
	if check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)); files.Max < 17000 {
		harness.Skip(t, "a hard limit of 17000 open files", "raise it with ulimit -Hn")
	}
	d := startPlain(t)
	for open := 1; open <= 13108; open++ {
		// Connections are let in in order, so an answer on one shows that the earlier ones have left the backlog.
		if conn := d.Dial(); open%100 == 0 || open == 13108 {
			_, err := conn.IDs(1)
			check(t, err)
		}
	}
	wantTurnedAway(t, d.Dial(), "13108 of the limit of 16384")
	wantOtherUserServed(t, d)
}
