package cli_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestRetiringMovesAnEmbeddedStoreToConsul(t *testing.T) {
	t.Parallel()
	old := harness.StartDaemon(t, "--machines", "7")
	old.Run("sequence", "create", "orders", "--block", "1")
	old.Run("keys", "create", "links")
	keys, id := old.Run("keys", "next", "links", "-n", "100"), old.Run("next")
	wantOutput(t, old.Run("sequence", "next", "orders", "-n", "2"), "1\n2\n")
	wantFailure(t, old.Try("export", "--retire", "--state-dir", old.StateDir), 1, old.StateDir)
	old.Stop()
	final := old.Run("export", "--retire", "--state-dir", old.StateDir)

	moved := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags("--machines", "7")...)
	// An export may have passed through an editor on Windows.
	file := writeFile(t, moved, "final.json", "\uFEFF"+strings.ReplaceAll(final, "\n", "\r\n"))
	wantText(t, moved.Run("import", "--final", file), "sequences 1, pools 1")
	wantOutput(t, moved.Run("sequence", "next", "orders"), "3\n")
	wantLines(t, keys+moved.Run("keys", "next", "links", "-n", "100"), 200, `[\w-]{6}`)
	rising(t, id+moved.Run("next"), 2)
	wantText(t, moved.Try("recover").Stdout, "Nothing is blocked")

	if code := old.Start().Wait(); code == 0 || !strings.Contains(old.Log(), "retired") {
		t.Errorf("the retired folder gave the exit code %d", code)
	}
}

func TestABackupIsBlockedUntilRecovered(t *testing.T) {
	t.Parallel()
	lost := harness.StartDaemon(t)
	lost.Run("sequence", "create", "orders", "--block", "1")
	lost.Run("sequence", "next", "orders", "-n", "10")
	backup := lost.Run("export")

	d := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags("--lease-ttl", "6s")...)
	wantFailure(t, d.Exec(harness.Command{Args: []string{"import"}, Stdin: backup[:len(backup)/2]}), 2, "ends too soon")
	wantText(t, d.Exec(harness.Command{Args: []string{"import"}, Stdin: backup}).Stdout, "sequences 1", "idgen recover")
	wantText(t, d.Run("sequence", "show"), "BLOCKED")

	wantText(t, d.Run("recover", "--dry-run", "--margin", "500"), "without --dry-run", "sequence orders 11", " 511")
	if plan := parseJSON[protocol.Recovery](t, d.Run("recover", "--dry-run", "--margin", "500", "--json")); !plan.Blocked || plan.Applied {
		t.Errorf("got %+v", plan)
	}
	plain, vouched := d.Try("recover"), d.Try("recover", "--nothing-lost")
	wantText(t, plain.Stdout+plain.Stderr, "sequence orders 11", "an hour", "--margin N", "--seen FILE")
	wantText(t, vouched.Stderr, "leaves blocked the sequence orders")
	if plain.Code != 2 || vouched.Code != 1 {
		t.Errorf("the exit codes are %d and %d, want 2 and 1", plain.Code, vouched.Code)
	}
	wantFailure(t, d.Try("recover", "--nothing-lost", "--margin", "5"), 2, "nothing-lost")
	wantFailure(t, d.Try("sequence", "next", "orders"), 1, "BLOCKED", "idgen recover")

	wantText(t, d.Run("recover", "--margin", "500"), "Recovered")
	wantOutput(t, d.Run("sequence", "next", "orders"), "511\n")
}

func TestRecoverGoesOnFromWhatADaemonRemembersAfterAWipe(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	d := harness.StartDaemon(t, consul.NewFleet().Flags("--lease-ttl", "6s")...)
	d.Run("sequence", "create", "orders", "--block", "1")
	d.Run("sequence", "next", "orders", "-n", "50")
	consul.Wipe()
	harness.Eventually(t, "the daemon notices", func() error {
		if !d.Status().Blocked {
			return errors.New("nothing is blocked")
		}
		return nil
	})
	wantText(t, d.Try("status").Stdout, "idgen recover")
	wantFailure(t, d.Try("recover", "--nothing-lost"), 1, "a daemon has seen")
	wantText(t, d.Run("recover", "--margin", "100"), "Recovered", "51 100 0 151")
	wantOutput(t, d.Run("sequence", "next", "orders"), "151\n")
}

func TestAdvanceTakesAFileOfNamesScopesAndValues(t *testing.T) {
	t.Parallel()
	const tenants = 3000
	d := harness.StartDaemon(t, harness.SharedConsul(t).NewFleet().Flags()...)
	d.Run("sequence", "create", "orders")
	d.Run("sequence", "create", "invoices", "--scoped", "--max-scopes", fmt.Sprint(tenants))
	wantOutput(t, d.Run("sequence", "next", "invoices", "--scope", "t7"), "1\n")
	var lines strings.Builder
	lines.WriteString("name,scope,value\norders,,500\n")
	for tenant := range tenants {
		fmt.Fprintf(&lines, "invoices,t%d,%d\n", tenant, 100*tenant+100)
	}
	advance := func(more string, flags ...string) harness.Result {
		return d.Exec(harness.Command{Args: append([]string{"sequence", "advance", "--file", "-"}, flags...), Stdin: lines.String() + more})
	}

	wantFailure(t, advance("invoices,another,5"), 1, "nothing was advanced", "max-scopes")
	wantFailure(t, advance("typo,5"), 1, "NOT_FOUND", "typo")
	wantFailure(t, advance("orders/a,5"), 2, "has no scopes")
	wantText(t, advance("", "--dry-run").Stdout, "would advance 3,001")
	wantFailure(t, d.Try("sequence", "show", "invoices", "--scope", "t0"), 1, "not in use")

	wantText(t, advance("").Stdout, "Advanced 3,001 sequences and scopes, 2,999 of them new")
	wantOutput(t, d.Run("sequence", "next", "orders"), "501\n")
	wantOutput(t, d.Run("sequence", "next", "invoices", "--scope", "t7"), "801\n")
	wantOutput(t, d.Run("sequence", "next", "invoices", "--scope", "t2999"), "300001\n")
	wantText(t, d.Run("sequence", "show", "invoices"), "3,000 of 3,000 scopes")
	wantText(t, advance("").Stdout, "Advanced 0 ")
}
