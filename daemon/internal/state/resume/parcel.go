package resume

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"example.com/idgen/daemon/internal/clock"
)

// A Parcel is data that one process leaves for the next at a clean stop, and that must never reach two processes.
//
// It lies in slots that are void as leases, so a release that knows no parcels sees only free slots. Load reads it and wipes those
// slots before it returns. A crash before then leaves the parcel whole and unused, or torn, which its checksum shows.
type Parcel []byte

const (
	parcelTag   = 0x70617263_656C2031 // in the mark's word of each slot of a parcel
	parcelBytes = (slotWords - firstContent) * 8
)

// uptimer is Pages that can tell for how long the host has been running, which only the true passing of time changes.
type uptimer interface{ Uptime() time.Duration }

// Uptime returns the host's monotonic clock.
func (f *File) Uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // It fails only for a clock that does not exist.
	return time.Duration(now.Nano())
}

// bootTime returns when the host started by the wall clock. That moves if the host is suspended, reverted or cloned.
func (r *Record) bootTime(wall time.Time) (time.Time, bool) {
	host, ok := r.pages.(uptimer)
	if !ok {
		return time.Time{}, false
	}
	return wall.Add(-host.Uptime()), true
}

// LeaveParcel leaves data for the next process. wall is the wall clock now.
func (r *Record) LeaveParcel(data []byte, wall time.Time) error {
	booted, ok := r.bootTime(wall)
	if !ok {
		return errors.Join(errors.New("there is no resume record"), r.Lasting())
	}
	packed := bytes.NewBuffer(binary.LittleEndian.AppendUint64(nil, uint64(booted.UnixNano())))
	out := gzip.NewWriter(packed) // This also gives the parcel its checksum.
	_, _ = out.Write(data)
	if err := out.Close(); err != nil {
		return err
	}
	packed.Write(make([]byte, parcelBytes-1))
	slots := packed.Len() / parcelBytes
	for len(r.free) < slots {
		if err := r.grow(); err != nil {
			return err
		}
	}
	for _, slot := range r.free[:slots] {
		_, _ = binary.Decode(packed.Next(parcelBytes), binary.LittleEndian, slot.words[firstContent:]) // The sizes match.
		slot.words[markWord] = parcelTag
	}
	r.free, r.leftParcel = r.free[slots:], true
	return nil
}

// collectParcel copies a parcel into this process's memory. Load then wipes its slots, like all that are void.
func (r *Record) collectParcel(slots []*Slot) {
	for _, slot := range slots {
		if slot.words[markWord] != parcelTag || slot.words[checksumWord] != 0 {
			continue
		}
		//safeguard:parcel-same-boot
		if r.why == nil {
			r.parcel, _ = binary.Append(r.parcel, binary.LittleEndian, slot.words[firstContent:]) // Words have a fixed size.
		}
	}
}

// TakeParcel returns what the last process left, or nil. It does so once. wall is the wall clock now.
func (r *Record) TakeParcel(wall time.Time) Parcel {
	found := r.parcel
	r.parcel = nil
	booted, ok := r.bootTime(wall)
	if !ok || found == nil {
		return nil
	}
	// A virtual machine that was saved between the two processes can be started twice.
	//safeguard:parcel-no-jump
	if booted.Sub(time.Unix(0, int64(binary.LittleEndian.Uint64(found)))).Abs() >= clock.LeastJump {
		return nil
	}
	return found[8:]
}

// Open returns the data of a parcel, or nil if it is torn.
func (p Parcel) Open() []byte {
	in, err := gzip.NewReader(bytes.NewReader(p))
	if err != nil {
		return nil
	}
	in.Multistream(false) // The rest of the last slot follows.
	data, err := io.ReadAll(in)
	if err != nil {
		return nil
	}
	return data
}
