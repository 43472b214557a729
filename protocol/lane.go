package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// Sizes of the bodies of OpLane, in bytes.
const (
	LaneAskSize    = 16
	LaneReturnSize = 8
	LaneSize       = 48
)

// Lane is a few IDs in each tick from StartMS up to EndMS, set aside for one client.
type Lane struct {
	First   uint64 // the lowest ID of the first tick, before LanePlace moves it
	Stride  uint64 // between the same place in neighbouring ticks
	StartMS uint64 // in Unix time, like EndMS
	EndMS   uint64
	Step    uint32 // between neighbouring IDs of a tick
	TickMS  uint32
	RenewMS uint32 // how long after this ask the client should ask again
	Width   uint16 // IDs in each tick
	Mask    uint16 // of LanePlace
}

// LanePlace returns by how many steps all lanes are moved in the tick that starts at Unix time tickMS.
func LanePlace(tickMS uint64, mask uint16) uint64 {
	hash := uint32(tickMS)
	hash = (hash ^ hash>>16) * 0x9E3779B1
	hash = (hash ^ hash>>15) * 0x85EBCA6B
	return uint64(hash>>22) & uint64(mask)
}

// Next returns the lane's lowest ID above last in the tick of nowMS, if it has one.
func (l *Lane) Next(nowMS, last uint64) (id uint64, ok bool) { return l.LookBack(nowMS, last, 0) }

// LookBack is Next for a client that also takes IDs of earlier ticks, as long as they are less than backMS old.
func (l *Lane) LookBack(nowMS, last, backMS uint64) (id uint64, ok bool) {
	if nowMS < l.StartMS || nowMS >= l.EndMS {
		return 0, false
	}
	for at := l.Oldest(nowMS, last, backMS); at <= nowMS; at += uint64(l.TickMS) { // at most twice
		id, ok = l.Above(l.Lowest(at), last)
		if ok {
			return id, true
		}
	}
	return 0, false
}

// Oldest returns when the first tick starts that may have an ID for LookBack, or a time after nowMS if none may.
// It, Lowest and Above are the parts of LookBack, each small enough for the compiler to inline.
func (l *Lane) Oldest(nowMS, last, backMS uint64) uint64 {
	tickMS := uint64(l.TickMS)
	newest := (nowMS - l.StartMS) / tickMS
	oldest := newest - min(newest, max(backMS/tickMS, 1)-1)
	return l.StartMS + min(max(oldest, (max(last, l.First)-l.First)/l.Stride), newest+1)*tickMS
}

// Lowest returns the lane's lowest ID in the tick of nowMS, which must lie within the lane.
func (l *Lane) Lowest(nowMS uint64) uint64 {
	ticks := (nowMS - l.StartMS) / uint64(l.TickMS)
	return l.First + ticks*l.Stride + LanePlace(l.StartMS+ticks*uint64(l.TickMS), l.Mask)*uint64(l.Step)
}

// Above returns the lane's first ID above last in the tick that starts with lowest, if it has one.
func (l *Lane) Above(lowest, last uint64) (id uint64, ok bool) {
	var used uint64
	if last >= lowest {
		// Not last+Step: last may be another machine's ID that lies between two of the lane's.
		used = (last-lowest)/uint64(l.Step) + 1
	}
	return lowest + used*uint64(l.Step), used < uint64(l.Width)
}

// AppendLaneAsk appends a whole request for a lane, or for its extension.
func AppendLaneAsk(dst []byte, nowMS, ageMS uint64) []byte {
	var body [LaneAskSize]byte
	binary.BigEndian.PutUint64(body[:], nowMS)
	binary.BigEndian.PutUint64(body[8:], ageMS)
	return AppendRequest(dst, OpLane, 1, body[:])
}

// AppendLaneReturn appends a whole request that returns a lane, of which nothing above last was used.
func AppendLaneReturn(dst []byte, last uint64) []byte {
	var body [LaneReturnSize]byte
	binary.BigEndian.PutUint64(body[:], last)
	return AppendRequest(dst, OpLane, 1, body[:])
}

// AppendLane appends the encoding of a lane.
func AppendLane(dst []byte, l Lane) []byte {
	for _, field := range [...]uint64{l.First, l.Stride, l.StartMS, l.EndMS} {
		dst = binary.BigEndian.AppendUint64(dst, field)
	}
	for _, field := range [...]uint32{l.Step, l.TickMS, l.RenewMS} {
		dst = binary.BigEndian.AppendUint32(dst, field)
	}
	dst = binary.BigEndian.AppendUint16(dst, l.Width)
	return binary.BigEndian.AppendUint16(dst, l.Mask)
}

// ParseLane reads the body of a reply that grants a lane.
func ParseLane(body []byte) (Lane, error) {
	if len(body) != LaneSize {
		return Lane{}, fmt.Errorf("a lane is %d bytes, not %d", LaneSize, len(body))
	}
	l := Lane{
		First:   binary.BigEndian.Uint64(body),
		Stride:  binary.BigEndian.Uint64(body[8:]),
		StartMS: binary.BigEndian.Uint64(body[16:]),
		EndMS:   binary.BigEndian.Uint64(body[24:]),
		Step:    binary.BigEndian.Uint32(body[32:]),
		TickMS:  binary.BigEndian.Uint32(body[36:]),
		RenewMS: binary.BigEndian.Uint32(body[40:]),
		Width:   binary.BigEndian.Uint16(body[44:]),
		Mask:    binary.BigEndian.Uint16(body[46:]),
	}
	if l.Stride == 0 || l.Step == 0 || l.TickMS == 0 {
		return Lane{}, errors.New("a lane's stride, step or tick is 0")
	}
	return l, nil
}
