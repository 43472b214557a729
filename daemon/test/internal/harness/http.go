package harness

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"example.com/idgen/protocol"
)

// HTTP makes requests to one address, each on a new connection.
type HTTP struct {
	Header http.Header // sent with every request

	t      testing.TB
	client *http.Client
}

// Reply is the answer to an HTTP request.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// NewHTTP returns a client for a "unix" or "tcp" address.
func NewHTTP(t testing.TB, network, addr string) *HTTP {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, addr)
	}
	return &HTTP{Header: http.Header{}, t: t, client: &http.Client{
		Transport:     &http.Transport{DialContext: dial, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       Patience,
	}}
}

// HTTP returns a client for the daemon's Unix socket.
func (d *Daemon) HTTP() *HTTP { return NewHTTP(d.t, "unix", d.Socket) }

// Do makes a request. The path is sent as written, dots and double slashes included.
func (h *HTTP) Do(method, path, body string) Reply {
	h.t.Helper()
	request, err := http.NewRequest(method, "http://idgen"+path, strings.NewReader(body))
	must(h.t, err)
	request.Header = h.Header.Clone()
	response, err := h.client.Do(request)
	must(h.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(h.t, err)
	return Reply{Status: response.StatusCode, Header: response.Header, Body: string(text)}
}

// Get makes a GET request.
func (h *HTTP) Get(path string) Reply {
	h.t.Helper()
	return h.Do(http.MethodGet, path, "")
}

// JSON makes a request that must succeed, and decodes the reply into result unless that is nil.
func (h *HTTP) JSON(method, path, body string, result any) {
	h.t.Helper()
	reply := h.Do(method, path, body)
	if reply.Status/100 != 2 {
		h.t.Fatalf("%s %s: %d %s", method, path, reply.Status, reply.Body)
	}
	if result != nil {
		must(h.t, json.Unmarshal([]byte(reply.Body), result))
	}
}

// Problem returns the error in a reply, or the zero value if it holds none.
func (r Reply) Problem() protocol.ErrorDetail {
	var reply protocol.ErrorReply
	_ = json.Unmarshal([]byte(r.Body), &reply)
	return reply.Error
}

// Status returns the daemon's /v1/status.
func (d *Daemon) Status() (status protocol.DaemonStatus) {
	d.t.Helper()
	d.HTTP().JSON(http.MethodGet, "/v1/status", "", &status)
	return status
}

// Machines returns the daemon's /v1/machines.
func (d *Daemon) Machines() (machines protocol.Machines) {
	d.t.Helper()
	d.HTTP().JSON(http.MethodGet, "/v1/machines", "", &machines)
	return machines
}

// Metric returns one series of /metrics, named as printed there, labels included.
func (d *Daemon) Metric(series string) float64 {
	d.t.Helper()
	for line := range strings.Lines(d.HTTP().Get("/metrics").Body) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			must(d.t, err)
			return value
		}
	}
	d.t.Fatalf("/metrics has no %s", series)
	return 0
}
