package faults

import (
	"errors"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// drawKeys enters count keys of the pool links in the ledger.
func (v *values) drawKeys(d *harness.Daemon, count string) {
	v.t.Helper()
	v.keys.AddKeys(d.Socket, strings.Fields(d.Run("keys", "next", "links", "-n", count, "--timeout", "1m"))...)
}

func TestSkipOfAnExpiringPoolCarriesIntoLongerKeys(t *testing.T) {
	t.Parallel()
	lost, v := startPlain(t), newValues(t)
	lost.Run("keys", "create", "links", "--alphabet", "digits", "--ttl", "30d")
	backup := lost.Run("export")
	v.drawKeys(lost, "1050000")

	d := harness.StartDaemon(t)
	d.Import(backup)
	d.Run("recover", "--margin", "5000000")
	v.drawKeys(d, "10000")
}

// drawCounters is drawAll without IDs, for a daemon of another fleet.
func (v *values) drawCounters(d *harness.Daemon) {
	v.t.Helper()
	conn := d.Dial()
	for range 3 {
		harness.Eventually(v.t, "values of every counter", func() error { return errors.Join(v.tryCounters(conn)...) })
	}
}

func importFinal(d *harness.Daemon, file string) harness.Result {
	return d.Exec(harness.Command{Args: []string{"import", "--final"}, Stdin: file})
}

func TestRetiredExportImportedASecondTime(t *testing.T) {
	t.Parallel()
	old := harness.StartDaemon(t)
	createCounters(old)
	old.Stop()
	retired := old.Try("export", "--retire", "--state-dir", old.StateDir)
	check(t, retired.Err(), lacks(retired.Stderr, "import --final"), lacks(retired.Stdout, "import --final"))

	each(t, map[string]func(*testing.T, *values, *harness.Consul, *harness.Daemon){
		"into the same fleet": func(t *testing.T, v *values, _ *harness.Consul, heir *harness.Daemon) {
			check(t, importFinal(heir, retired.Stdout).Err())
			v.drawCounters(heir)
		},
		"into another fleet, without --final": func(t *testing.T, v *values, consul *harness.Consul, _ *harness.Daemon) {
			second := harness.StartDaemon(t, consul.NewFleet().Flags()...)
			second.Import(retired.Stdout)
			check(t, failure(second.Try("keys", "next", "links"), "BLOCKED"))
			second.Run("recover", "--margin", "10000")
			v.drawCounters(second)
		},
		"after a restore that forgot the first": func(t *testing.T, v *values, consul *harness.Consul, heir *harness.Daemon) {
			heir.Kill()
			consul.Wipe()
			newcomer := harness.NewDaemon(t, heir.Flags...).Start().WaitListening()
			newcomer.Run("init")
			newcomer.Run("recover", "--margin", "10000")
			check(t, failure(importFinal(newcomer, retired.Stdout), "without --final"))
			newcomer.Import(retired.Stdout)
			newcomer.Run("recover", "--margin", "10000")
			v.drawCounters(newcomer)
		},
		"after a wipe that a daemon saw": func(t *testing.T, v *values, consul *harness.Consul, heir *harness.Daemon) {
			consul.Wipe()
			v.wantBlocked(heir)
			check(t, failure(importFinal(heir, retired.Stdout), "without --final"))
			heir.Run("recover", "--margin", "10000")
			v.drawCounters(heir)
		},
	}, func(t *testing.T, again func(*testing.T, *values, *harness.Consul, *harness.Daemon)) {
		consul, v := harness.StartConsul(t, harness.ConsulOptions{}), newValues(t)
		heir := harness.StartDaemon(t, consul.NewFleet().Flags(shortLease...)...)
		check(t, importFinal(heir, retired.Stdout).Err())
		v.drawCounters(heir)
		again(t, v, consul, heir)
	})
}

func TestMarginNeverUsesACounterUp(t *testing.T) {
	t.Parallel()
	lost := harness.StartDaemon(t)
	lost.Run("sequence", "create", "badge", "--max", "9999999")
	lost.Run("sequence", "create", "orders")
	d := harness.StartDaemon(t)
	d.Import(lost.Run("export"))

	check(t, failure(d.Try("recover", "--margin", "50000000", "--dry-run"), "badge", "--margin badge=N"))
	check(t, failure(d.Try("recover", "--margin", "50000000", "--allowance", "0"), "badge", "--margin badge=N"))
	check(t, failure(d.Try("sequence", "next", "badge"), "BLOCKED"))
	check(t, failure(d.Try("recover", "--margin", "bagde=2000"), "bagde"))
	d.Run("recover", "--margin", "badge=2000", "--allowance", "0") // This must leave the other counter alone.
	check(t, lacks(d.Run("sequence", "next", "badge"), "2001"), lacks(d.Run("sequence", "next", "orders"), "50000001"))
}

func TestALargeMarginAfterAWipeSparesABoundedSequence(t *testing.T) {
	t.Parallel()
	p, v := startPair(t), newValues(t)
	p.home.Run("sequence", "create", "rows", "--max", "1500000000")
	p.home.Run("sequence", "advance", "rows", "1100000000")
	v.drawAll(p.away, p.home)
	p.consul.Wipe()
	v.wantBlocked(p.away, p.home)

	check(t, failure(p.home.Try("recover", "--margin", "600000000"), "rows", "stays blocked"))
	v.drawAll(p.away, p.home)
	p.home.Run("recover", "--margin", "rows=1000", "--allowance", "0")
	harness.Eventually(t, "the other daemon's status", func() error {
		if p.away.Status().Blocked {
			return errors.New("it is still blocked")
		}
		return nil
	})
	check(t, lacks(p.away.Run("sequence", "next", "rows"), "1100001001"))
}
