package harness

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"example.com/idgen/protocol"
)

// Conn speaks the binary protocol for one goroutine. It never retries, redials
// or prefetches, so it hides nothing. A refusal is a *protocol.Error.
type Conn struct {
	net.Conn               // for writing bytes that are no request
	Timeout  time.Duration // of each request and reply; at first Patience

	reader *bufio.Reader
}

// Dial connects to a daemon's socket.
func Dial(socket string) (*Conn, error) {
	conn, err := net.DialTimeout("unix", socket, Patience)
	if err != nil {
		return nil, err
	}
	return &Conn{Conn: conn, Timeout: Patience, reader: bufio.NewReader(conn)}, nil
}

// Call sends a request, and returns the body of its reply.
func (c *Conn) Call(op protocol.Op, count uint32, body []byte) ([]byte, error) {
	if err := c.SetWriteDeadline(time.Now().Add(c.Timeout)); err != nil {
		return nil, err
	}
	if _, err := c.Write(protocol.AppendRequest(nil, op, count, body)); err != nil {
		return nil, err
	}
	return c.Reply()
}

// Reply reads one reply, and returns its body.
func (c *Conn) Reply() ([]byte, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.Timeout)); err != nil {
		return nil, err
	}
	var start [protocol.HeaderSize]byte
	if _, err := io.ReadFull(c.reader, start[:]); err != nil {
		return nil, err
	}
	header, err := protocol.ParseReplyHeader(start[:])
	if err != nil {
		return nil, err
	}
	body := make([]byte, header.BodySize)
	if _, err := io.ReadFull(c.reader, body); err != nil {
		return nil, err
	}
	if header.Status != protocol.OK {
		return nil, &protocol.Error{Status: header.Status, Message: string(body)}
	}
	return body, nil
}

// Info returns the daemon's INFO.
func (c *Conn) Info() (map[string]string, error) {
	body, err := c.Call(protocol.OpInfo, 1, nil)
	info := map[string]string{}
	for line := range strings.Lines(string(body)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		info[key] = value
	}
	return info, err
}

// IDs draws 1 to count IDs.
func (c *Conn) IDs(count uint32) ([]protocol.Run, error) { return c.runs(protocol.OpIDs, count, nil) }

// After draws 1 to count IDs above id.
func (c *Conn) After(id uint64, count uint32) ([]protocol.Run, error) {
	return c.runs(protocol.OpIDs, count, binary.BigEndian.AppendUint64(nil, id))
}

// ShardIDs draws 1 to count IDs of a shard.
func (c *Conn) ShardIDs(shard, count uint32) ([]protocol.Run, error) {
	return c.runs(protocol.OpShardIDs, count, binary.BigEndian.AppendUint32(nil, shard))
}

// Sequence draws 1 to count values of a sequence.
func (c *Conn) Sequence(name string, count uint32) ([]protocol.Run, error) {
	return c.runs(protocol.OpSequence, count, []byte(name))
}

// Lane asks for a lane, or for its extension, as a client of some age whose clock reads now.
func (c *Conn) Lane(now time.Time, age time.Duration) (protocol.Lane, error) {
	ask := protocol.AppendLaneAsk(nil, uint64(now.UnixMilli()), uint64(age.Milliseconds()))
	body, err := c.Call(protocol.OpLane, 1, ask[protocol.HeaderSize:])
	if err != nil {
		return protocol.Lane{}, err
	}
	return protocol.ParseLane(body)
}

func (c *Conn) runs(op protocol.Op, count uint32, request []byte) ([]protocol.Run, error) {
	body, err := c.Call(op, count, request)
	if err != nil {
		return nil, err
	}
	return protocol.ParseRuns(nil, body, count)
}

// Keys draws 1 to count keys of a pool. If they never expire, expires is the zero time.
func (c *Conn) Keys(pool string, count uint32) (keys []string, expires time.Time, err error) {
	const expirySize = 8
	body, err := c.Call(protocol.OpKeys, count, []byte(pool))
	if err != nil {
		return nil, expires, err
	}
	if len(body) <= expirySize || body[len(body)-1] != '\n' {
		return nil, expires, fmt.Errorf("%.80q is not an expiry and lines of keys", body)
	}
	if keys = strings.Split(string(body[expirySize:len(body)-1]), "\n"); len(keys) > int(count) {
		return nil, expires, fmt.Errorf("got %d keys for a count of %d", len(keys), count)
	}
	if ms := binary.BigEndian.Uint64(body); ms != 0 {
		expires = time.UnixMilli(int64(ms))
	}
	return keys, expires, nil
}
