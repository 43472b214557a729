package e2e

import (
	"encoding/json"
	"maps"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

const httpToken = "open-sesame-0123456789"

// newOnTCP prepares a daemon that listens on TCP behind a token, and a client that has the token.
func newOnTCP(t *testing.T, flags ...string) (*harness.Daemon, *harness.HTTP) {
	addr, tokenFile := harness.FreeAddr(t), filepath.Join(harness.Dir(t), "token")
	writeFile(t, tokenFile, httpToken+"\n")
	tcp := harness.NewHTTP(t, "tcp", addr)
	tcp.Header.Set("Authorization", "Bearer "+httpToken)
	return harness.NewDaemon(t, append(flags, "--http", addr, "--http-token-file", tokenFile)...), tcp
}

func getValues(t *testing.T, client *harness.HTTP, path string) []string {
	t.Helper()
	var values protocol.Values
	client.JSON(http.MethodGet, path, "", &values)
	return values.IDs
}

func wantProblem(t *testing.T, reply harness.Reply, status int, code string) {
	t.Helper()
	if problem := reply.Problem(); reply.Status != status || problem.Code != code || problem.Message == "" {
		t.Errorf("got %d %.300s, want %d %s", reply.Status, reply.Body, status, code)
	}
}

func createCounters(t *testing.T, d *harness.Daemon) {
	t.Helper()
	d.HTTP().JSON(http.MethodPut, "/v1/sequences/orders", "{}", nil)
	d.HTTP().JSON(http.MethodPut, "/v1/keys/links", "{}", nil)
}

// issuingRoutes holds the form of each route's values. A count may be appended to each path.
var issuingRoutes = map[string]string{
	"/v1/ids?":                              `^[1-9]\d{14,18}$`,
	"/v1/uuids?":                            `^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`,
	"/v1/uuids?version=4&":                  `^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`,
	"/v1/objectids?":                        `^[0-9a-f]{24}$`,
	"/v1/tokens?":                           `^[0-9A-Za-z]{32}$`,
	"/v1/tokens?length=16&alphabet=digits&": `^\d{16}$`,
	"/v1/tokens?alphabet=printable&":        `^[!-~]{32}$`,
	"/v1/sequences/orders/next?":            `^[1-9]\d*$`,
	"/v1/keys/links/next?":                  `^[A-Za-z0-9_-]{6}$`,
}

var showingRoutes = []string{
	"/v1/decode?id=1", "/v1/bounds?from=now", "/v1/status", "/v1/machines", "/v1/callers",
	"/v1/sequences", "/v1/sequences/orders", "/v1/keys", "/v1/keys/links",
}

func TestRoutesOnTheSocketAndOnTCP(t *testing.T) {
	t.Parallel()
	d, tcp := newOnTCP(t, newFleet(t).Flags("--http-ids")...)
	createCounters(t, d.Start().WaitReady())
	for path, form := range issuingRoutes {
		var ledger harness.Ledger
		pattern := regexp.MustCompile(form)
		check := func(values []string, count int) {
			t.Helper()
			ledger.AddKeys(path, values...)
			if len(values) != count || slices.ContainsFunc(values, func(value string) bool { return !pattern.MatchString(value) }) {
				t.Errorf("%s: got %d values, want %d of the form %s: %q", path, len(values), count, form, values[:min(len(values), 5)])
			}
		}
		check(getValues(t, d.HTTP(), path+"count=10000"), protocol.MaxHTTPCount)
		for _, client := range []*harness.HTTP{d.HTTP(), tcp} {
			check(getValues(t, client, path), 1)
			for _, noData := range []string{"", "{}"} {
				var posted protocol.Values
				client.JSON(http.MethodPost, path+"count=2", noData, &posted)
				check(posted.IDs, 2)
			}
			client.Header.Set("Accept", "text/plain")
			reply := client.Get(path + "count=3")
			client.Header.Del("Accept")
			check(strings.Fields(reply.Body), 3)
			if got := reply.Header.Get("Cache-Control"); got != "no-store" {
				t.Errorf("%s: Cache-Control is %q", path, got)
			}
		}
		must(t, ledger.Check())
	}

	for _, client := range []*harness.HTTP{d.HTTP(), tcp} {
		for _, path := range showingRoutes {
			if reply := client.Get(path); reply.Status != http.StatusOK || !json.Valid([]byte(reply.Body)) {
				t.Errorf("%s: %+v", path, reply)
			}
		}
		wantProblem(t, client.Do(http.MethodPost, "/v1/ids", `{"count":2}`), 400, "BAD_REQUEST")
		wantMentions(t, client.Get("/openapi.yaml").Body, "openapi:", "/v1/ids")
		wantProblem(t, client.Get("/v1/absent"), 404, "NOT_FOUND")
		wantProblem(t, client.Get("/v1/ids?shard=1"), 501, "UNSUPPORTED")
		wantProblem(t, client.Do(http.MethodPost, "/v1/sequences/orders", ""), 405, "METHOD_NOT_ALLOWED")
	}
}

func TestTCPNeedsTheTokenForAllButHealth(t *testing.T) {
	t.Parallel()
	d, tcp := newOnTCP(t, "--http-ids")
	createCounters(t, d.Start().WaitReady())
	for _, credentials := range []string{"", "Bearer ", "Bearer wrong", "Bearer " + httpToken[1:], "Bearer " + httpToken + "0", httpToken} {
		tcp.Header.Set("Authorization", credentials)
		for path := range issuingRoutes {
			wantProblem(t, tcp.Get(path), 401, "UNAUTHORIZED")
			wantProblem(t, tcp.Do(http.MethodPost, path, ""), 401, "UNAUTHORIZED")
		}
		for _, path := range showingRoutes {
			wantProblem(t, tcp.Get(path), 401, "UNAUTHORIZED")
		}
		for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
			if reply := tcp.Get(path); reply.Status != http.StatusOK {
				t.Errorf("%s: %+v", path, reply)
			}
		}
	}
}

func TestTCPIssuesNothingUnlessAskedTo(t *testing.T) {
	t.Parallel()
	d, tcp := newOnTCP(t)
	createCounters(t, d.Start().WaitReady())
	for path := range issuingRoutes {
		reply := tcp.Get(path)
		wantProblem(t, reply, 403, "FORBIDDEN")
		wantMentions(t, reply.Body, "http-ids")
		wantProblem(t, tcp.Do(http.MethodPost, path, ""), 403, "FORBIDDEN")
	}
	tcp.JSON(http.MethodGet, "/v1/status", "", nil)
}

func TestDecodeAndBoundsAnswerAsTheCommandsDo(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t, "--layout", "js53")
	id := strings.TrimSpace(d.Run("next"))
	for path, args := range map[string][]string{
		"/v1/decode?id=" + id:                              {"decode", id},
		"/v1/bounds?from=2030-03":                          {"bounds", "2030-03"},
		"/v1/bounds?from=2030-03-01T09:00+0100&to=2030-04": {"bounds", "2030-03-01T09:00+0100", "2030-04"},
	} {
		var got, want map[string]any
		d.HTTP().JSON(http.MethodGet, path, "", &got)
		must(t, json.Unmarshal([]byte(d.Run(append(args, "--json")...)), &want))
		if !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	}
	for _, path := range []string{
		"/v1/decode", "/v1/decode?id=1e18", "/v1/decode?id=1&id=2",
		"/v1/bounds", "/v1/bounds?from=03/04/2030", "/v1/bounds?from=now&until=2040-01", "/v1/bounds?from=2031-01&to=2030-01",
	} {
		wantProblem(t, d.HTTP().Get(path), 400, "BAD_REQUEST")
	}
}
