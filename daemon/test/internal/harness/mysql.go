package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const mysqlVersion = "9.6.0"

// MySQL is a MySQL server on a Unix socket of its own, which lets root in without a password.
type MySQL struct{ client, socket string }

// StartMySQL starts a server with one empty database, which ends with the test.
func StartMySQL(t testing.TB) *MySQL {
	t.Helper()
	mysqld, folder := programOf(t, "mysqld", "mysql-server", mysqlVersion), MemoryDir(t)
	m := &MySQL{client: programOf(t, "mysql", "mysql-client", mysqlVersion), socket: filepath.Join(folder, "mysql.sock")}
	flags := []string{"--no-defaults", "--datadir", filepath.Join(folder, "data"), "--innodb-redo-log-capacity=8M"}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	if output, err := command(0, nil, mysqld, append(flags, "--initialize-insecure")...).CombinedOutput(); err != nil {
		t.Fatalf("mysqld --initialize-insecure: %v\n%s", err, output)
	}

	log := filepath.Join(folder, "log")
	server, err := spawnLogged(command(0, nil, mysqld, append(flags, "--socket", m.socket, "--skip-networking", "--mysqlx=OFF")...), nil, log, log)
	must(t, err)
	t.Cleanup(server.kill)
	Eventually(t, "MySQL to start", func() error {
		if !server.running() {
			t.Fatalf("MySQL exited:\n%s", readLog(log))
		}
		_, err := m.run("root", "CREATE DATABASE test")
		return err
	})
	return m
}

// Query runs a script. It returns a line for each row, with | between the columns.
func (m *MySQL) Query(script string) (string, error) { return m.QueryAs("root", script) }

// QueryAs is Query for another user who has no password.
func (m *MySQL) QueryAs(user, script string) (string, error) { return m.run(user, script, "test") }

func (m *MySQL) run(user, script string, database ...string) (string, error) {
	flags := []string{"--no-defaults", "--socket", m.socket, "--user", user, "--batch", "--raw", "--skip-column-names"}
	client := command(0, nil, m.client, append(flags, database...)...)
	client.Stdin = strings.NewReader(script)
	output, err := client.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("mysql: %w\n%s", err, output)
	}
	return strings.ReplaceAll(strings.TrimSpace(string(output)), "\t", "|"), nil
}
