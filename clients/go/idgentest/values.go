package idgentest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"time"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// maxReplyItems keeps a reply of the longest tokens within the protocol's limit. A client asks again for the rest.
const maxReplyItems = 4096

const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

var alphabets = map[string]string{
	"base62":    base62,
	"base64url": base62 + "-_",
	"base32":    "0123456789abcdefghjkmnpqrstvwxyz",
	"digits":    base62[:10],
	"printable": base62 + "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~",
}

// values makes the bodies of the fake's replies. Every error that it returns is an *idgen.Error.
type values struct {
	layout   idgen.Layout
	tick     int64             // of the latest ID
	used     uint64            // how many IDs that tick has given
	serial   uint64            // of the latest key, UUIDv7 or ObjectID
	counters map[string]uint64 // the latest value of each sequence and scope
}

func (v *values) info(refusal *idgen.Error) []byte {
	reason := ""
	if refusal != nil {
		reason = refusal.Message
	}
	return fmt.Appendf(nil, "version=fake\nready=%t\nreason=%s\nmachine=0\nlayout=%s\nepoch_ms=%d\ntick_ms=%d\nmax_age_ms=0\nunsigned=%t\nstore=local\n",
		refusal == nil, reason, v.layout, v.layout.Epoch.UnixMilli(), v.layout.Tick.Milliseconds(), v.layout.Unsigned)
}

func (v *values) issue(op protocol.Op, count int, body []byte) ([]byte, error) {
	switch {
	case op == protocol.OpIDs:
		if len(body) == 8 {
			v.skipPast(binary.BigEndian.Uint64(body))
		}
		return v.ids(count, 0)
	case op == protocol.OpShardIDs && len(body) == 4 && v.layout.Bits(layout.Shard) > 0:
		return v.ids(count, uint64(binary.BigEndian.Uint32(body)))
	case op == protocol.OpSequence:
		first := v.counters[string(body)] + 1
		v.counters[string(body)] += uint64(count)
		return protocol.AppendRuns(nil, []protocol.Run{{First: first, Length: uint32(count), Step: 1}}), nil
	case op == protocol.OpKeys:
		neverExpires := make([]byte, 8)
		return append(neverExpires, v.repeat(count, v.key)...), nil
	case op == protocol.OpUUID4:
		return v.repeat(count, func() []byte { return uuid(4, rand.Uint64(), rand.Uint64()) }), nil
	case op == protocol.OpUUID7:
		return v.repeat(count, func() []byte { return uuid(7, uint64(time.Now().UnixMilli())<<16, v.serial) }), nil
	case op == protocol.OpObjectID:
		return v.repeat(count, v.objectID), nil
	case op == protocol.OpTokens && len(body) > 0:
		return tokens(count, int(body[0]), string(body[1:]))
	}
	return nil, protocol.Errorf(protocol.Unsupported, "the fake, with the layout %s, lacks this operation; shards need NewWithLayout", v.layout)
}

// skipPast makes all later IDs higher than id.
func (v *values) skipPast(id uint64) {
	tick := int64(min(id>>v.layout.Shift(layout.Time), uint64(v.layout.LastTick())))
	if tick >= v.tick {
		v.tick, v.used = tick+1, 0
	}
}

// ids borrows from later ticks where the daemon would wait for them.
func (v *values) ids(count int, shard uint64) ([]byte, error) {
	if shard >= v.layout.Size(layout.Shard) {
		return nil, protocol.Errorf(protocol.NotFound, "the layout %s has no shard %d", v.layout, shard)
	}
	now := v.layout.TickAt(time.Now())
	if now > v.tick {
		v.tick, v.used = now, 0
	}
	runs := make([]protocol.Run, count)
	for i := range runs {
		if v.used == v.layout.Size(layout.Counter) {
			v.tick, v.used = v.tick+1, 0
		}
		if v.tick > v.layout.LastTick() {
			return nil, protocol.Errorf(protocol.Exhausted, "the layout %s has no later IDs", v.layout)
		}
		id := uint64(v.tick)<<v.layout.Shift(layout.Time) | shard<<v.layout.Shift(layout.Shard) | v.used<<v.layout.Shift(layout.Counter)
		runs[i] = protocol.Run{First: id, Length: 1, Step: 1}
		v.used++
	}
	return protocol.AppendRuns(nil, runs), nil
}

// repeat joins count items, each of which is made under a new serial number.
func (v *values) repeat(count int, item func() []byte) (reply []byte) {
	for range count {
		v.serial++
		reply = append(reply, item()...)
	}
	return reply
}

func (v *values) key() []byte { return fmt.Appendf(nil, "k%05x\n", v.serial) }

func (v *values) objectID() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(nil, uint32(time.Now().Unix())), v.serial)
}

func uuid(version byte, high, low uint64) []byte {
	id := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, high), low)
	id[6] = id[6]&0x0F | version<<4
	id[8] = id[8]&0x3F | 0x80
	return id
}

func tokens(count, length int, alphabet string) ([]byte, error) {
	characters := alphabets[cmp.Or(alphabet, "base62")]
	if characters == "" || length < 16 || length > 128 {
		return nil, protocol.Errorf(protocol.BadRequest, "a token has 16 to 128 characters of base62, base64url, base32, digits or printable")
	}
	reply := make([]byte, count*length)
	for i := range reply {
		reply[i] = characters[rand.IntN(len(characters))]
	}
	return reply, nil
}
