package socket

import (
	"errors"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/daemon/internal/server/service"
	"example.com/idgen/protocol"
)

// usualInput is the first size of a connection's input buffer, and holds any valid request. It is small because there
// may be thousands of idle connections. The buffer grows if a longer frame arrives.
const usualInput = 128

// binaryConn is one connection that speaks the binary protocol. While idle it holds no reply buffer and no timer.
type binaryConn struct {
	service *service.Service
	conn    net.Conn
	user    *User
	cursor  ids.Cursor
	lane    lanes.Holder
	name    string // the name in the last request that had one; see nameIn

	in              []byte
	start, end      int       // in[start:end] has been read and not yet answered
	midFrame        bool      // whether a read deadline is set
	deadlineMovedAt time.Time // when the write deadline was last moved
}

// scratch holds the buffers in which one reply is built.
type scratch struct {
	reply []byte
	runs  []protocol.Run
}

// The two pools keep a small reply from holding on to a buffer that a large one has grown.
var (
	smallScratch = &sync.Pool{New: func() any { return new(scratch) }}
	largeScratch = &sync.Pool{New: smallScratch.New}
)

var errStalled = protocol.Errorf(protocol.BadRequest, "the rest of a request did not arrive within %v; reconnect and send whole frames", StallLimit)

func (c *binaryConn) serve() {
	c.cursor = c.service.NewCursor()
	for {
		pending := c.in[c.start:c.end]
		if len(pending) >= protocol.HeaderSize || len(pending) > 0 && pending[0] != protocol.Magic {
			header, err := protocol.ParseRequestHeader(pending)
			if err != nil {
				c.write(appendError(nil, c.service.Refuse(err)))
				return
			}
			if size := protocol.HeaderSize + header.BodySize; len(pending) >= size {
				c.start += size
				if !c.respond(header, pending[protocol.HeaderSize:size]) {
					return
				}
				continue
			}
		}
		if !c.fill() {
			return
		}
	}
}

// fill reads more bytes, and reports whether it succeeded. A client may idle for ever between frames, but must finish
// a frame that it has begun within StallLimit.
func (c *binaryConn) fill() bool {
	c.start, c.end = 0, copy(c.in, c.in[c.start:c.end])
	if c.end == len(c.in) {
		c.in = append(c.in, make([]byte, protocol.MaxRequestBody)...)
	}
	if c.end > 0 && !c.midFrame {
		c.midFrame = true
		_ = c.conn.SetReadDeadline(time.Now().Add(StallLimit))
	}
	n, err := c.conn.Read(c.in[c.end:])
	c.end += n
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.write(appendError(nil, c.service.Refuse(errStalled)))
	}
	return err == nil
}

func (c *binaryConn) respond(header protocol.RequestHeader, body []byte) bool {
	if c.midFrame {
		c.midFrame = false
		_ = c.conn.SetReadDeadline(time.Time{})
	}
	// A user who leaves many large replies unread gets fewer items than asked for, as the protocol allows.
	pool, budget := largeScratch, largeReply
	if header.Count <= smallCount || answersInRuns(header.Op) || !c.user.Reserve(largeReply) {
		pool, budget = smallScratch, SmallReply
	} else {
		defer c.user.Release(largeReply)
	}
	buffers := pool.Get().(*scratch)
	defer pool.Put(buffers)
	reply, err := c.answer(protocol.AppendReplyHeader(buffers.reply[:0], protocol.OK, 0), buffers, uint32(budget), header, body)
	if err != nil {
		reply = appendError(buffers.reply[:0], c.service.Refuse(err))
	} else {
		protocol.AppendReplyHeader(reply[:0], protocol.OK, len(reply)-protocol.HeaderSize)
	}
	buffers.reply = reply
	return c.write(reply)
}

func (c *binaryConn) write(reply []byte) bool {
	// Moving a deadline costs as much as making an ID, so it is done once a second at most.
	if time.Since(c.deadlineMovedAt) > time.Second {
		c.deadlineMovedAt = time.Now()
		_ = c.conn.SetWriteDeadline(c.deadlineMovedAt.Add(StallLimit))
	}
	_, err := c.conn.Write(reply)
	return err == nil
}

func appendError(dst []byte, refusal *protocol.Error) []byte {
	message := strings.ToValidUTF8(refusal.Message, "?")
	return append(protocol.AppendReplyHeader(dst, refusal.Status, len(message)), message...)
}
