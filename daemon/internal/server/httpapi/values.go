package httpapi

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/daemon/internal/server/socket"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/stateless"
)

const (
	defaultTokenLength = 32

	frameBytes    = 64 // room for the JSON around the values of a reply
	numberWidth   = 20
	uuidWidth     = 36
	objectIDWidth = 24
)

// values builds a reply of protocol.Values, or of lines.
type values struct {
	body    []byte
	plain   bool
	missing uint32 // how many are still to be added
	expires time.Time
}

// startValues reads the count and the wanted form, and makes room for values of up to width bytes.
func (c call) startValues(width int) (values, error) {
	count, err := c.number("count", 1, 1, protocol.MaxHTTPCount)
	if err != nil {
		return values{}, err
	}
	accept := c.Request.Header.Peek(fasthttp.HeaderAccept)
	v := values{plain: bytes.Contains(accept, []byte("text/plain")) && !bytes.Contains(accept, []byte("application/json")), missing: uint32(count)}
	size := int(count)*(width+len(`"",`)) + frameBytes
	if err := c.peer.reserve(size); err != nil {
		return v, err
	}
	if size > socket.SmallReply {
		v.body = make([]byte, 0, size) // the response's own buffer would stay this large while the connection idles
	} else {
		v.body = c.Response.SwapBody(nil)[:0]
	}
	if !v.plain {
		v.body = append(v.body, `{"ids":[`...)
	}
	return v, nil
}

// spent returns how long the request has taken so far. A request may call the service several times, and all those
// calls share one max-wait.
func (c call) spent() time.Duration { return time.Since(c.Time()) }

func (v *values) add(text []byte) {
	v.missing--
	if v.plain {
		v.body = append(append(v.body, text...), '\n')
		return
	}
	v.body = append(v.body, '"')
	for _, b := range text { // printable ASCII, of which only these two need an escape
		if b == '"' || b == '\\' {
			v.body = append(v.body, '\\')
		}
		v.body = append(v.body, b)
	}
	v.body = append(v.body, '"', ',')
}

func (v *values) addRun(run protocol.Run) {
	var digits [numberWidth]byte
	for i := range run.Length {
		v.add(strconv.AppendUint(digits[:0], run.At(i), 10))
	}
}

func (c call) sendValues(v values) error {
	if !v.expires.IsZero() {
		c.Response.Header.Set("Idgen-Expires-At", v.expires.Format(time.RFC3339Nano))
	}
	if v.plain {
		c.SetContentType("text/plain; charset=utf-8")
	} else {
		c.SetContentType("application/json")
		v.body[len(v.body)-1] = ']' // replaces the last comma
		if !v.expires.IsZero() {
			v.body = append(v.expires.AppendFormat(append(v.body, `,"expires_at":"`...), time.RFC3339Nano), '"')
		}
		v.body = append(v.body, '}', '\n')
	}
	if c.peer.reserved > socket.SmallReply {
		c.Response.SetBodyRaw(v.body)
	} else {
		c.Response.SwapBody(v.body)
	}
	return nil
}

func (c call) ids() error {
	v, err := c.startValues(numberWidth)
	request := ids.Request{HasShard: c.QueryArgs().Has("shard")}
	if err == nil {
		request.After, err = c.number("after", 0, 0, math.MaxUint64)
	}
	if err == nil {
		request.Shard, err = c.number("shard", 0, 0, math.MaxUint32)
	}
	for err == nil && v.missing > 0 {
		request.Count, request.Spent = v.missing, c.spent()
		c.peer.runs, err = c.peer.user.Caller.IDs(c.peer.runs[:0], &c.peer.cursor, request)
		for _, run := range c.peer.runs {
			v.addRun(run)
		}
	}
	if err != nil {
		return err
	}
	return c.sendValues(v)
}

func (c call) sequenceValues() error {
	v, err := c.startValues(numberWidth)
	if err != nil {
		return err
	}
	for v.missing > 0 {
		run, err := c.peer.user.Caller.Sequence(c.name, v.missing, c.spent())
		if err != nil {
			return err
		}
		v.addRun(run)
	}
	return c.sendValues(v)
}

func (c call) keys() error {
	v, err := c.startValues(keys.MaxWidth)
	if err != nil {
		return err
	}
	for v.missing > 0 {
		lines, expires, err := c.peer.user.Caller.Keys(nil, c.name, v.missing, c.spent())
		if err != nil {
			return err
		}
		if v.expires.IsZero() || expires.Before(v.expires) {
			v.expires = expires
		}
		for line := range bytes.Lines(lines) {
			v.add(line[:len(line)-1])
		}
	}
	return c.sendValues(v)
}

func (c call) uuids() error {
	v, err := c.startValues(uuidWidth)
	if err != nil {
		return err
	}
	kind := service.KindUUID7
	if version := c.QueryArgs().Peek("version"); string(version) == "4" {
		kind = service.KindUUID4
	} else if c.QueryArgs().Has("version") && string(version) != "7" {
		return protocol.Errorf(protocol.BadRequest, "version is %.80q; use 4 or 7", version)
	}
	var text []byte
	for raw := c.peer.user.Caller.Raw(nil, kind, int(v.missing)); len(raw) > 0; raw = raw[16:] {
		text = hex.AppendEncode(text[:0], raw[:4])
		for _, group := range [][]byte{raw[4:6], raw[6:8], raw[8:10], raw[10:16]} {
			text = hex.AppendEncode(append(text, '-'), group)
		}
		v.add(text)
	}
	return c.sendValues(v)
}

func (c call) objectIDs() error {
	v, err := c.startValues(objectIDWidth)
	if err != nil {
		return err
	}
	var text [objectIDWidth]byte
	for raw := c.peer.user.Caller.Raw(nil, service.KindObjectID, int(v.missing)); len(raw) > 0; raw = raw[12:] {
		v.add(hex.AppendEncode(text[:0], raw[:12]))
	}
	return c.sendValues(v)
}

func (c call) tokens() error {
	length, err := c.number("length", defaultTokenLength, stateless.MinTokenLength, stateless.MaxTokenLength)
	if err != nil {
		return err
	}
	v, err := c.startValues(int(length + length/16)) // with room for escapes
	if err != nil {
		return err
	}
	raw, err := c.peer.user.Caller.Tokens(nil, int(v.missing), int(length), string(c.QueryArgs().Peek("alphabet")))
	if err != nil {
		return err
	}
	for ; len(raw) > 0; raw = raw[length:] {
		v.add(raw[:length])
	}
	return c.sendValues(v)
}
