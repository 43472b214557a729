package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// Postgres is a PostgreSQL server on loopback that lets the user postgres in without a password.
type Postgres struct {
	Addr string

	programs  string // the folder that holds postgres and psql
	databases atomic.Int64
}

// StartPostgres starts an empty server, which ends with the test.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{Addr: FreeAddr(t), programs: postgresPrograms(t)}
	folder, user := Dir(t), 0
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		user = Nobody
		must(t, os.Chown(folder, Nobody, Nobody))
	}
	data, log := filepath.Join(folder, "data"), filepath.Join(folder, "log")
	initdb := command(user, nil, filepath.Join(p.programs, "initdb"),
		"--pgdata", data, "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}

	host, port, err := net.SplitHostPort(p.Addr)
	must(t, err)
	server, err := spawnLogged(command(user, nil, filepath.Join(p.programs, "postgres"),
		"-D", data, "-h", host, "-p", port, "-k", folder, "-c", "fsync=off"), nil, log, log)
	must(t, err)
	t.Cleanup(func() {
		_ = server.handle.Signal(syscall.SIGQUIT) // unlike a kill, this also ends its children and frees its shared memory
		_, _ = server.wait()
	})
	Eventually(t, "PostgreSQL to start", func() error {
		if !server.running() {
			t.Fatalf("PostgreSQL exited:\n%s", readLog(log))
		}
		_, err := p.Query(p.url("postgres"), "SELECT 1")
		return err
	})
	return p
}

// NewDatabase creates an empty database and returns its URL, as in postgresql://postgres@127.0.0.1:5432/test1.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", p.databases.Add(1))
	_, err := p.Query(p.url("postgres"), "CREATE DATABASE "+name)
	must(t, err)
	return p.url(name)
}

// Query runs a script in a database. It returns a line for each row, with | between the columns.
func (p *Postgres) Query(url, script string) (string, error) {
	psql := command(0, nil, filepath.Join(p.programs, "psql"),
		"--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--set", "ON_ERROR_STOP=1", url)
	psql.Stdin = strings.NewReader(script)
	output, err := psql.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("psql: %w\n%s", err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (p *Postgres) url(database string) string {
	return "postgresql://postgres@" + p.Addr + "/" + database
}

func postgresPrograms(t testing.TB) string {
	t.Helper()
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(debian) > 0 {
		return filepath.Dir(debian[len(debian)-1])
	}
	initdb, err := exec.LookPath("initdb")
	if err != nil {
		Skip(t, "PostgreSQL's server", "install the package postgresql, or put initdb, postgres and psql on PATH")
	}
	return filepath.Dir(initdb)
}
