package faults

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

// drawKeys enters count keys of the pool links in the ledger.
func (v *values) drawKeys(d *harness.Daemon, count string) {
	v.t.Helper()
	v.keys.AddKeys(d.Socket, strings.Fields(d.Run("keys", "next", "links", "-n", count))...)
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

func TestRetiredExportImportedASecondTime(t *testing.T) {
	t.Parallel()
	old := harness.StartDaemon(t)
	createCounters(old)
	old.Stop()
	final := old.Run("export", "--retire", "--state-dir", old.StateDir)
	aged := regexp.MustCompile(`"exported_at": "\d{4}`).ReplaceAllString(final, `"exported_at": "2020`)
	load := func(t *testing.T, file string, flags ...string) (*harness.Daemon, string) {
		d := harness.StartDaemon(t)
		result := d.Exec(harness.Command{Args: append([]string{"import"}, flags...), Stdin: file})
		check(t, result.Err())
		return d, result.Stdout
	}

	t.Run("a margin works with nothing blocked", func(t *testing.T) {
		v := newValues(t)
		heir, _ := load(t, final)
		v.drawKeys(heir, "1000")
		second, said := load(t, final)
		second.Run("recover", "--margin", "100000")
		v.drawKeys(second, "1000")
		check(t, lacks(said, "Treated as final", "recover"))
	})
	t.Run("an old file is final only if vouched for", func(t *testing.T) {
		d, said := load(t, aged)
		check(t, failure(d.Try("keys", "next", "links"), "BLOCKED"), lacks(said, "--final", "2020"))
		d, said = load(t, aged, "--final")
		check(t, d.Try("keys", "next", "links").Err(), lacks(said, "Treated as final"))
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
	for range 2 { // The second run must not skip the other counter again.
		check(t, failure(d.Try("recover", "--margin", "50000000"), "badge", "--margin badge=N"))
	}
	check(t, lacks(d.Run("sequence", "next", "orders"), "50000001"), failure(d.Try("sequence", "next", "badge"), "BLOCKED"))
	check(t, failure(d.Try("recover", "--margin", "bagde=2000"), "bagde"))
	d.Run("recover", "--margin", "badge=2000")
	check(t, lacks(d.Run("sequence", "next", "badge"), "2001"))
}

func TestDefaultMarginAfterAWipeSparesA32BitSequence(t *testing.T) {
	t.Parallel()
	p, v := startPair(t), newValues(t)
	p.home.Run("sequence", "create", "rows", "--max", "2147483647")
	p.home.Run("sequence", "advance", "rows", "1100000000")
	v.drawAll(p.away, p.home)
	p.consul.Wipe()
	v.wantBlocked(p.away, p.home)

	check(t, failure(p.home.Try("recover"), "rows", "stays blocked"))
	v.drawAll(p.away, p.home)
	p.home.Run("recover", "--margin", "rows=1000")
	harness.Eventually(t, "the other daemon's status", func() error {
		if p.away.Status().Blocked {
			return errors.New("it is still blocked")
		}
		return nil
	})
	check(t, lacks(p.away.Run("sequence", "next", "rows"), "1100001001"))
}

func TestOlderDaemonDropsNoFlagSilently(t *testing.T) {
	t.Parallel()
	released := harness.NewDaemon(t)
	today := released.Binary
	released.Binary = harness.ReleasedBinary(t)
	released.Start().WaitReady()
	released.Binary = today // for the commands
	createCounters(released)

	check(t, failure(released.Try("recover", "--margin", "10"), "too old"))
	check(t, lacks(released.Try("recover", "--margin", "10", "--margin", "orders=5").Stderr, `BAD_REQUEST: "counter_margin"`))
	check(t, lacks(released.Try("recover", "--all").Stderr, `BAD_REQUEST: "all"`))
	check(t, failure(released.Exec(harness.Command{Args: []string{"import", "--final"}, Stdin: released.Run("export")}), "too old"))
}
