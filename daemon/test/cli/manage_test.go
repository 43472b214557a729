package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

func TestScopes(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "plain")
	wantText(t, d.Run("sequence", "create", "orders", "--scoped", "--max-scopes", "3", "--start", "100", "--block", "1"), "0 of 3 scopes")
	next := func(scope string) harness.Result { return d.Try("sequence", "next", "orders", "--scope", scope) }
	wantOutput(t, next("a").Stdout+next("a").Stdout+next("b").Stdout, "100\n101\n100\n")
	var values protocol.Values
	d.HTTP().JSON(http.MethodGet, "/v1/sequences/orders/next?scope=b&count=2", "", &values)
	wantOutput(t, strings.Join(values.IDs, " "), "101 102")
	d.Run("sequence", "advance", "orders", "500", "--scope", "c")
	wantOutput(t, next("c").Stdout, "501\n")

	wantFailure(t, next("d"), 1, "EXHAUSTED", "max-scopes, 3", "sequence set orders --max-scopes")
	wantFailure(t, next("../x"), 2, "not a valid scope")
	wantFailure(t, d.Try("sequence", "next", "orders"), 2, "has scopes")
	wantFailure(t, d.Try("sequence", "next", "plain", "--scope", "a"), 2, "has no scopes")
	wantFailure(t, d.Try("sequence", "create", "other", "--max-scopes", "5"), 2, "--scoped")

	// A scope that is empty or misspelt must not stand for the whole family.
	wantFailure(t, d.Try("sequence", "delete", "orders", "--scope", "", "--yes"), 2, "not a valid scope")
	for _, query := range []string{"?scope=", "?scop=a"} {
		wantText(t, d.HTTP().Do(http.MethodDelete, "/v1/sequences/orders"+query, "").Problem().Code, "BAD_REQUEST")
	}
	d.Run("sequence", "delete", "orders", "--scope", "a", "--yes")
	wantFailure(t, d.Try("sequence", "show", "orders", "--scope", "a"), 1, "not in use")
	wantOutput(t, next("d").Stdout, "100\n")
	d.Run("sequence", "set", "orders", "--max-scopes", "4")
	wantOutput(t, next("a").Stdout, "102\n")

	moved := harness.StartDaemon(t)
	moved.Import(d.Run("export"))
	moved.Run("recover", "--margin", "orders=1000", "--margin", "plain=1")
	wantText(t, moved.Run("sequence", "show", "orders"), "orders 1100", "4 of 4 scopes")
	wantOutput(t, moved.Run("sequence", "next", "orders", "--scope", "c"), "1502\n")

	d.Run("sequence", "delete", "orders", "--yes")
	wantFailure(t, next("c"), 1, "NOT_FOUND")
	d.Run("sequence", "create", "orders", "--scoped", "--stride", "10")
	wantOutput(t, next("c").Stdout+next("new").Stdout, "511\n1\n")
	wantText(t, d.Run("sequence", "show", "orders"), "2 of 100,000 scopes")
}

func TestShowPagesAndFilters(t *testing.T) {
	t.Parallel()
	for store, flags := range map[string][]string{"embedded": nil, "consul": harness.SharedConsul(t).NewFleet().Flags()} {
		d := harness.StartDaemon(t, flags...)
		d.Run("sequence", "create", "family", "--scoped")
		for _, name := range []string{"a1", "b1", "b2", "b3", "b4", "c1"} {
			d.Run("sequence", "create", name)
			d.Run("sequence", "next", "family", "--scope", name)
		}
		d.Run("sequence", "delete", "b2", "--yes")
		d.Run("sequence", "delete", "family", "--scope", "b2", "--yes")
		for _, show := range []string{"sequence show", "sequence show family --scopes"} {
			page := func(flags string) string {
				list := parseJSON[protocol.Sequences](t, d.Run(strings.Fields(show+" --json --prefix b --limit 2 "+flags)...))
				var names string
				for _, s := range list.Sequences {
					names += strings.TrimPrefix(s.Name, "family") + s.Scope + " "
				}
				return names + "then " + list.NextAfter
			}
			if got := page("") + "; " + page("--after b3"); got != "b1 b3 then b3; b4 then " {
				t.Errorf("%s on the %s store gave %q", show, store, got)
			}
		}
		wantText(t, d.Try("sequence", "show", "--limit", "1").Stderr, "--after a1")
	}
}

func TestSetAndDelete(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "orders", "--max", "2")
	d.Run("sequence", "next", "orders", "-n", "2")
	backup := d.Run("export")
	wantFailure(t, d.Try("sequence", "next", "orders"), 1, "EXHAUSTED", "sequence set")
	wantFailure(t, d.Try("sequence", "set", "orders", "--stride", "2"), 2, "stride, 1, cannot change, because")
	wantFailure(t, d.Try("sequence", "set", "orders"), 2, "--block")
	d.Run("sequence", "set", "orders", "--max", "100000", "--block", "1")
	wantOutput(t, d.Run("sequence", "next", "orders"), "3\n")
	wantFailure(t, d.Try("sequence", "delete", "orders"), 2, "--yes")
	wantText(t, d.Run("sequence", "delete", "orders", "--yes"), "Deleted the sequence orders")

	// A backup from before the delete does not undo it.
	d.Import(backup)
	d.Run("recover", "--margin", "10")
	for _, command := range []string{"next orders", "show orders", "advance orders 9", "set orders --block 2", "delete orders --yes"} {
		wantFailure(t, d.Try(strings.Fields("sequence "+command)...), 1, "NOT_FOUND")
	}
	wantFailure(t, d.Try("sequence", "create", "orders", "--max", "10"), 2, "was deleted", "higher max")
	d.Run("sequence", "create", "orders")
	wantOutput(t, d.Run("sequence", "next", "orders"), "14\n")

	d.Run("keys", "create", "links", "--filter=false", "--new") // After a recovery, a name may have had a past.
	wantText(t, d.Try("keys", "create", "links").Stderr, "nothing changed")
	wantFailure(t, d.Try("keys", "set", "links", "--prefix", "p"), 2, "prefix cannot change, because")
	words := writeFile(t, d, "words.txt", "\ufeff# ours\r\nAcme\r\ntwo words\r\n")
	result := d.Try("keys", "set", "links", "--max-length", "10", "--blocklist", words)
	wantText(t, result.Stdout+result.Stderr, "6 10", "on+1", `"two words"`)
	conn := d.Dial()
	for range 500 { // One key in sixteen is left out, and no reply may be empty for that.
		drawn, _, err := conn.Keys("links", 1)
		if err != nil || len(drawn) != 1 || strings.Trim(drawn[0], "-_") != drawn[0] {
			t.Fatalf("got %q and %v", drawn, err)
		}
	}
	d.Run("keys", "delete", "links", "--yes")
	wantFailure(t, d.Try("keys", "next", "links"), 1, "NOT_FOUND")
	wantOutput(t, d.Run("keys", "show", "--json"), `{"pools":[]}`+"\n")
}

func TestApply(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "other")
	writeFile(t, d, "words.txt", "acme\n")
	const declared = "[sequences.orders]\nstart = 1_000\nscoped = true\n[pools.links]\nttl = \"30d\"\nblocklist = \"words.txt\"\n"
	file := writeFile(t, d, "counters.toml", declared)
	wantText(t, d.Run("apply", file, "--dry-run"), "+ sequence orders: start 1000", "+ pool links", "blocklist of 1", "2 to create")
	wantFailure(t, d.Try("keys", "show", "links"), 1, "NOT_FOUND")
	wantText(t, d.Run("apply", file), "2 created, 0 changed")
	wantOutput(t, d.Run("apply", file), "0 created, 0 changed, 2 unchanged.\n")
	writeFile(t, d, "counters.toml", declared+"max_length = 9.0\n")
	wantText(t, d.Run("apply", file), "- pool links: length 6, max-length 8", "+ pool links: length 6, max-length 9", "1 changed, 1 unchanged")

	writeFile(t, d, "counters.toml", "[sequences.first]\n[sequences.other]\nstride = 2\n")
	wantFailure(t, d.Try("apply", file), 2, "nothing was applied", `counters.toml:2: sequence "other"`, "stride")
	wantFailure(t, d.Try("sequence", "show", "first"), 1, "NOT_FOUND")
	d.Run("sequence", "next", "other")

	for text, want := range map[string]string{
		"[sequences.a]\nstarts = 1":   "did you mean start?",
		"[sequence.a]":                "[sequences.NAME]",
		"[sequences.eu.orders]":       "has a dot in quotes",
		"[sequences.a]\nmax = -1":     "[sequences.a]: max:",
		"[sequences.a]\nmax = 9e18":   "not a whole number",
		"[pools.a]\nprefix = 007":     "counters.toml:2",
		"[pools.a]\nblocklist = 'no'": "cannot read the blocklist",
	} {
		wantFailure(t, d.Try("apply", writeFile(t, d, "counters.toml", text)), 2, want)
	}
}
