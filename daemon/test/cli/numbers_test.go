package cli_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"example.com/idgen/daemon/test/internal/harness"
)

func TestNumbersAndDurationsThatCouldBeMisreadAreRefusedEverywhere(t *testing.T) {
	t.Parallel()
	d := harness.StartDaemon(t)
	d.Run("sequence", "create", "orders", "--start", "010")
	for _, duration := range []string{"6M", "6mo", "86.400s"} {
		wantFailure(t, d.Try("keys", "create", "links", "--ttl", duration), 2, duration+`" is not a duration`)
		wantFailure(t, d.Try("apply", writeFile(t, d, "counters.toml", "[pools.links]\nttl = '"+duration+"'")), 2, "counters.toml:2", "is not a duration")
		if reply := d.HTTP().Do("PUT", "/v1/keys/links", `{"ttl_ms":"`+duration+`"}`); reply.Status != http.StatusBadRequest {
			t.Errorf("a TTL of %s gives %+v", duration, reply)
		}
	}
	for _, path := range []string{"/v1/advance", "/v1/recover"} {
		for _, value := range []string{``, `,"value":null`} {
			if reply := d.HTTP().Do("POST", path, `{"values":[{"name":"orders"`+value+`}]}`); reply.Status != http.StatusBadRequest {
				t.Errorf("%s gives %+v for a row with no value", path, reply)
			}
		}
	}
	for _, number := range []string{"100.000", "1e3", "0x10", "1k"} {
		wantFailure(t, d.Try("sequence", "create", "invoices", "--start", number), 2, "not a whole number")
		wantFailure(t, d.Try("sequence", "advance", "--file", writeFile(t, d, "highest.csv", "orders,"+number)), 2, "line 1", "not a whole number")
		for path, body := range map[string]string{
			"POST /v1/sequences/orders/next?count=" + url.QueryEscape(number): "",
			"POST /v1/recover?margin=" + url.QueryEscape(number):              "",
			"PUT /v1/sequences/invoices":                                      `{"start":"` + number + `"}`,
			"PUT /v1/keys/links":                                              `{"ttl_ms":` + number + `}`,
		} {
			method, path, _ := strings.Cut(path, " ")
			if reply := d.HTTP().Do(method, path, body); reply.Status != http.StatusBadRequest {
				t.Errorf("%s %s gives %+v", path, body, reply)
			}
		}
	}
	wantFailure(t, d.Try("apply", writeFile(t, d, "counters.toml", "[sequences.invoices]\nstart = 100.000\n")), 2, "counters.toml:2", "with no point")
	// An unquoted thousands separator makes a scope, which a plain sequence does not have.
	wantFailure(t, d.Try("sequence", "advance", "--file", writeFile(t, d, "highest.csv", "orders,1,234")), 2, "orders")

	wantOutput(t, d.Run("sequence", "next", "orders"), "10\n")
	d.Run("sequence", "advance", "orders", "1,000")
	wantOutput(t, d.Run("sequence", "next", "orders"), "1001\n")
}
