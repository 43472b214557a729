package harness

import (
	"fmt"
	"os"
	"path/filepath"
)

// Each of these copies is a server of its own on another port, until it takes the original's place with Replace.

// BaseBackup returns a stopped server made by pg_basebackup with further arguments.
func (p *Postgres) BaseBackup(args ...string) *Postgres {
	p.t.Helper()
	backup := newPostgres(p.t, p.settings)
	p.Tool("pg_basebackup", append([]string{"--dbname", p.URL("postgres"), "--pgdata", backup.data(), "--checkpoint", "fast", "--no-sync"}, args...)...)
	return backup
}

// StartStandby starts a server that follows this one.
func (p *Postgres) StartStandby() *Postgres {
	p.t.Helper()
	return p.BaseBackup("--write-recovery-conf").Start()
}

// StopFollowing makes a standby lag from now on.
func (p *Postgres) StopFollowing() {
	p.t.Helper()
	p.Exec(p.URL("postgres"), "ALTER SYSTEM SET primary_conninfo = ''; SELECT pg_reload_conf()")
	p.waitUntil("NOT EXISTS (SELECT FROM pg_stat_wal_receiver) AND current_setting('primary_conninfo') = ''")
}

// Promote makes a standby a primary.
func (p *Postgres) Promote() {
	p.t.Helper()
	p.Exec(p.URL("postgres"), "SELECT pg_promote()")
	p.waitUntil("NOT pg_is_in_recovery()")
}

// CopyFolder stops the server, copies its files, and starts it again. It returns the copy, stopped.
func (p *Postgres) CopyFolder() *Postgres {
	p.t.Helper()
	copied := newPostgres(p.t, p.settings)
	p.Stop()
	if output, err := command(serverUser(), nil, "cp", "-a", p.data(), copied.data()).CombinedOutput(); err != nil {
		p.t.Fatalf("cp: %v\n%s", err, output)
	}
	p.Start()
	return copied
}

// RecoverTo starts a base backup, and replays the original's log up to a point that pg_create_restore_point has named.
// The original must have kept its log, as with wal_keep_size=64.
func (p *Postgres) RecoverTo(original *Postgres, point string) {
	p.t.Helper()
	must(p.t, os.WriteFile(filepath.Join(p.data(), "recovery.signal"), nil, 0o644))
	p.settings = []string{"recovery_target_name=" + point, "recovery_target_action=promote",
		"restore_command=cp " + filepath.Join(original.data(), "pg_wal") + "/%f %p"}
	p.Start().waitUntil("NOT pg_is_in_recovery()")
}

// Replace kills the original, and has this stopped server listen at its address from its next start.
func (p *Postgres) Replace(original *Postgres) *Postgres {
	original.Kill()
	p.Addr = original.Addr
	p.databases.Store(original.databases.Load())
	return p
}

func (p *Postgres) waitUntil(condition string) {
	p.t.Helper()
	Eventually(p.t, condition, func() error {
		if answer, err := p.Query(p.URL("postgres"), "SELECT "+condition); answer != "t" {
			return fmt.Errorf("the answer is %q, with the error %w", answer, err)
		}
		return nil
	})
}
