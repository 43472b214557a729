package socket

import (
	"encoding/binary"

	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/stateless"
)

const (
	largeReply   = 128 << 10                             // the largest body of a reply; a request for more gets fewer items
	smallCount   = SmallReply / stateless.MaxTokenLength // items that fit a small reply, even as the longest tokens
	longestKey   = keys.MaxWidth + 1                     // with its newline
	expiryLength = 8
)

var rawOps = map[protocol.Op]struct {
	kind service.Kind
	size uint32
}{
	protocol.OpUUID4:    {service.KindUUID4, 16},
	protocol.OpUUID7:    {service.KindUUID7, 16},
	protocol.OpObjectID: {service.KindObjectID, 12},
}

// answersInRuns reports whether an op's replies are short whatever the count.
func answersInRuns(op protocol.Op) bool { return op >= protocol.OpIDs && op <= protocol.OpSequence }

// answer appends the body of the reply to a request, in about budget bytes at most.
func (c *binaryConn) answer(dst []byte, buffers *scratch, budget uint32, header protocol.RequestHeader, body []byte) ([]byte, error) {
	op, count := header.Op, header.Count
	switch {
	case op < protocol.OpInfo || op > protocol.OpLane:
		return nil, protocol.Errorf(protocol.Unsupported, "op %d is unknown; this idgen has the ops 1 to %d, so check the request or upgrade it", op, protocol.OpLane)
	case op != protocol.OpInfo && (count < 1 || count > protocol.MaxCount):
		return nil, protocol.Errorf(protocol.BadRequest, "the count is %d; ask for 1 to %d", count, protocol.MaxCount)
	}
	switch op {
	case protocol.OpIDs, protocol.OpShardIDs:
		request, err := idRequest(header, body)
		if err == nil {
			buffers.runs, err = c.user.Caller.IDs(buffers.runs[:0], &c.cursor, request)
		}
		return protocol.AppendRuns(dst, buffers.runs), err
	case protocol.OpSequence:
		run, err := c.user.Caller.Sequence(c.nameIn(body), count, 0)
		return protocol.AppendRuns(dst, []protocol.Run{run}), err
	case protocol.OpKeys:
		reply, expiry, err := c.user.Caller.Keys(binary.BigEndian.AppendUint64(dst, 0), c.nameIn(body), min(count, (budget-expiryLength)/longestKey), 0)
		if !expiry.IsZero() {
			binary.BigEndian.PutUint64(reply[len(dst):], uint64(expiry.UnixMilli()))
		}
		return reply, err
	case protocol.OpLane:
		return c.answerLane(dst, body)
	case protocol.OpTokens:
		if len(body) == 0 {
			return nil, badBody(op, body, "a length byte, then an optional alphabet name")
		}
		length := uint32(body[0])
		return c.user.Caller.Tokens(dst, int(min(count, budget/max(length, 1))), int(length), c.nameIn(body[1:]))
	}
	if len(body) > 0 {
		return nil, badBody(op, body, "none")
	}
	if raw, ok := rawOps[op]; ok {
		return c.user.Caller.Raw(dst, raw.kind, int(min(count, budget/raw.size))), nil
	}
	// The reply to INFO is built in a new goroutine. Building it here would double this goroutine's stack, and the
	// connection would keep that memory for as long as it idles.
	info := make(chan []byte)
	go func() { info <- c.service.AppendInfo(nil) }()
	return append(dst, <-info...), nil
}

func (c *binaryConn) answerLane(dst, body []byte) ([]byte, error) {
	switch len(body) {
	case protocol.LaneReturnSize:
		c.user.Caller.ReturnLane(&c.lane, binary.BigEndian.Uint64(body))
		return dst, nil
	case protocol.LaneAskSize:
		ask := lanes.Ask{User: c.user.identity, NowMS: binary.BigEndian.Uint64(body), AgeMS: binary.BigEndian.Uint64(body[8:])}
		lane, err := c.user.Caller.GrantLane(&c.lane, ask)
		return protocol.AppendLane(dst, lane), err
	}
	return nil, badBody(protocol.OpLane, body, "a time and an age of 8 bytes each, or an ID of 8 bytes")
}

func idRequest(header protocol.RequestHeader, body []byte) (ids.Request, error) {
	request := ids.Request{Count: header.Count, HasShard: header.Op == protocol.OpShardIDs}
	switch {
	case request.HasShard && len(body) == 4:
		request.Shard = uint64(binary.BigEndian.Uint32(body))
	case request.HasShard:
		return request, badBody(header.Op, body, "a shard of 4 bytes")
	case len(body) == 8:
		request.After = binary.BigEndian.Uint64(body)
	case len(body) != 0:
		return request, badBody(header.Op, body, "none, or an ID of 8 bytes")
	}
	return request, nil
}

// nameIn returns body as a string, without allocating while a connection keeps to one name.
func (c *binaryConn) nameIn(body []byte) string {
	if c.name != string(body) {
		c.name = string(body)
	}
	return c.name
}

func badBody(op protocol.Op, body []byte, wanted string) error {
	return protocol.Errorf(protocol.BadRequest, "op %d cannot take a body of %d bytes; send %s", op, len(body), wanted)
}
