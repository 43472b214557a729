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

// Postgres is a PostgreSQL server on loopback that lets the user postgres in without a password. Other users need theirs.
type Postgres struct {
	Addr string

	t         testing.TB
	programs  string // the folder that holds postgres and psql
	folder    string
	settings  []string
	process   *process
	databases atomic.Int64
}

// StartPostgres starts an empty server, which ends with the test. Settings look like fsync=on; that one is off otherwise.
func StartPostgres(t testing.TB, settings ...string) *Postgres {
	t.Helper()
	p := newPostgres(t, settings)
	p.Tool("initdb", "--pgdata", p.data(), "--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-locale", "--no-sync", "--wal-segsize", "1")
	const access = "local all all trust\nhost all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
	must(t, os.WriteFile(filepath.Join(p.data(), "pg_hba.conf"), []byte(access), 0o600))
	return p.Start()
}

func newPostgres(t testing.TB, settings []string) *Postgres {
	t.Helper()
	p := &Postgres{Addr: FreeAddr(t), t: t, programs: postgresPrograms(t), folder: serverDir(t), settings: settings}
	t.Cleanup(p.Kill)
	return p
}

// serverUser returns who runs PostgreSQL and PgBouncer, both of which refuse to run as root.
func serverUser() int {
	if os.Geteuid() == 0 {
		return Nobody
	}
	return 0
}

// serverDir returns a scratch folder that belongs to serverUser.
func serverDir(t testing.TB) string {
	t.Helper()
	folder := Dir(t)
	if user := serverUser(); user != 0 {
		must(t, os.Chown(folder, user, user))
	}
	return folder
}

func (p *Postgres) data() string { return filepath.Join(p.folder, "data") }

// Start starts a stopped server on the same port and data, and waits until it answers.
func (p *Postgres) Start() *Postgres {
	p.t.Helper()
	host, port, err := net.SplitHostPort(p.Addr)
	must(p.t, err)
	args := []string{"-D", p.data(), "-h", host, "-p", port, "-k", p.folder, "-c", "fsync=off"}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	log := filepath.Join(p.folder, "log")
	p.process, err = spawnLogged(command(serverUser(), nil, filepath.Join(p.programs, "postgres"), args...), nil, log, log)
	must(p.t, err)
	Eventually(p.t, "PostgreSQL to start", func() error {
		if !p.process.running() {
			p.t.Fatalf("PostgreSQL exited:\n%s", readLog(log))
		}
		_, err := p.Query(p.URL("postgres"), "SELECT 1")
		return err
	})
	return p
}

// Stop shuts the server down cleanly.
func (p *Postgres) Stop() { p.end(syscall.SIGINT) }

// Kill ends the server as a crash would. Unlike SIGKILL, it also ends the server's children and frees its shared memory.
func (p *Postgres) Kill() { p.end(syscall.SIGQUIT) }

func (p *Postgres) end(signal syscall.Signal) {
	if p.process.running() {
		_ = p.process.handle.Signal(signal) // it may just have exited
		_, _ = p.process.wait()
	}
}

// Tool runs one of PostgreSQL's programs, such as pg_dump, and returns what it prints.
func (p *Postgres) Tool(name string, args ...string) string {
	p.t.Helper()
	var stderr strings.Builder
	tool := command(serverUser(), nil, filepath.Join(p.programs, name), args...)
	tool.Stderr = &stderr
	output, err := tool.Output()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", name, err, &stderr)
	}
	return string(output)
}

// Exec is Query for a script that must succeed.
func (p *Postgres) Exec(url, script string) string {
	p.t.Helper()
	output, err := p.Query(url, script)
	must(p.t, err)
	return output
}

// NewDatabase creates an empty database and returns its URL, as in postgresql://postgres@127.0.0.1:5432/test1.
func (p *Postgres) NewDatabase(t testing.TB) string {
	t.Helper()
	name := fmt.Sprint("test", p.databases.Add(1))
	_, err := p.Query(p.URL("postgres"), "CREATE DATABASE "+name)
	must(t, err)
	return p.URL(name)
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

// URL returns the URL of a database, for the user postgres.
func (p *Postgres) URL(database string) string {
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
