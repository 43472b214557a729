package service

import (
	"bytes"
	"container/list"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/ids"
	"example.com/idgen/daemon/internal/ids/lanes"
	"example.com/idgen/protocol"
)

// UnknownUID stands for a local user whom the system did not name.
const UnknownUID = -1

// Peer is who is at the other end of a connection: a local process, or an address over TCP.
type Peer struct {
	UID     int64
	PID     int // 0 if the process is outside the daemon's PID namespace
	Address netip.Addr
}

// Caller issues values to one peer, and counts them. All connections of the peer share it. Counting takes no lock, and
// allocates only when a user first draws from a sequence or pool.
type Caller struct {
	service *Service
	peer    Peer
	serial  uint64
	user    *userCounts
	issued  [len(KindNames)]atomic.Uint64

	// The mutex of the caller table guards these.
	connections int
	connectedAt time.Duration // the table's uptime at the latest connection
	leftAt      time.Duration // and when the last one closed
	departure   *list.Element // its place among the departed, while it has no connection
}

// Connect counts a new connection of peer, and returns the peer's caller. Disconnect must follow.
func (s *Service) Connect(peer Peer) *Caller { return s.callers.connect(s, peer) }

// Disconnect undoes one Connect.
func (c *Caller) Disconnect() { c.service.callers.disconnect(c) }

func (c *Caller) countDraw(kind Kind, name string, count uint64) {
	c.issued[kind].Add(count)
	c.user.counterOf(source{kind, name}).Add(count)
}

// GrantLane gives holder a lane, or extends the one that it has.
func (c *Caller) GrantLane(holder *lanes.Holder, ask lanes.Ask) (protocol.Lane, error) {
	lane, err := c.service.Lanes().Grant(holder, ask)
	if err == nil {
		c.service.callers.noteLane(c, holder, time.UnixMilli(int64(lane.EndMS)).Sub(c.service.config.Clock.Now().Time))
	}
	return lane, err
}

// ReturnLane gives back the lane of holder, from which last was the last ID used.
func (c *Caller) ReturnLane(holder *lanes.Holder, last uint64) {
	c.service.Lanes().Return(holder, last)
	c.service.callers.forgetLane(holder)
}

// IDs appends at least one and at most request.Count time-ordered IDs.
func (c *Caller) IDs(dst []protocol.Run, cursor *ids.Cursor, request ids.Request) ([]protocol.Run, error) {
	runs, waited, refusal := c.service.issuer.Take(dst, cursor, request)
	c.service.Stats.waited(waited)
	if refusal != nil {
		return dst, refusal.Err()
	}
	var count uint64
	for _, run := range runs[len(dst):] {
		count += uint64(run.Length)
	}
	c.issued[KindID].Add(count)
	return runs, nil
}

// Sequence returns at least one and at most count values of a sequence, or of a scope if the name is NAME/SCOPE.
// spent is how much of max-wait has gone on earlier parts of the same call.
func (c *Caller) Sequence(name string, count uint32, spent time.Duration) (protocol.Run, error) {
	block, err := c.block(sequence.KindOf(name), name, count, spent)
	if err != nil {
		return protocol.Run{}, err
	}
	family, _, _ := strings.Cut(name, "/")
	c.countDraw(KindSequence, family, block.Count)
	return sequence.Run(block), nil
}

// Keys appends at least one and at most count keys of a pool, each
// followed by a newline. It returns their expiry, which is zero for never.
func (c *Caller) Keys(dst []byte, name string, count uint32, spent time.Duration) ([]byte, time.Time, error) {
	// The filter may leave nothing of a block. It keeps about half of all keys at the least, so this soon ends.
	for {
		block, err := c.block(keys.Kind, name, count, spent)
		if err != nil {
			return dst, time.Time{}, err
		}
		lines := keys.Append(dst, block)
		if len(lines) > len(dst) {
			c.countDraw(KindKey, name, uint64(bytes.Count(lines[len(dst):], []byte{'\n'})))
			return lines, keys.Expiry(block), nil
		}
	}
}

// Raw appends count values of KindUUID4, KindUUID7 or KindObjectID as bytes.
func (c *Caller) Raw(dst []byte, kind Kind, count int) []byte {
	c.issued[kind].Add(uint64(count))
	switch kind {
	case KindUUID4:
		return c.service.stateless.AppendUUID4(dst, count)
	case KindUUID7:
		return c.service.stateless.AppendUUID7(dst, count)
	default:
		return c.service.stateless.AppendObjectIDs(dst, count)
	}
}

// Tokens appends count tokens of length characters each.
func (c *Caller) Tokens(dst []byte, count, length int, alphabet string) ([]byte, error) {
	tokens, err := c.service.stateless.AppendTokens(dst, count, length, alphabet)
	if err != nil {
		return dst, err
	}
	c.issued[KindToken].Add(uint64(count))
	return tokens, nil
}
