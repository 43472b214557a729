package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// wantStoreUnchanged fails the test if, by its end, a key was added anywhere or a counter was written.
func wantStoreUnchanged(t *testing.T, consul *harness.Consul) {
	describe := func() (records []string) {
		pairs, _, err := consul.API.KV().List("", nil)
		must(t, err)
		for _, pair := range pairs {
			if strings.Contains(pair.Key, "/machines/") || strings.HasSuffix(pair.Key, "/pulse") {
				pair.ModifyIndex = 0 // renewals and beats go on
			}
			records = append(records, fmt.Sprint(pair.Key, "@", pair.ModifyIndex))
		}
		return records
	}
	before := describe()
	t.Cleanup(func() {
		if after := describe(); !slices.Equal(before, after) {
			t.Errorf("the store changed from %q to %q", before, after)
		}
	})
}

// startWatched starts a daemon with a sequence and a pool, whose store must stay as it is.
func startWatched(t *testing.T) (*harness.Daemon, *harness.HTTP) {
	consul := harness.StartConsul(t, harness.ConsulOptions{})
	d, tcp := newOnTCP(t, consul.NewFleet().Flags("--http-ids")...)
	createCounters(t, d.Start().WaitReady())
	wantStoreUnchanged(t, consul)
	return d, tcp
}

func TestBadNamesChangeNothing(t *testing.T) {
	t.Parallel()
	d, _ := startWatched(t)
	conn, web := d.Dial(), d.HTTP()
	for _, name := range []string{"a//b", "../x", "../fleet", "", strings.Repeat("n", 1000), "a..b", "orders ", "orders?cas=0", "é", "\xff\x00\n"} {
		_, err := conn.Sequence(name, 1)
		wantRefusal(t, err, protocol.BadRequest, "name")
		_, _, err = conn.Keys(name, 1)
		wantRefusal(t, err, protocol.BadRequest, "name")

		for _, kind := range []string{"/v1/sequences/", "/v1/keys/"} {
			path := kind + url.PathEscape(name)
			wantProblem(t, web.Do(http.MethodPut, path, "{}"), 400, "BAD_REQUEST")
			wantProblem(t, web.Get(path+"/next"), 400, "BAD_REQUEST")
		}
	}
	for _, name := range []string{"a//b", "../x", "", strings.Repeat("n", 1000)} {
		for _, kind := range []string{"sequence", "keys"} {
			wantFailure(t, d.Try(kind, "create", name), "name")
			wantFailure(t, d.Try(kind, "next", name), "name")
		}
	}
	// Unescaped, such a name must not be tidied into the path of another.
	for _, path := range []string{"/v1/sequences/a//b", "/v1/sequences/../keys/x", "/v1/sequences/x/../y", "/v1/keys//x"} {
		if reply := web.Do(http.MethodPut, path, "{}"); reply.Status/100 != 4 || reply.Problem().Message == "" {
			t.Errorf("PUT %s: %+v", path, reply)
		}
	}

	for _, command := range [][]string{{"sequence", "next", "ordres"}, {"sequence", "advance", "ordres", "5"}, {"keys", "next", "ordres"}} {
		wantFailure(t, d.Try(command...), "ordres")
	}
	for _, path := range []string{"/v1/sequences/links/next", "/v1/sequences/links", "/v1/keys/orders/next", "/v1/keys/orders"} {
		wantProblem(t, web.Get(path), 404, "NOT_FOUND")
	}
}

func TestBadCountsAndLengthsChangeNothing(t *testing.T) {
	t.Parallel()
	d, _ := startWatched(t)
	conn, web := d.Dial(), d.HTTP()
	for _, count := range []uint32{0, protocol.MaxCount + 1} {
		_, err := conn.Sequence("orders", count)
		wantRefusal(t, err, protocol.BadRequest, "count")
		_, _, err = conn.Keys("links", count)
		wantRefusal(t, err, protocol.BadRequest, "count")
	}
	for path := range issuingRoutes {
		for _, count := range []string{"0", "-1", "10001", "1.5", "many", "4294967297", "18446744073709551617"} {
			wantProblem(t, web.Get(path+"count="+count), 400, "BAD_REQUEST")
		}
	}
	for _, path := range []string{"tokens?length=15", "tokens?length=129", "tokens?length=288", "tokens?alphabet=runes", "uuids?version=5", "ids?after=-1"} {
		wantProblem(t, web.Get("/v1/"+path), 400, "BAD_REQUEST")
	}
	for path, bodies := range map[string][]string{
		"/v1/sequences/new": {`{`, `{"stride":"0"}`, `{"start":"10","max":"5"}`, `{"start":"-1"}`, `{"begin":"5"}`},
		"/v1/keys/new": {`{"length":3}`, `{"length":11}`, `{"length":0}`, `{"length":7,"max_length":6}`, `{"length":5,"alphabet":"digits"}`,
			`{"alphabet":"printable"}`, `{"ttl_ms":-1}`, `{"prefix":"a\nb"}`},
	} {
		for _, body := range bodies {
			wantProblem(t, web.Do(http.MethodPut, path, body), 400, "BAD_REQUEST")
		}
	}
	wantProblem(t, web.Do(http.MethodPost, "/v1/import", `{"format":`), 400, "BAD_REQUEST")
}

func TestNobodyAdministersOverTCP(t *testing.T) {
	t.Parallel()
	d, tcp := startWatched(t)
	for _, request := range []struct{ method, path, body string }{
		{http.MethodPut, "/v1/sequences/new", "{}"},
		{http.MethodPut, "/v1/keys/new", "{}"},
		{http.MethodPatch, "/v1/sequences/new", `{"block":"5"}`},
		{http.MethodPatch, "/v1/keys/new", `{"max_length":9}`},
		{http.MethodDelete, "/v1/sequences/new", ""},
		{http.MethodDelete, "/v1/keys/new", ""},
		{http.MethodPost, "/v1/apply", "{}"},
		{http.MethodPost, "/v1/sequences/orders/advance", `{"value":"5000"}`},
		{http.MethodGet, "/v1/export", ""},
		{http.MethodPost, "/v1/import", d.Run("export")},
		{http.MethodGet, "/v1/recover", ""},
		{http.MethodPost, "/v1/recover", ""},
		{http.MethodPost, "/v1/fleet/init", ""},
		{http.MethodPost, "/v1/fleet/raise?lease_ttl_ms=120000", ""},
		{http.MethodGet, "/v1/fleet/reclaim/4", ""},
		{http.MethodPost, "/v1/fleet/reclaim/4", ""},
		{http.MethodPost, "/v1/fleet/set-aside", ""},
		{http.MethodGet, "/v1/fleet/lower-fence", ""},
		{http.MethodPost, "/v1/fleet/lower-fence", ""},
	} {
		wantProblem(t, tcp.Do(request.method, request.path, request.body), 403, "FORBIDDEN")
	}
}

func TestOnlyTheOwnerFoundsTheFleet(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t)
	const owner, stranger = harness.Nobody - 1, harness.Nobody
	fleet := newFleet(t)
	d := harness.NewDaemon(t, fleet.Flags()...)
	d.User = owner
	waitNotReady(t, d.Start(), "idgen init")
	initAs := func(user int) harness.Result { return d.Exec(harness.Command{Args: []string{"init"}, User: user}) }

	wantFailure(t, initAs(stranger), "root")
	wantNoRecords(t, fleet)
	wantMentions(t, initAs(owner).Stdout, "Founded the fleet")
}

func TestAnotherUserDrawsButDoesNotAdminister(t *testing.T) {
	t.Parallel()
	harness.NeedRoot(t)
	const owner, stranger = harness.Nobody - 1, harness.Nobody
	d := harness.NewDaemon(t, newFleet(t).Flags()...)
	d.User = owner
	createCounters(t, d.Start().WaitReady())
	backup := d.Run("export")
	as := func(user int, command string) harness.Result {
		return d.Exec(harness.Command{Args: strings.Fields(command), Stdin: backup, User: user})
	}
	administration := []string{
		"sequence create new", "keys create new", "sequence advance orders 5000", "recover --nothing-lost", "init",
		"fleet raise --lease-ttl 2m", "fleet reclaim 4 --yes", "fleet lower-fence --yes", "export", "import",
	}

	counters := func() string { return d.HTTP().Get("/v1/sequences").Body + d.HTTP().Get("/v1/keys").Body }
	before := counters()
	for _, command := range administration {
		result := as(stranger, command)
		if wantFailure(t, result, "root"); result.Stdout != "" {
			t.Errorf("%s printed %q", command, result.Stdout)
		}
	}
	if after := counters(); after != before {
		t.Errorf("the counters changed from %s to %s", before, after)
	}

	allowed := map[int][]string{
		stranger: {"next", "uuid", "objectid", "token", "sequence next orders", "keys next links", "status"},
		owner:    administration,
	}
	// The owner comes last, since its import blocks the counters.
	for _, user := range []int{stranger, owner} {
		for _, command := range allowed[user] {
			if result := as(user, command); result.Code != 0 {
				t.Errorf("user %d: %s: %+v", user, command, result)
			}
		}
	}
}
