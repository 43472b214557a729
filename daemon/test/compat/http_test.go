package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// request is a call of one route that the release describes.
type request struct {
	method, path, body string
	operation          *openapi3.Operation
}

// bodies holds the body of each route that takes one.
var bodies = map[string]string{
	"PUT /v1/sequences/{name}":          `{"start":"1","stride":"1"}`,
	"PATCH /v1/sequences/{name}":        `{"max":"9223372036854775807"}`,
	"POST /v1/sequences/{name}/advance": `{"value":"5000"}`,
	"PUT /v1/keys/{name}":               `{"length":6,"alphabet":"base64url","ttl_ms":3600000}`,
	"PATCH /v1/keys/{name}":             `{"max_length":8}`,
	"POST /v1/apply":                    `{"sequences":{"declared":{"start":"7"}}}`,
}

// examples holds a value for each parameter whose description allows too much to guess one.
var examples = map[string]any{"scope": "acme", "prefix": "i", "from": "now", "to": "2040-01-01", "counter_margin": "orders=10", "margin": 10}

func TestRoutesStillWork(t *testing.T) {
	t.Parallel()
	addr, tokenFile := harness.FreeAddr(t), filepath.Join(harness.Dir(t), "token")
	check(t, os.WriteFile(tokenFile, []byte("sesame\n"), 0o600))
	tcp := harness.NewHTTP(t, "tcp", addr)
	tcp.Header.Set("Authorization", "Bearer sesame")
	// The daemons' numbers differ, since an import takes the numbers that it names from their holders.
	before := released.startWithCounters(t, "--layout", everyField, "--machines", "0-15")
	now := today.newDaemon(t, "--layout", everyField, "--machines", "16-31", "--http", addr, "--http-ids", "--http-token-file", tokenFile).Start().WaitReady()
	// Both daemons get the same pool, since an import refuses one with another secret.
	before.Run("sequence", "advance", "invoices", "5", "--scope", "acme")
	export := before.Run("export")
	for _, d := range []*harness.Daemon{before, now} {
		d.Import(export)
		d.Run("recover", "--margin", "10")
	}
	for _, r := range releasedRequests(t, before) {
		t.Run(r.method+" "+r.path, func(t *testing.T) {
			before, now := before, now
			switch r.path {
			case "/v1/import":
				r.body = export
			case "/v1/import?final=true": // A store that has taken in a backup takes no file as final.
				r.body = retiredExport(t)
				before, now = released.startWithCounters(t), today.startWithCounters(t)
			}
			want := before.HTTP().Do(r.method, r.path, r.body)
			check(t, answersWith(want, http.StatusOK))
			r.compare(t, now.HTTP().Do(r.method, r.path, r.body), want)
			if !slices.Contains(r.operation.Tags, "admin") && r.path != "/v1/callers" { // That lists no processes over TCP.
				r.compare(t, tcp.Do(r.method, r.path, r.body), want)
			}
		})
	}
}

// releasedRequests calls each route of the daemon's description with the parameters that it needs, and then with each of the others.
func releasedRequests(t *testing.T, d *harness.Daemon) []request {
	t.Helper()
	description, err := openapi3.NewLoader().LoadFromData([]byte(d.HTTP().Get("/openapi.yaml").Body))
	check(t, err)
	var all []request
	for _, pattern := range slices.Sorted(maps.Keys(description.Paths.Map())) {
		operations := description.Paths.Value(pattern).Operations()
		for _, method := range slices.Sorted(maps.Keys(operations)) {
			for _, query := range queries(operations[method]) {
				if pattern != removedRoute {
					all = append(all, request{method, pathOf(pattern, query), bodies[method+" "+pattern], operations[method]})
				}
			}
		}
	}
	// An import blocks the counters until the recovery, and nothing can follow a deletion.
	stage := func(r request) int {
		return slices.IndexFunc([]string{"POST /v1/import", "GET /v1/recover", "POST /v1/recover", "DELETE"}, func(start string) bool {
			return strings.HasPrefix(r.method+" "+r.path, start)
		})
	}
	slices.SortStableFunc(all, func(a, b request) int { return stage(a) - stage(b) })
	return all
}

// retiredExport returns the export of a store of the release that will issue nothing more.
func retiredExport(t *testing.T) string {
	t.Helper()
	d := released.newDaemon(t).Start().WaitReady()
	d.Run("sequence", "create", "moved")
	d.Stop()
	return d.Run("export", "--retire", "--state-dir", d.StateDir)
}

func pathOf(pattern string, query url.Values) string {
	sequence := "sequences/orders"
	if query.Has("scope") || strings.HasSuffix(pattern, "/scopes") {
		sequence = "sequences/invoices"
	}
	path := strings.NewReplacer("sequences/{name}", sequence, "keys/{name}", "keys/links", "reclaim/{name}", "reclaim/4").Replace(pattern)
	return strings.TrimSuffix(path+"?"+query.Encode(), "?")
}

func queries(operation *openapi3.Operation) []url.Values {
	needed := url.Values{}
	for _, parameter := range operation.Parameters {
		// The release had a default margin. Today a recovery must be given one.
		if p := parameter.Value; p.Required || p.Name == "margin" {
			needed.Set(p.Name, fmt.Sprint(samples(p)[0]))
		}
	}
	all := []url.Values{needed}
	for _, parameter := range operation.Parameters {
		for _, value := range samples(parameter.Value) {
			if query := maps.Clone(needed); !query.Has(parameter.Value.Name) {
				query.Set(parameter.Value.Name, fmt.Sprint(value))
				all = append(all, query)
			}
		}
	}
	return all
}

// samples returns values that a parameter must accept: all that it lists, or else its limits.
func samples(parameter *openapi3.Parameter) []any {
	switch schema := parameter.Schema.Value; {
	case examples[parameter.Name] != nil:
		return []any{examples[parameter.Name]}
	case len(schema.Enum) > 0:
		return schema.Enum
	case schema.Type.Is("boolean"):
		return []any{true}
	case schema.Min != nil && schema.Max != nil:
		return []any{*schema.Min, *schema.Max}
	}
	return []any{1}
}

// compare checks today's reply against the release's.
func (r request) compare(t *testing.T, got, want harness.Reply) {
	t.Helper()
	check(t, answersWith(got, want.Status))
	for _, header := range []string{"Content-Type", "Idgen-Expires-At"} {
		if want.Header.Get(header) != "" && got.Header.Get(header) == "" {
			t.Errorf("the header %s is gone", header)
		}
	}
	// An export is a stored file, which has a version of its own. What matters is that today's daemon imports the release's.
	if !strings.HasPrefix(want.Header.Get("Content-Type"), "application/json") || r.path == "/v1/export" {
		return
	}
	check(t, shapeOf(t, got.Body).keeps(shapeOf(t, want.Body)))
	if slices.Contains(r.operation.Tags, "values") {
		var values, wanted protocol.Values
		check(t, json.Unmarshal([]byte(got.Body), &values), json.Unmarshal([]byte(want.Body), &wanted))
		if len(values.IDs) != len(wanted.IDs) {
			t.Errorf("got %d values, and %d from the release", len(values.IDs), len(wanted.IDs))
		}
	}
}

func TestRefusalsKeepTheirCodes(t *testing.T) {
	t.Parallel()
	before, now := released.startWithCounters(t), today.startWithCounters(t)
	for _, line := range []string{
		"GET /v1/ids?count=0", "GET /v1/ids?shard=1", "GET /v1/sequences/absent/next", "DELETE /v1/ids", "GET /v1/absent",
	} {
		method, path, _ := strings.Cut(line, " ")
		got, want := now.HTTP().Do(method, path, ""), before.HTTP().Do(method, path, "")
		if want.Problem().Code == "" {
			t.Fatalf("%s: the release does not refuse this", line)
		}
		if err := errors.Join(answersWith(got, want.Status), matches(got.Problem().Code, "^"+want.Problem().Code+"$")); err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}
