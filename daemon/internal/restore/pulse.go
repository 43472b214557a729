package restore

import (
	"errors"
	"time"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol/layout"
)

// PulseKey is where the pulse is.
const PulseKey = "pulse"

// A pulse says when a daemon last trusted the store. It is zero in a store that has none.
type pulse struct {
	record.Header
	beat
	Doubt  *doubt `json:"doubt,omitempty"`
	Lifted int64  `json:"lifted,omitempty"` // the highest ID of any doubt that it has carried and no longer does
}

// A beat is one write of the pulse.
type beat struct {
	Count  uint64 `json:"count"`
	TimeMS int64  `json:"time_ms"`
}

// A doubt is the fence and the block of a daemon that found silence and no witness.
type doubt struct {
	Fence fleet.Fence `json:"fence"`
	Last  beat        `json:"last"`            // before the silence
	Again bool        `json:"again,omitempty"` // an earlier doubt was still open, so no one witness can lift this one
}

// Validate implements record.Record.
func (p *pulse) Validate() error {
	if p.Count < 1 {
		return errors.New("it has no count")
	}
	return nil
}

// Remedy is the advice for a damaged pulse, which may have carried a doubt.
func (p *pulse) Remedy() string { return "delete that key, and then run `idgen recover`" }

// doubtID tells one doubt from another: it is the tick from which its fence is dated, or 0 if there is none.
func (p pulse) doubtID() int64 {
	if p.Doubt == nil {
		return 0
	}
	return p.Doubt.Fence.RaisedAt
}

// timing is the durations that follow from a fleet's terms and this daemon's settings.
type timing struct {
	interval  time.Duration // a running daemon reads the pulse at least this often, and beats it if it is half as old
	tolerance time.Duration // by how much two hosts' clocks may differ
}

func timingOf(terms fleet.Terms, tolerance time.Duration) timing {
	return timing{interval: min(max(terms.TTL/6, time.Second), 10*time.Second), tolerance: tolerance}
}

// silence is for how long a beat vouches for the store.
//
//safeguard:silence
func (t timing) silence() time.Duration { return 3 * t.interval }

// rollCall is how long it takes every daemon in reach to read the store.
func (t timing) rollCall() time.Duration { return t.interval * 3 / 2 }

// within reports whether a time that another daemon wrote is less than age old. One in the future beyond the tolerance is not.
func (t timing) within(age time.Duration, timeMS int64, now time.Time) bool {
	passed := now.Sub(time.UnixMilli(timeMS))
	//safeguard:future-is-no-sign-of-life
	if passed < -t.tolerance {
		return false
	}
	return passed < age
}

// fenceAt returns the fence that lies above every ceiling that was granted by the time at: on
// the fleet's terms at most, and by a clock that is within the tolerance of this host's.
func fenceAt(at time.Time, terms fleet.Terms, l layout.Layout, tolerance time.Duration) fleet.Fence {
	const anyEven, anyOdd = 0, 1
	beyond := func(number uint64) int64 { return l.TickAt(at.Add(terms.For(number)+tolerance)) + 1 }
	return fleet.Fence{RaisedAt: l.TickAt(at), Even: beyond(anyEven), Odd: beyond(anyOdd)}
}
