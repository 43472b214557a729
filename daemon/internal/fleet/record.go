// Package fleet defines the records that all daemons of a fleet share: the fleet record, and one for each number.
// It is plain data. Package restore writes the first, and package lease the others.
package fleet

import (
	"cmp"
	"errors"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol/layout"
)

// Key is where the fleet record is.
const Key = "fleet"

// Format is the format of the fleet record. Package migrate brings an older one up to it.
const Format = 2

// Record is what all daemons of a fleet must agree on.
type Record struct {
	record.Header
	Identity      string `json:"identity"`
	Layout        string `json:"layout"`
	TickMS        int64  `json:"tick_ms"`
	EpochMS       int64  `json:"epoch_ms"`
	NeedsRecovery bool   `json:"blocked"` // the store has lost writes, and all counters await `idgen recover`
	Writes        uint64 `json:"writes"`  // how often this record has been written

	// These are the fleet's Terms. Leases on the ending ones, which are longer, may still be live.
	LongestTTLMS         int64 `json:"longest_ttl_ms"`
	LongestReservationMS int64 `json:"longest_reservation_ms,omitempty"`
	EndingTTLMS          int64 `json:"ending_ttl_ms,omitempty"`
	EndingReservationMS  int64 `json:"ending_reservation_ms,omitempty"`

	// FenceID rises with each fence. It is the tick at which that ends for even numbers, unless LoweredFence is set.
	FenceID      int64 `json:"fence"`
	LoweredFence int64 `json:"lowered_fence,omitempty"`
	LongFence    int64 `json:"long_fence,omitempty"`
	FencedAt     int64 `json:"fenced_at,omitempty"`
}

// NewRecord returns the record of a fleet that has yet to be written.
func NewRecord(identity string, l layout.Layout, terms Terms) Record {
	r := Record{Header: record.Header{Format: Format}, Identity: identity, Layout: l.String(), TickMS: l.Tick.Milliseconds(), EpochMS: l.Epoch.UnixMilli()}
	return r.WithTerms(terms)
}

// Validate implements record.Record.
func (r *Record) Validate() error {
	if r.Identity == "" || r.Layout == "" || r.TickMS < 1 || r.LongestTTLMS < 0 || r.FenceID < 0 || r.LoweredFence < 0 || r.Writes < 1 {
		return errors.New("a field is missing or out of range")
	}
	return nil
}

// Terms returns the longest lease that a daemon may take.
func (r Record) Terms() Terms { return termsOf(r.LongestTTLMS, r.LongestReservationMS) }

// LiveTerms returns the longest lease that a daemon may have.
func (r Record) LiveTerms() Terms {
	return r.Terms().Max(termsOf(r.EndingTTLMS, r.EndingReservationMS))
}

// WithTerms returns the record with terms that are at least the given ones.
func (r Record) WithTerms(terms Terms) Record {
	terms = terms.Max(r.Terms())
	r.LongestTTLMS, r.LongestReservationMS = Milliseconds(terms.TTL), Milliseconds(terms.Reservation)
	return r
}

// Fence returns the latest fence, which is zero if there never was one.
func (r Record) Fence() Fence {
	return Fence{RaisedAt: r.FencedAt, Even: cmp.Or(r.LoweredFence, r.FenceID), Odd: r.LongFence}
}

// WithFence returns the record with another fence, which has the given ID. That must not lie below the fence's end.
func (r Record) WithFence(id int64, fence Fence) Record {
	r.FenceID, r.LoweredFence, r.LongFence, r.FencedAt = id, 0, fence.Odd, fence.RaisedAt
	if fence.Even < id {
		r.LoweredFence = fence.Even
	}
	return r
}

// Differs returns the first setting in which l differs from the record, and its value in each.
func (r Record) Differs(l layout.Layout) (setting, recorded, given string) {
	epoch := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.RFC3339Nano) }
	switch {
	case r.Layout != l.String():
		return "layout", r.Layout, l.String()
	case r.TickMS != l.Tick.Milliseconds():
		return "tick", (time.Duration(r.TickMS) * time.Millisecond).String(), l.Tick.String()
	case r.EpochMS != l.Epoch.UnixMilli():
		return "epoch", epoch(r.EpochMS), epoch(l.Epoch.UnixMilli())
	}
	return "", "", ""
}
