package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"

	"github.com/hashicorp/consul/api"

	"example.com/idgen/daemon/test/internal/harness"
)

// startTenancyProxy stands for Consul Enterprise in front of a real Consul, which has no tenancy. It checks that every
// call names the partition eu and the namespace orders in the place where Consul reads them, and passes it on without them.
func startTenancyProxy(t *testing.T, backend string) string {
	server := httptest.NewServer(&httputil.ReverseProxy{
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			query := r.Out.URL.Query()
			if query.Get("partition") != "eu" || query.Get("ns") != "orders" {
				t.Errorf("%s lacks the tenancy", r.In.URL)
			}
			query.Del("partition")
			query.Del("ns")
			r.Out.URL.Scheme, r.Out.URL.Host, r.Out.URL.RawQuery = "http", backend, query.Encode()
			var ops api.TxnOps
			if r.In.URL.Path != "/v1/txn" || json.NewDecoder(r.In.Body).Decode(&ops) != nil {
				return
			}
			for _, op := range ops {
				if op.KV.Partition != "eu" || op.KV.Namespace != "orders" {
					t.Errorf("%s of %s lacks the tenancy", op.KV.Verb, op.KV.Key)
				}
				op.KV.Partition, op.KV.Namespace = "", ""
			}
			body, _ := json.Marshal(ops)
			r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		},
	})
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestThePartitionAndNamespaceApplyToEveryCall(t *testing.T) {
	t.Parallel()
	consul := harness.SharedConsul(t)
	d := harness.NewDaemon(t, consul.NewFleet().Via(startTenancyProxy(t, consul.Addr)).Flags()...)
	d.Env = []string{"CONSUL_PARTITION=eu", "CONSUL_NAMESPACE=orders"}
	d.Start().WaitReady()
	d.Run("sequence", "create", "orders")
	d.Run("sequence", "next", "orders")
	d.Run("machines")
	d.Stop()
}

func TestConsulsLimitOnConnectionsIsNamed(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t, harness.ConsulOptions{Limited: true})
	for range 220 {
		conn, err := net.Dial("tcp", consul.Addr)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
	}
	d := harness.NewDaemon(t, consul.NewFleet().Flags()...).Start().WaitListening()
	harness.Eventually(t, "the status to name the limit", func() error {
		if reason := d.Status().Reason; !strings.Contains(reason, "limits.http_max_conns_per_client") {
			return fmt.Errorf("the reason is %q", reason)
		}
		return nil
	})
}
