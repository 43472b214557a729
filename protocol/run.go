package protocol

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
)

// RunSize is the size of an encoded Run in bytes.
const RunSize = 16

// Run stands for the Length values First, First+Step, First+2*Step and so on.
type Run struct {
	First  uint64
	Length uint32
	Step   uint32
}

// At returns the run's value number i, counted from 0.
func (r Run) At(i uint32) uint64 { return r.First + uint64(i)*uint64(r.Step) }

// Last returns the run's highest value.
func (r Run) Last() uint64 { return r.At(r.Length - 1) }

// AppendRuns appends the encoding of runs.
func AppendRuns(dst []byte, runs []Run) []byte {
	for _, run := range runs {
		dst = binary.BigEndian.AppendUint64(dst, run.First)
		dst = binary.BigEndian.AppendUint32(dst, run.Length)
		dst = binary.BigEndian.AppendUint32(dst, run.Step)
	}
	return dst
}

// ParseRuns appends to dst the runs in the body of a reply to a request for
// count values. It refuses a body unless that holds 1 to count strictly rising values.
func ParseRuns(dst []Run, body []byte, count uint32) ([]Run, error) {
	if len(body) == 0 || len(body)%RunSize != 0 {
		return dst, fmt.Errorf("a body of %d bytes is not a list of runs", len(body))
	}
	runs := dst
	var total uint64
	for ; len(body) > 0; body = body[RunSize:] {
		run := Run{
			First:  binary.BigEndian.Uint64(body),
			Length: binary.BigEndian.Uint32(body[8:]),
			Step:   binary.BigEndian.Uint32(body[12:]),
		}
		if run.Length == 0 {
			return dst, errors.New("a run is empty")
		}
		_, wrapped := bits.Add64(run.First, uint64(run.Length-1)*uint64(run.Step), 0)
		if wrapped != 0 || run.Step == 0 && run.Length > 1 || total > 0 && run.First <= runs[len(runs)-1].Last() {
			return dst, fmt.Errorf("the values from %d on do not rise", run.First)
		}
		if total += uint64(run.Length); total > uint64(count) {
			return dst, fmt.Errorf("the reply holds more than the %d values asked for", count)
		}
		runs = append(runs, run)
	}
	return runs, nil
}
