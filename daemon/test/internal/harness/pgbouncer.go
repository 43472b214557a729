package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// StartPgBouncer starts a pooler in transaction mode in front of a server, and returns its address.
// It deals transactions round its connections and resets each afterwards, so that nothing can rely on a session.
func StartPgBouncer(t testing.TB, server *Postgres) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		if program, err = exec.LookPath("/usr/sbin/pgbouncer"); err != nil {
			Skip(t, "PgBouncer", "install the package pgbouncer, or put it on PATH")
		}
	}
	address, folder := FreeAddr(t), serverDir(t)
	host, port, err := net.SplitHostPort(address)
	must(t, err)
	serverHost, serverPort, err := net.SplitHostPort(server.Addr)
	must(t, err)
	config, log := filepath.Join(folder, "pgbouncer.ini"), filepath.Join(folder, "log")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s user=postgres
[pgbouncer]
listen_addr = %s
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 4
max_client_conn = 2000
server_round_robin = 1
server_reset_query_always = 1
`, serverHost, serverPort, host, port), 0o644))

	pooler, err := spawnLogged(command(serverUser(), nil, program, config), nil, log, log)
	must(t, err)
	t.Cleanup(pooler.kill)
	Eventually(t, "PgBouncer to start", func() error {
		if !pooler.running() {
			t.Fatalf("PgBouncer exited:\n%s", readLog(log))
		}
		_, err := server.Query(strings.Replace(server.URL("postgres"), server.Addr, address, 1), "SELECT 1")
		return err
	})
	return address
}
