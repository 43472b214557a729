// Package api calls the daemon's HTTP routes on its Unix socket.
package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"syscall"
	"time"

	"example.com/idgen/protocol"
)

// StatusRoute is the route that describes the daemon, its layout included.
const StatusRoute = "/v1/status"

// The longest answers that are read. An export grows with the store, and a backup should not fail for its size.
const (
	maxAnswerBytes = 256 << 20
	maxRawBytes    = 4 << 30
)

// Raw is JSON that Call returns as it is, without the copies that decoding it would make.
type Raw []byte

// Client calls one daemon. It does not retry.
type Client struct {
	Socket  string
	Timeout time.Duration // of each call
}

// Refusal is an error that the daemon answered.
type Refusal protocol.ErrorDetail

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

// Refused reports whether err is a refusal with the given status.
func Refused(err error, status protocol.Status) bool {
	var refusal *Refusal
	return errors.As(err, &refusal) && refusal.Code == status.String()
}

// Get decodes the JSON at a path into reply.
func (c Client) Get(ctx context.Context, path string, reply any) error {
	return c.Call(ctx, http.MethodGet, path, nil, reply)
}

// Call sends request as JSON, unless it is nil or an io.Reader of JSON, and decodes the answer into reply.
func (c Client) Call(ctx context.Context, method, path string, request, reply any) error {
	body, isStream := request.(io.Reader)
	if request != nil && !isStream {
		encoded, err := json.Marshal(request)
		if err != nil {
			return err
		}
		body = bytes.NewReader(encoded)
	}
	raw, wantsRaw := reply.(*Raw)
	limit := int64(maxAnswerBytes)
	if wantsRaw {
		limit = maxRawBytes
	}
	status, answer, err := c.exchange(ctx, method, path, body, limit)
	if err != nil {
		return c.explain(err)
	}
	if status/100 == 2 && wantsRaw && json.Valid(answer) {
		*raw = answer
		return nil
	}
	if status/100 == 2 && !wantsRaw && json.Unmarshal(answer, reply) == nil {
		return nil
	}
	var refused protocol.ErrorReply
	if json.Unmarshal(answer, &refused) == nil && refused.Error.Code != "" {
		return (*Refusal)(&refused.Error)
	}
	return fmt.Errorf("%s answered HTTP %d with %.80q; check that this is idgen's socket", c.Socket, status, answer)
}

func (c Client) exchange(ctx context.Context, method, path string, body io.Reader, limit int64) (status int, answer []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, "http://idgen"+path, body)
	if err != nil {
		return 0, nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			conn, err := c.dial(ctx)
			return answeredEarly{conn}, err
		},
	}}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, limit+1))
	if int64(len(answer)) > limit {
		return 0, nil, fmt.Errorf("its answer has more than %d bytes; check that this is idgen's socket", limit)
	}
	return response.StatusCode, answer, err
}

// dial connects, and gives a daemon that is starting time to create its socket.
func (c Client) dial(ctx context.Context) (net.Conn, error) {
	const pause, longestWait = 20 * time.Millisecond, 5 * time.Second
	// This ends before the call's own time does, so that the error says why there was no connection.
	end := time.Now().Add(min(c.Timeout*9/10, longestWait) - pause)
	for {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", c.Socket)
		if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ECONNREFUSED) || time.Now().After(end) {
			return conn, err
		}
		time.Sleep(pause)
	}
}

// answeredEarly is a connection on which the daemon may refuse a long body before it has all been sent.
type answeredEarly struct{ net.Conn }

// Write holds a failure back for a moment. Package http would otherwise report it in place of the answer that says why.
func (c answeredEarly) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if err != nil {
		time.Sleep(time.Second)
	}
	return n, err
}

func (c Client) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the daemon at %s did not answer within %v; see whether it is paused or overloaded, or raise --timeout",
			c.Socket, c.Timeout)
	}
	if failed, ok := errors.AsType[*net.OpError](err); ok && failed.Op == "dial" {
		return fmt.Errorf("cannot reach the idgen daemon at %s: %w", c.Socket, protocol.ExplainDial(failed))
	}
	// The URL is made up, so it would only mislead.
	if wrapped := new(url.Error); errors.As(err, &wrapped) {
		err = wrapped.Err
	}
	return fmt.Errorf("calling the daemon at %s: %w", c.Socket, err)
}
