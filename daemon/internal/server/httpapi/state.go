package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// storeLimit bounds the total time of a request that makes many calls to the store. Each call also has its own
// timeout.
const storeLimit = 5 * time.Minute

// reply answers with what ask returns, as JSON.
func reply[T any](c call, ask func(context.Context) (T, error)) error {
	ctx, cancel := context.WithTimeout(context.Background(), storeLimit)
	defer cancel()
	answer, err := ask(ctx)
	if err != nil {
		return err
	}
	return writeJSON(c.RequestCtx, answer)
}

// replyTo is reply for a route that takes a name and a JSON body, which may be empty.
func replyTo[In, Out any](c call, ask func(context.Context, string, In) (Out, error)) error {
	var in In
	if body := bytes.TrimSpace(c.PostBody()); len(body) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&in)
		if err == nil && decoder.InputOffset() < int64(len(body)) {
			err = errors.New("more follows the object")
		}
		if err != nil {
			return protocol.Errorf(protocol.BadRequest, `the body is not valid: %.200s; send one JSON object as /openapi.yaml describes, `+
				`with a sequence's numbers as strings, as in {"start":"100"}`, err)
		}
	}
	return reply(c, func(ctx context.Context) (Out, error) { return ask(ctx, c.name, in) })
}

func (c call) health() error {
	if !c.service.Alive() {
		return protocol.Errorf(protocol.Busy, "the lease loop is stuck; restart idgen")
	}
	if err := c.config.Health(); err != nil {
		return err
	}
	c.SetBodyString("ok\n")
	return nil
}

func (c call) readiness() error {
	if c.drain.begun.Load() {
		writeRefusal(c.RequestCtx, service.ErrStopping)
		return nil
	}
	status := c.service.Condition()
	if status.Ready {
		c.SetBodyString("ready\n")
		return nil
	}
	c.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
	writeError(c.RequestCtx, fasthttp.StatusServiceUnavailable, status.Code, status.Reason)
	return nil
}

func (c call) metrics() error {
	// The place is given up before the reply is written, so that a scraper that does not read cannot keep others out.
	if err := c.scrapes.enter(time.Now().Add(turnWait)); err != nil {
		return err
	}
	defer c.scrapes.leave()
	if c.peer.access == socket.Remote && (c.config.Token == nil || !c.showsToken()) {
		c.config.PublicMetrics(c.RequestCtx)
	} else {
		c.config.Metrics(c.RequestCtx)
	}
	return nil
}

func (c call) description() error {
	c.SetContentType("application/yaml")
	c.SetBody(openAPI)
	return nil
}

func (c call) status() error { return writeJSON(c.RequestCtx, c.service.ProbedStatus()) }
