package httpapi

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/server/service"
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
	status := c.service.Status()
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
	c.config.Metrics(c.RequestCtx)
	return nil
}

func (c call) description() error {
	c.SetContentType("application/yaml")
	c.SetBody(openAPI)
	return nil
}

func (c call) status() error { return writeJSON(c.RequestCtx, c.service.ProbedStatus()) }

func (c call) export() error {
	if err := c.peer.hold(c.bulk); err != nil {
		return err
	}
	snapshot, err := c.service.Export(context.Background())
	if err != nil {
		return err
	}
	c.SetContentType("application/json")
	c.SetBodyStreamWriter(func(out *bufio.Writer) { _ = snapshot.Write(out) }) // It fails only if the caller has gone.
	return nil
}

func (c call) importFile() error {
	final, err := c.flag("final")
	if err != nil {
		return err
	}
	return reply(c, func(ctx context.Context) (protocol.Imported, error) {
		file := c.PostBody()
		c.Request.SetBodyRaw(nil) // The file's memory can then be freed as soon as it has been parsed.
		return c.service.Import(ctx, file, final)
	})
}

func (c call) recover() error {
	margins, err := c.margins()
	if err == nil {
		err = c.peer.hold(c.bulk)
	}
	if err != nil {
		return err
	}
	return reply(c, func(ctx context.Context) (protocol.Recovery, error) {
		return c.service.Recover(ctx, margins, c.IsPost())
	})
}

// margins reads the parameters of a recovery.
func (c call) margins() (counter.Margins, error) {
	general, err := c.number("margin", 0, 0, math.MaxInt64)
	if err != nil {
		return counter.Margins{}, err
	}
	all, err := c.flag("all")
	if err != nil {
		return counter.Margins{}, err
	}
	margins := counter.Margins{General: general, All: all, Named: map[string]uint64{}}
	for _, text := range c.QueryArgs().PeekMulti("counter_margin") {
		name, digits, _ := strings.Cut(string(text), "=")
		margin, err := strconv.ParseUint(digits, 10, 63)
		if err != nil {
			return margins, protocol.Errorf(protocol.BadRequest, "counter_margin is %.80q; use a name and a whole number, as in orders=5000", text)
		}
		if _, twice := margins.Named[name]; twice {
			return margins, protocol.Errorf(protocol.BadRequest, "%.80q has two margins; give it one", name)
		}
		margins.Named[name] = margin
	}
	return margins, nil
}
