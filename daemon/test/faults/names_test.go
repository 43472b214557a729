package faults

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// The tests here are about names that the store has forgotten, or that change hands.

func writeBeside(t *testing.T, d *harness.Daemon, name, text string) string {
	path := filepath.Join(d.Dir, name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// forgottenNames is a fleet whose store has gone back to before the sequence orders and the pool links were
// created. The only daemon that knew them is gone, and a newcomer stands in its place.
type forgottenNames struct {
	*values
	newcomer    *harness.Daemon
	declaration string // of both
	backup      string // from just after they were created
}

func forgetNames(t *testing.T) forgottenNames {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	flags := consul.NewFleet().Flags("--lease-ttl", "3s", "--clock-tolerance", "1s")
	lost, f := harness.StartDaemon(t, flags...), forgottenNames{values: newValues(t)}
	snapshot, taken := consul.Snapshot(), time.Now()
	// A pool of digits is small, so keys under two secrets are sure to meet.
	f.declaration = writeBeside(t, lost, "names.toml", "[sequences.orders]\n[pools.links]\nalphabet = \"digits\"\n")
	lost.Run("apply", f.declaration)
	f.backup = lost.Run("export")
	f.drawNames(lost)
	lost.Kill()
	waitOutdated(taken)
	consul.Restore(snapshot)
	f.newcomer = harness.NewDaemon(t, flags...).Start().WaitListening()
	harness.Eventually(t, "a doubt", func() error { return lacks(strconv.FormatBool(f.newcomer.Status().Blocked), "true") })
	return f
}

// waitOutdated waits until a snapshot is too old to vouch for itself, in a fleet whose lease-ttl is at most 6 s.
func waitOutdated(taken time.Time) { time.Sleep(time.Until(taken.Add(3 * time.Second))) }

func (v *values) drawNames(d *harness.Daemon) {
	v.t.Helper()
	v.drawKeys(d, "10000")
	runs, err := d.Dial().Sequence("orders", 10_000)
	check(v.t, err)
	v.orders.Add(d.Socket, runs...)
}

func (f forgottenNames) wantNamesBlocked() {
	f.t.Helper()
	check(f.t, failure(f.newcomer.Try("sequence", "next", "orders"), "BLOCKED"), failure(f.newcomer.Try("keys", "next", "links"), "BLOCKED"))
}

func TestForgottenNamesRepeatNothing(t *testing.T) {
	t.Parallel()
	each(t, map[string]func(*testing.T, forgottenNames){
		"created after the recovery": func(t *testing.T, f forgottenNames) {
			f.newcomer.Run("recover", "--margin", "10000")
			check(t, lacks(f.newcomer.Try("apply", f.declaration).Stderr, "orders starts past", "links starts past", "--new"))
			f.newcomer.Run("sequence", "create", "fresh", "--new")
			if first := f.newcomer.Run("sequence", "next", "fresh"); first != "1\n" {
				t.Errorf("a new name starts at %q", first)
			}
		},
		"created while the fleet is blocked, and called new": func(t *testing.T, f forgottenNames) {
			calledNew := strings.ReplaceAll(string(readFile(t, f.declaration)), "]\n", "]\nnew = true\n")
			check(t, lacks(f.newcomer.Try("apply", writeBeside(t, f.newcomer, "new.toml", calledNew)).Stderr, "starts blocked"))
			f.wantNamesBlocked()
			f.newcomer.Run("recover", "--margin", "10000")
		},
		"created after a recovery that had no general margin": func(t *testing.T, f forgottenNames) {
			f.newcomer.Run("sequence", "create", "kept")
			f.newcomer.Run("recover", "--seen", writeBeside(t, f.newcomer, "seen.csv", "kept,0\n"))
			check(t, lacks(f.newcomer.Try("apply", f.declaration).Stderr, "starts blocked", "--margin orders=N"))
			check(t, failure(f.newcomer.Try("recover", "--nothing-lost"), "orders", "links"))
			f.wantNamesBlocked()
			f.newcomer.Run("recover", "--margin", "orders=10000", "--margin", "links=10000")
		},
		"created again, and then imported": func(_ *testing.T, f forgottenNames) {
			f.newcomer.Run("recover", "--margin", "10000")
			f.newcomer.Run("apply", f.declaration)
			f.drawNames(f.newcomer)
			f.newcomer.Import(f.backup)
			f.wantNamesBlocked()
			f.newcomer.Run("recover", "--margin", "10000")
		},
	}, func(t *testing.T, story func(*testing.T, forgottenNames)) {
		f := forgetNames(t)
		story(t, f)
		f.drawNames(f.newcomer)
	})
}

func TestANameThatABackupLacksStartsBlocked(t *testing.T) {
	t.Parallel()
	lost, v := harness.StartDaemon(t), newValues(t)
	backup := lost.Run("export")
	createCounters(lost)
	v.drawAll(lost)

	d := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags()...)
	d.Import(backup)
	createCounters(d)
	check(t, failure(d.Try("sequence", "next", "orders"), "BLOCKED"))
	d.Run("recover", "--margin", "10000")
	v.drawCounters(d)
}

func TestANameStaysAPlainSequenceOrAFamily(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags()...)
	d.Run("sequence", "create", "tenants", "--scoped")
	d.Run("sequence", "next", "tenants", "--scope", "a")
	d.Run("sequence", "create", "orders")
	for name, other := range map[string]string{"tenants": "--scoped=false", "orders": "--scoped"} {
		d.Run("sequence", "delete", name, "--yes")
		check(t, lacks(d.Try("sequence", "create", name, other).Stderr, "BAD_REQUEST", "plain sequence and a family", "another name"))
	}
}

func TestAMoveDoesNotSettleAnEarlierLoss(t *testing.T) {
	t.Parallel()
	lost, pending := harness.StartDaemon(t), harness.StartDaemon(t)
	lost.Run("sequence", "create", "orders")
	pending.Import(lost.Run("export"))

	moved := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags()...)
	moved.Import(pending.Run("export"))
	check(t, failure(moved.Try("recover", "--margin", "1"), "orders"), lacks(moved.Try("sequence", "create", "forgotten").Stderr, "starts blocked"))
}
