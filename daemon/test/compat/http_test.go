package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"example.com/idgen/daemon/test/internal/harness"
	"example.com/idgen/protocol"
)

// request is a call of one route that the release describes.
type request struct {
	method, path string
	operation    *openapi3.Operation
}

func TestRoutesStillWork(t *testing.T) {
	t.Parallel()
	addr := harness.FreeAddr(t)
	before := released.startWithCounters(t, "--layout", everyField)
	now := today.newDaemon(t, "--layout", everyField, "--http", addr, "--http-ids").Start().WaitReady()
	// Both daemons get the same pool, since an import refuses one with another secret.
	export := before.Run("export")
	for _, d := range []*harness.Daemon{before, now} {
		d.Import(export)
		d.Run("recover")
	}
	bodies := map[string]string{
		"PUT /v1/sequences/orders":          `{"start":"1","stride":"1"}`,
		"POST /v1/sequences/orders/advance": `{"value":"5000"}`,
		"PUT /v1/keys/links":                `{"length":6,"alphabet":"base64url","ttl_ms":3600000}`,
		"POST /v1/import":                   export,
	}
	for _, r := range releasedRequests(t, before) {
		route, _, _ := strings.Cut(r.method+" "+r.path, "?")
		t.Run(r.method+" "+r.path, func(t *testing.T) {
			want := before.HTTP().Do(r.method, r.path, bodies[route])
			check(t, answersWith(want, http.StatusOK))
			r.compare(t, now.HTTP().Do(r.method, r.path, bodies[route]), want)
			if !slices.Contains(r.operation.Tags, "admin") {
				r.compare(t, harness.NewHTTP(t, "tcp", addr).Do(r.method, r.path, bodies[route]), want)
			}
		})
	}
}

// releasedRequests calls each route of the daemon's description bare, and then with each of its parameters.
func releasedRequests(t *testing.T, d *harness.Daemon) []request {
	t.Helper()
	description, err := openapi3.NewLoader().LoadFromData([]byte(d.HTTP().Get("/openapi.yaml").Body))
	check(t, err)
	var all []request
	// In this order, the import that blocks the counters comes last but for the recovery.
	patterns := slices.Sorted(maps.Keys(description.Paths.Map()))
	patterns = slices.DeleteFunc(patterns, func(pattern string) bool { return pattern == "/v1/import" || pattern == "/v1/recover" })
	for _, pattern := range append(patterns, "/v1/import", "/v1/recover") {
		path := strings.NewReplacer("sequences/{name}", "sequences/orders", "keys/{name}", "keys/links").Replace(pattern)
		operations := description.Paths.Value(pattern).Operations()
		for _, method := range slices.Sorted(maps.Keys(operations)) {
			operation := operations[method]
			all = append(all, request{method, path, operation})
			for _, parameter := range operation.Parameters {
				for _, value := range samples(parameter.Value.Schema.Value) {
					query := url.Values{parameter.Value.Name: {fmt.Sprint(value)}}
					all = append(all, request{method, path + "?" + query.Encode(), operation})
				}
			}
		}
	}
	return all
}

// samples returns values that a parameter must accept: all that it lists, or else its limits.
func samples(schema *openapi3.Schema) []any {
	switch {
	case len(schema.Enum) > 0:
		return schema.Enum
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
