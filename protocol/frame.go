// Package protocol defines what passes between idgen and its clients: binary
// frames, statuses, and the JSON shapes of the HTTP routes.
// docs/protocol.md describes the same bytes for authors of other clients.
package protocol

import (
	"encoding/binary"
	"fmt"
)

// Sizes and limits of the binary protocol.
const (
	Magic          = 0xD1    // the first byte of every frame
	HeaderSize     = 8       // of a request and of a reply
	MaxCount       = 65536   // items that one request may ask for
	MaxRequestBody = 1024    // bytes
	MaxReplyBody   = 1 << 20 // bytes
)

// Where the daemon listens.
const (
	DefaultSocket  = "/run/idgen.sock"
	SocketVariable = "IDGEN_SOCKET" // overrides DefaultSocket
)

// TimeoutVariable sets the default deadline of a client's calls.
const TimeoutVariable = "IDGEN_TIMEOUT"

// Op says what a request asks for.
type Op uint8

// The ops, each with its request body and reply body.
const (
	OpInfo     Op = 1  // none; lines of key=value
	OpIDs      Op = 2  // none, or after u64; runs
	OpShardIDs Op = 3  // shard u32; runs
	OpSequence Op = 4  // name; runs
	OpKeys     Op = 5  // pool name; expiry u64, then a key per line
	OpUUID4    Op = 6  // none; 16 bytes each
	OpUUID7    Op = 7  // none; 16 bytes each
	OpObjectID Op = 8  // none; 12 bytes each
	OpTokens   Op = 9  // length u8 and an optional alphabet name; length bytes each
	OpLane     Op = 10 // now_ms u64 and age_ms u64, or last u64; a lane, or none
)

// RequestHeader is the fixed start of a request.
type RequestHeader struct {
	Op       Op
	BodySize int
	Count    uint32
}

// AppendRequest appends a whole request. body must fit MaxRequestBody.
func AppendRequest(dst []byte, op Op, count uint32, body []byte) []byte {
	dst = append(dst, Magic, byte(op))
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(body)))
	dst = binary.BigEndian.AppendUint32(dst, count)
	return append(dst, body...)
}

// ParseRequestHeader reads a request's header. An error means that framing is lost.
func ParseRequestHeader(header []byte) (RequestHeader, error) {
	if len(header) > 0 && header[0] != Magic {
		return RequestHeader{}, Errorf(BadRequest,
			"a request starts with byte 0x%02X, not 0x%02X; reconnect and send whole frames", Magic, header[0])
	}
	if len(header) < HeaderSize {
		return RequestHeader{}, Errorf(BadRequest, "a request header is %d bytes, not %d", HeaderSize, len(header))
	}
	size := int(binary.BigEndian.Uint16(header[2:]))
	if size > MaxRequestBody {
		return RequestHeader{}, Errorf(BadRequest,
			"a request body is at most %d bytes, not %d; reconnect and send a shorter one", MaxRequestBody, size)
	}
	return RequestHeader{Op: Op(header[1]), BodySize: size, Count: binary.BigEndian.Uint32(header[4:])}, nil
}

// ReplyHeader is the fixed start of a reply.
type ReplyHeader struct {
	Status   Status
	BodySize int
}

// AppendReplyHeader appends the header of a reply whose body is to follow.
func AppendReplyHeader(dst []byte, status Status, bodySize int) []byte {
	dst = append(dst, Magic, byte(status), 0, 0)
	return binary.BigEndian.AppendUint32(dst, uint32(bodySize))
}

// ParseReplyHeader reads a reply's header. An error means that framing is lost.
func ParseReplyHeader(header []byte) (ReplyHeader, error) {
	if len(header) < HeaderSize || header[0] != Magic || header[2] != 0 || header[3] != 0 {
		return ReplyHeader{}, fmt.Errorf("% x is not an idgen reply header", header[:min(len(header), HeaderSize)])
	}
	size := binary.BigEndian.Uint32(header[4:])
	if size > MaxReplyBody {
		return ReplyHeader{}, fmt.Errorf("a reply body is at most %d bytes, not %d", MaxReplyBody, size)
	}
	return ReplyHeader{Status: Status(header[1]), BodySize: int(size)}, nil
}
