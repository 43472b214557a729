package faults

import (
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// A backup is taken of a server, and returns what takes the daemons' database back to it.
type backup func(*harness.Postgres) (restore func())

var backups = map[string]backup{
	"a dump, into the same database": func(p *harness.Postgres) func() {
		dump := p.Tool("pg_dump", "--clean", p.URL("postgres"))
		return func() { p.Exec(p.URL("postgres"), dump) }
	},
	"a dump, into another database": func(p *harness.Postgres) func() {
		dump := p.Tool("pg_dump", p.URL("postgres"))
		return func() {
			p.Exec(p.URL("template1"), "CREATE DATABASE other")
			p.Exec(p.URL("other"), dump)
			p.Exec(p.URL("template1"), "DROP DATABASE postgres WITH (FORCE); ALTER DATABASE other RENAME TO postgres")
		}
	},
	"a base backup": func(p *harness.Postgres) func() {
		copied := p.BaseBackup()
		return func() { copied.Replace(p).Start() }
	},
	"recovery to a point in time": func(p *harness.Postgres) func() {
		copied := p.BaseBackup()
		p.Exec(p.URL("postgres"), "SELECT pg_create_restore_point('then')")
		return func() { copied.Replace(p).RecoverTo(p, "then") }
	},
	"a copied data folder": func(p *harness.Postgres) func() {
		copied := p.CopyFolder()
		return func() { copied.Replace(p).Start() }
	},
	"a standby that lags": func(p *harness.Postgres) func() {
		standby := p.StartStandby()
		standby.StopFollowing()
		standby.Stop()
		return func() { standby.Replace(p).Start().Promote() }
	},
}

// The backups are only moments old when they come back, so that silence cannot give them away.
func TestUnattendedRestoreOfPostgres(t *testing.T) {
	t.Parallel()
	each(t, backups, func(t *testing.T, take backup) {
		server := harness.StartPostgres(t, "wal_keep_size=64")
		witnessed, deserted := newScene(t, server.NewFleet(t)), newScene(t, server.NewFleet(t))
		running, gone := witnessed.found(), deserted.found()
		unbroken := witnessed.stream(running.WaitReserved(time.Minute))
		restore := take(server)
		witnessed.drawAll(running.Daemon)
		deserted.drawAll(gone.Daemon)
		deserted.vanish(gone)
		restore()

		newcomer := deserted.prepare()
		newcomer.Start()
		deserted.wantOnlyIDs(newcomer)
		deserted.recover(newcomer)

		waitFenced(t, witnessed.fleet)
		witnessed.wantOnlyIDs(running)
		witnessed.recover(running)
		unbroken.wantUnbroken("a restore")
	})
}

func TestUnattendedRestartOfPostgresBlocksNothing(t *testing.T) {
	t.Parallel()
	server := harness.StartPostgres(t)
	s := newScene(t, server.NewFleet(t))
	first, second := s.found(), s.prepare()
	s.drawAll(second.Start())
	streams := []*stream{s.stream(first.WaitReserved(time.Minute)), s.stream(second.WaitReserved(time.Minute))}
	for _, end := range []func(){server.Stop, server.Kill} {
		end()
		server.Start()
		newcomer := s.prepare()
		s.drawAll(newcomer.Start(), first.Daemon, second.Daemon)
		wantNoFence(t, s.fleet, newcomer.Daemon, first.Daemon, second.Daemon)
	}
	for _, unbroken := range streams {
		unbroken.wantUnbroken("restarts of the server")
	}
}

func TestAFleetOnPostgresStartsAtOnceAfterADay(t *testing.T) {
	t.Parallel()
	server := harness.StartPostgres(t)
	comebacks := map[string]func(*scene, member) member{
		"the same host": func(_ *scene, m member) member { m.Reboot(); return m },
		"a new host":    func(s *scene, _ member) member { return s.prepare() },
	}
	each(t, comebacks, func(t *testing.T, comeBack func(*scene, member) member) {
		s := newScene(t, server.NewFleet(t))
		s.timing = nil
		old := s.found()
		old.Stop()
		m := comeBack(s, old)
		m.Clock = harness.NewClock(t, 24*time.Hour)

		// A daemon that had waited for a witness would have blocked the counters, and nobody is there to lift that.
		s.drawAll(m.Start())
		wantNoFence(t, s.fleet, m.Daemon)
	})
}
