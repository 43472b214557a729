package idgentest

import (
	"encoding/binary"
	"fmt"
	"time"

	idgen "example.com/idgen/clients/go"
	"example.com/idgen/protocol"
	"example.com/idgen/protocol/layout"
)

// values makes the bodies of the fake's replies. Every error that it returns is an *idgen.Error.
type values struct {
	layout   idgen.Layout
	tick     int64             // of the latest ID
	used     uint64            // how many IDs that tick has given
	serial   uint64            // of the latest key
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
		return v.keys(count), nil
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

func (v *values) keys(count int) []byte {
	reply := make([]byte, 8) // an expiry of never
	for range count {
		v.serial++
		reply = fmt.Appendf(reply, "k%05x\n", v.serial)
	}
	return reply
}
