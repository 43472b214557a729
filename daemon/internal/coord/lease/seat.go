package lease

import (
	"time"

	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/daemon/internal/storage/store"
)

// A seat is one need for a number: any of the allowed machines, or one particular shard.
type seat struct {
	Grant
	choices Numbers
	wanted  bool
	claim   *claim
}

// A claim is a seat's hold on one number, from before its first write to after its last.
// It outlives writes of unknown outcome: the nonce in the record tells later whether they landed.
type claim struct {
	number    uint64
	nonce     string
	floor     int64  // earlier holders, or this process, may have used the ticks below
	writes    uint64 // the record's count after the last confirmed write, or as found
	confirmed bool
	index     uint64 // of the last confirmed write
	releasing bool
}

// stored is a number's record as read. It is zero for a number that was never claimed.
type stored struct {
	fleet.Machine
	index   uint64
	session string
	err     error // why the record is unreadable
}

func decode(entry store.Entry) stored {
	s := stored{index: entry.Index, session: entry.Session}
	if entry.Exists() {
		s.err = record.Decode("the record "+entry.Key, entry.Value, &s.Machine)
	}
	return s
}

// freeAt reports whether the number can be claimed and used from about tick on.
// A clean stop leaves the ceiling one tick ahead.
func (s stored) freeAt(tick int64) bool {
	return s.err == nil && s.session == "" && s.Ceiling <= tick+1
}

// stands reports whether the claim may go on writing over the record.
func (c *claim) stands(found stored) bool {
	switch {
	case found.err != nil:
		return false
	case found.Nonce == c.nonce:
		return true
	case found.session != "":
		return false
	case c.confirmed:
		return found.Writes < c.writes // the store went back, and a fence covers what it forgot
	default:
		return found.Writes == c.writes // the first write has not landed
	}
}

// A write is one planned change to a number's record.
type write struct {
	seat    *seat
	found   stored
	ceiling int64
}

// op returns the write, to be sent at the time sent. A claim or raise asks for the ceiling reach.
func (w *write) op(session, host string, sent time.Time, reach int64) store.Op {
	c := w.seat.claim
	if w.found.Nonce != c.nonce {
		c.floor = max(c.floor, w.found.Ceiling)
	}
	op := store.Op{Verb: store.Lock, Key: fleet.MachineKey(c.number), Index: w.found.index, Session: session}
	if c.releasing {
		w.ceiling = max(c.floor, w.seat.revoke())
		if op.Verb, op.Session = store.Unlock, w.found.session; op.Session == "" {
			op.Verb = store.Put
		}
	} else if w.ceiling = max(reach, c.floor, w.found.Ceiling); w.seat.Span() != nil {
		w.ceiling = max(w.ceiling, w.seat.Span().Ceiling) // the record may have gone back
	}
	op.Value = record.Encode(&fleet.Machine{
		Ceiling: w.ceiling, Nonce: c.nonce, Writes: w.found.Writes + 1, Host: host, TimeMS: sent.UnixMilli(),
	})
	return op
}

// confirm applies a write that the store has acknowledged, in tick, under the fleet's fence.
func (w *write) confirm(index uint64, fence, tick int64, mono, deadline time.Duration) {
	s, c := w.seat, w.seat.claim
	if c.releasing {
		s.claim = nil
		return
	}
	c.confirmed, c.writes, c.index = true, w.found.Writes+1, index
	span := Span{Number: c.number, Floor: max(c.floor, fence), Ceiling: w.ceiling, Deadline: deadline}
	if old := s.Span(); old != nil && span.Floor <= old.Ceiling {
		span.Floor = old.Floor // the new ticks join on to the old
	} else if old.Covers(tick, mono) {
		return // the ticks up to the fence are not granted, but the old span is good while it lasts
	}
	s.span.Store(&span)
	s.lack.Store(nil)
}
