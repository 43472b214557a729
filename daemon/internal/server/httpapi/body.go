package httpapi

import (
	"bytes"
	"io"

	"github.com/valyala/fasthttp"

	"example.com/idgen/protocol"
)

// Limits on a request.
const (
	maxHeaderBytes    = 8 << 10
	maxBodyBytes      = 4 << 10
	maxAdminBodyBytes = 4 << 20
	maxValuesBytes    = 32 << 20 // of a list of sequences and scopes with their values
	streamed          = -1       // the route reads its body itself
)

// receiveBody reads the body of an administrator's request, which fasthttp leaves as a stream so that only one large
// body at a time is in memory. It reports whether that succeeded, and otherwise answers the request.
func (c call) receiveBody(limit int) bool {
	size := c.Request.Header.ContentLength() // negative if the body comes in chunks
	if !c.Request.IsBodyStream() || size == 0 || limit == streamed {
		return true
	}
	var body bytes.Buffer
	err := fasthttp.ErrBodyTooLarge
	if size <= limit {
		_, err = body.ReadFrom(io.LimitReader(c.RequestBodyStream(), maxBodyBytes+1))
	}
	if err == nil && body.Len() > maxBodyBytes {
		if err := c.peer.hold(c.bulk); err != nil {
			writeRefusal(c.RequestCtx, c.service.Refuse(err))
			c.SetConnectionClose()
			return false
		}
		body.Grow(max(size, 0) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(c.RequestBodyStream(), int64(limit+1-body.Len())))
	}
	if body.Len() > limit {
		err = fasthttp.ErrBodyTooLarge
	} else if err == nil && body.Len() < size {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		c.handleMalformed(c.RequestCtx, err)
		return false
	}
	c.Request.SetBodyRaw(body.Bytes())
	return true
}

// withoutBody refuses parameters in a body, which would otherwise quietly get their defaults.
// It lets pass what HTTP libraries send for no data.
func withoutBody(handle func(call) error) func(call) error {
	return func(c call) error {
		switch string(bytes.TrimSpace(c.PostBody())) {
		case "", "{}", "null":
			return handle(c)
		}
		return protocol.Errorf(protocol.BadRequest, "this route takes no body; put its parameters in the URL, as in ?count=2")
	}
}
