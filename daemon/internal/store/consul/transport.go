package consul

import (
	"context"
	"errors"
	"io"
	"net/http"

	"example.com/idgen/daemon/internal/tokenfile"
)

// maxConnections stays well under the 200 that an agent takes from all local programs together.
const maxConnections = 32

// transport carries requests to Consul. It sends the latest token, and leaves connections that have gone silent.
type transport struct {
	pool   *http.Transport
	dialer *dialer
	token  *tokenfile.File // nil if the token does not come from a file
}

func newTransport(pool *http.Transport, token *tokenfile.File) *transport {
	pool.MaxConnsPerHost, pool.MaxIdleConnsPerHost = maxConnections, maxConnections/4
	// Over HTTP/1.1, a request that times out takes its connection with it.
	// HTTP/2 would end only the stream, and send every later request down the same connection.
	pool.Protocols = new(http.Protocols)
	pool.Protocols.SetHTTP1(true)
	return &transport{pool: pool, dialer: newDialer(), token: token}
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// Consul's client reads the token file only once.
	if t.token != nil {
		t.token.Refresh()
		if token := t.token.Token(); token != "" {
			request = request.Clone(request.Context())
			request.Header.Set("X-Consul-Token", token)
		}
	}
	response, err := t.pool.RoundTrip(request)
	if err != nil {
		t.noteFailure(request.Context())
		return nil, err
	}
	response.Body = &watchedBody{ReadCloser: bound(request, response), failed: func() { t.noteFailure(request.Context()) }}
	return response, nil
}

// noteFailure closes the idle connections after a timeout. Whatever silenced one connection,
// such as a firewall that lost its table, has probably silenced them too, and each would cost another timeout.
func (t *transport) noteFailure(ctx context.Context) {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.dialer.avoidLatest()
		t.CloseIdleConnections()
	}
}

// CloseIdleConnections is what http.Client's method of that name calls.
func (t *transport) CloseIdleConnections() { t.pool.CloseIdleConnections() }

// watchedBody reports a reply that breaks off after its header.
type watchedBody struct {
	io.ReadCloser
	failed func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		b.failed()
	}
	return n, err
}
