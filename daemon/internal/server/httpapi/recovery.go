package httpapi

import (
	"bufio"
	"context"
	"io"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"example.com/idgen/daemon/internal/admin/recovery"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
)

// The routes here work on all of the store. They take as long as its size demands, so storeLimit does not apply to them.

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
	var body io.Reader = strings.NewReader("")
	if stream := c.RequestBodyStream(); stream != nil {
		body = &steadyBody{stream: stream, conn: c.Conn()}
	}
	defer func() {
		// A caller who is still sending would miss a refusal.
		const mostDiscarded = 64 << 20
		if _, err := io.CopyN(io.Discard, body, mostDiscarded); err != io.EOF { //nolint:errorlint // CopyN returns io.EOF itself.
			c.SetConnectionClose()
		}
	}()
	final, err := c.flag("final")
	if err == nil {
		err = c.peer.hold(c.bulk)
	}
	if err != nil {
		return err
	}
	return reply(c, func(ctx context.Context) (protocol.Imported, error) {
		return c.service.Import(context.WithoutCancel(ctx), body, final)
	})
}

// A steadyBody may take any time to arrive, as long as it does not stall. Its first error stands.
type steadyBody struct {
	stream io.Reader
	conn   net.Conn
	err    error
}

func (b *steadyBody) Read(into []byte) (n int, _ error) {
	if b.err == nil {
		b.err = b.conn.SetReadDeadline(time.Now().Add(socket.StallLimit))
	}
	if b.err == nil {
		n, b.err = b.stream.Read(into)
	}
	return n, b.err
}

func (c call) advanceAll() error {
	dryRun, err := c.flag("dry_run")
	if err != nil {
		return err
	}
	return replyTo(c, func(ctx context.Context, _ string, list valueList) (protocol.Advanced, error) {
		values, err := byName(list)
		if err != nil {
			return protocol.Advanced{}, err
		}
		if len(values) == 0 {
			return protocol.Advanced{}, protocol.Errorf(protocol.BadRequest, `the body has no values; send {"values":[{"name":"orders","value":"1000"}]}`)
		}
		return c.service.AdvanceAll(context.WithoutCancel(ctx), values, !dryRun)
	})
}

// valueList is protocol.HighestValues as it arrives. A value that is missing or null must not pass for 0.
type valueList struct {
	Values []struct {
		Name  string  `json:"name"`
		Value *uint64 `json:"value,string"`
	} `json:"values"`
}

// byName checks a list of values, and returns the highest for each name.
func byName(list valueList) (map[string]uint64, error) {
	values := make(map[string]uint64, len(list.Values))
	for _, v := range list.Values {
		if err := sequence.KindOf(v.Name).CheckName(v.Name); err != nil {
			return nil, err
		}
		if v.Value == nil {
			return nil, protocol.Errorf(protocol.BadRequest, `%s has no value; give its highest as a string, or "0" if none is in use`, v.Name)
		}
		values[v.Name] = max(values[v.Name], *v.Value)
	}
	return values, nil
}

func (c call) recover() error {
	request, err := c.recoveryRequest()
	if err != nil {
		return err
	}
	dryRun, err := c.flag("dry_run")
	if err == nil {
		err = c.peer.hold(c.bulk)
	}
	if err != nil {
		return err
	}
	return replyTo(c, func(ctx context.Context, _ string, seen valueList) (_ protocol.Recovery, err error) {
		if request.Seen, err = byName(seen); err != nil {
			return protocol.Recovery{}, err
		}
		return c.service.Recover(context.WithoutCancel(ctx), request, c.IsPost() && !dryRun)
	})
}

// recoveryRequest reads the parameters of a recovery.
func (c call) recoveryRequest() (request recovery.Request, err error) {
	if request.Margin, err = c.number("margin", 0, 0, math.MaxInt64); err != nil {
		return request, err
	}
	if request.All, err = c.flag("all"); err != nil {
		return request, err
	}
	if request.NothingLost, err = c.flag("nothing_lost"); err != nil {
		return request, err
	}
	allowance, err := c.number("allowance", 0, 0, math.MaxInt64)
	if err != nil {
		return request, err
	}
	if c.QueryArgs().Has("allowance") {
		request.Allowance = &allowance
	}
	request.Named = map[string]uint64{}
	for _, text := range c.QueryArgs().PeekMulti("counter_margin") {
		name, digits, _ := strings.Cut(string(text), "=")
		margin, err := strconv.ParseUint(digits, 10, 63)
		if err != nil {
			return request, protocol.Errorf(protocol.BadRequest, "counter_margin is %.80q; use a name and a whole number, as in orders=5000", text)
		}
		if _, twice := request.Named[name]; twice {
			return request, protocol.Errorf(protocol.BadRequest, "%.80q has two margins; give it one", name)
		}
		request.Named[name] = margin
	}
	return request, nil
}
