package consul

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/idgen/daemon/internal/store"
)

func TestPrefixesThatConsulWouldRewriteAreRefused(t *testing.T) {
	for prefix, valid := range map[string]bool{
		"idgen": true, "team/idgen.v2": true,
		"": false, "a//b": false, "a/../b": false, "a..b": false, "a/./b": false, "a b": false, "a?b": false, "a%2Fb": false,
	} {
		if err := CheckPrefix(prefix); (err == nil) != valid {
			t.Errorf("%q: %v", prefix, err)
		}
	}
}

func TestAMisspeltSwitchDoesNotTurnVerificationOff(t *testing.T) {
	t.Setenv("CONSUL_HTTP_SSL_VERIFY", "yes")
	if _, err := New("127.0.0.1:1", "idgen", time.Second, time.Minute); err == nil || !strings.Contains(err.Error(), "true or false") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyConsulsOwnAnswerConfirmsAWrite(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"redirect": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/elsewhere" {
				http.Redirect(w, r, "/elsewhere", http.StatusMovedPermanently)
				return
			}
			_, _ = w.Write([]byte(`{"Results":[{"KV":{"ModifyIndex":7}}]}`))
		},
		"a proxy's empty 200": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) },
		"a bare 409": func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusConflict)
			_, _ = w.Write([]byte("{}"))
		},
	} {
		server := httptest.NewServer(handler)
		s, err := New(server.URL, "idgen", time.Minute, time.Minute)
		if err != nil {
			t.Fatal(err)
		}
		_, err = s.Commit(t.Context(), store.Entry{Key: "a"}.Put([]byte("1")))
		if err == nil || errors.Is(err, store.ErrConflict) {
			t.Errorf("%s: got %v, want an unknown outcome", name, err)
		}
		server.Close()
	}
}

func TestAddresses(t *testing.T) {
	t.Setenv("CONSUL_HTTP_ADDR", "")
	for given, want := range map[string]string{
		"": "127.0.0.1:8500", "127.0.0.2": "127.0.0.2:8500", "[::1]:99": "[::1]:99", "https://localhost": "https://localhost",
	} {
		if s, err := New(given, "idgen", time.Second, time.Minute); err != nil || s.Address() != want {
			t.Errorf("%q gives %+v, %v; want %s", given, s, err, want)
		}
	}
}

// A member refuses to found its fleet again at another address, so the address must tell tenancies apart.
func TestTheAddressNamesTheTenancy(t *testing.T) {
	for _, c := range []struct{ partition, namespace, want string }{
		{"", "", "consul:8500"},
		{"default", "default", "consul:8500"},
		{"", "orders", `consul:8500 (namespace "orders")`},
		{"eu", "orders", `consul:8500 (partition "eu", namespace "orders")`},
	} {
		t.Setenv("CONSUL_PARTITION", c.partition)
		t.Setenv("CONSUL_NAMESPACE", c.namespace)
		if s, err := New("consul", "idgen", time.Second, time.Minute); err != nil || s.Address() != c.want {
			t.Errorf("%+v: got %+v, %v", c, s, err)
		}
	}
}
