package faults

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"example.com/idgen/daemon/test/internal/harness"
)

// retrier is a proxy's way to Consul. When armed, it takes the reply to one lease write for lost, and sends that write again.
type retrier struct {
	armed    atomic.Bool
	conflict atomic.Bool // whether Consul has refused a repeated write
}

func (r *retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != "/v1/txn" {
		return http.DefaultTransport.RoundTrip(request)
	}
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, err
	}
	send := func() (*http.Response, error) {
		copied := request.Clone(request.Context())
		copied.Body = io.NopCloser(bytes.NewReader(body))
		return http.DefaultTransport.RoundTrip(copied)
	}
	reply, err := send()
	if err != nil || reply.StatusCode != http.StatusOK || !bytes.Contains(body, []byte(`"Verb":"lock"`)) || !r.armed.Swap(false) {
		return reply, err
	}
	_ = reply.Body.Close()
	reply, err = send()
	r.conflict.Store(err == nil && reply.StatusCode == http.StatusConflict)
	return reply, err
}

func TestAConflictFromARetryingProxyCostsNoNumber(t *testing.T) {
	t.Parallel()
	each(t, leasings, func(t *testing.T, l leasing) {
		fleet, v, retries := harness.SharedConsul(t).NewFleet(), newValues(t), &retrier{}
		proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: fleet.Addr})
		proxy.Transport = retries
		proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
		server := httptest.NewServer(proxy)
		t.Cleanup(server.Close)
		d := harness.StartDaemon(t, fleet.Via(server.Listener.Addr().String()).Flags(l.flags("7", "--lease-ttl", "18s")...)...)
		unbroken := v.stream(d.WaitReserved(10 * time.Second))

		retries.armed.Store(true)
		harness.Eventually(t, "a repeated write", func() error {
			if !retries.conflict.Load() {
				return errors.New("none has been refused")
			}
			return nil
		})
		waitRenewed(t, fleet, "machines/7")
		unbroken.wantUnbroken("a retrying proxy")
		wantNoFence(t, fleet, d)
	})
}
