package stores

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func startOn(t *testing.T, url string) *harness.Daemon {
	t.Helper()
	d := harness.NewDaemon(t, "--postgres", url, "--lease-ttl", "3s")
	d.Unattended = true
	return d.Start().WaitListening()
}

func TestDaemonsFormAFleetOnPostgresAndServeThroughItsRestart(t *testing.T) {
	t.Parallel()
	server, s := harness.StartPostgres(t), subject{T: t}
	server.Exec(server.URL("postgres"), "CREATE ROLE owner LOGIN PASSWORD 'hunter2'; CREATE ROLE rows LOGIN PASSWORD 'hunter2'; CREATE DATABASE app OWNER owner")
	owner := startOn(t, "postgres://owner:hunter2@"+server.Addr+"/app")
	owner.Run("init")
	owner.WaitReady().Run("sequence", "create", "orders", "--block", "1")
	server.Exec(server.URL("app"), "GRANT USAGE ON SCHEMA idgen TO rows; GRANT SELECT, INSERT, UPDATE ON idgen.records TO rows")

	host, port, err := net.SplitHostPort(server.Addr)
	s.is(err, nil)
	other := harness.NewDaemon(t, "--store", "postgres", "--lease-ttl", "3s")
	other.Unattended, other.Env = true, []string{"PGHOST=" + host, "PGPORT=" + port, "PGDATABASE=app", "PGUSER=rows", "PGPASSWORD=hunter2"}
	other.Start().WaitReady()
	s.equal(owner.Run("sequence", "next", "orders")+other.Run("sequence", "next", "orders"), "1\n2\n")

	server.Stop()
	server.Start()
	for i, d := range []*harness.Daemon{owner, other} {
		harness.Eventually(t, "the next value", func() error {
			result := d.Try("sequence", "next", "orders")
			if result.Err() == nil {
				s.equal(result.Stdout, fmt.Sprintln(3+i))
			}
			return result.Err()
		})
		status := d.Status()
		s.equal([]string{status.Store, status.StoreAddress}, []string{"postgres", server.Addr + "/app, schema idgen"})
		s.equal(strings.Contains(d.Log()+d.Run("status", "--json"), "hunter2"), false)
	}
}

func TestAFleetReturnsToADroppedSchemaAfterInit(t *testing.T) {
	t.Parallel()
	server, s := harness.StartPostgres(t), subject{T: t}
	d := startOn(t, server.URL("postgres"))
	d.Run("init")
	d.WaitReady().Run("sequence", "create", "orders")
	fleet := d.Status().Fleet

	server.Exec(server.URL("postgres"), "DROP SCHEMA idgen CASCADE")
	d.WaitLogged("idgen init")
	d.Try("init") // It founds nothing, since the daemon remembers a fleet.
	harness.Eventually(t, "the fleet's record", func() error {
		_, err := server.Query(server.URL("postgres"), "SELECT 1 / count(*) FROM idgen.records WHERE key = 'fleet' AND value IS NOT NULL")
		return err
	})
	s.equal(d.Status().Fleet, fleet)
	s.says(d.Try("sequence", "next", "orders").Err(), "idgen recover")
}

func TestWrongPostgresSettingsAreExplainedWithoutThePassword(t *testing.T) {
	t.Parallel()
	const url = "postgres://me:hunter2@127.0.0.1:1/app"
	s, d, file := subject{T: t}, harness.NewDaemon(t), filepath.Join(t.TempDir(), "idgen.toml")
	s.is(os.WriteFile(file, []byte("postgres = "+url+"\n"), 0o600), nil)
	for flags, want := range map[string]string{
		"--postgres " + url + " --consul 127.0.0.1:1":  "one store",
		"--postgres " + url + " --store local":         "leave one of them out",
		"--postgres " + url + " --postgres-schema A-b": "not a valid schema",
		"--postgres " + url + "?sslmode=yes":           "TLS",
		"--postgres=":                                  "this is empty",
		"--store " + url:                               "--postgres",
		"--config " + file:                             `postgres = "postgres://`,
	} {
		result := d.Try(strings.Fields("serve --check " + flags)...)
		if result.Code == 0 || !strings.Contains(result.Stderr, want) || strings.Contains(result.Stderr, "hunter2") {
			t.Errorf("%s: got %+v, want %q", flags, result, want)
		}
	}
}
