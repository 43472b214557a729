package fleet

import (
	"cmp"
	"errors"
	"time"

	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol/layout"
)

// Key is where the fleet record is.
const Key = "fleet"

// Record is what all daemons of a fleet must agree on.
type Record struct {
	record.Header
	Identity      string `json:"identity"`
	Layout        string `json:"layout"`
	TickMS        int64  `json:"tick_ms"`
	EpochMS       int64  `json:"epoch_ms"`
	LongestTTLMS  int64  `json:"longest_ttl_ms"` // no daemon takes a lease with a longer TTL without raising this first
	Fence         int64  `json:"fence"`          // identifies the latest fence, and rises with each; FenceEnd says when that ends
	NeedsRecovery bool   `json:"blocked"`        // all sequences and pools await `idgen recover`
	Writes        uint64 `json:"writes"`         // how often this record has been written

	// The first release drops the fields below when it rewrites the record, so each must be safe to lose.
	LoweredFence int64  `json:"lowered_fence,omitempty"` // the tick at which the fence ends, if that is below Fence
	EndingTTLMS  int64  `json:"ending_ttl_ms,omitempty"` // a longer TTL that is on its way out; see ReviewLeases
	Awaited      string `json:"awaited,omitempty"`       // who held numbers when the fence was raised; see Unreported

	// Only Format2 has the fields below.
	LongestReservationMS int64 `json:"longest_reservation_ms,omitempty"` // like LongestTTLMS, for long reservations
	EndingReservationMS  int64 `json:"ending_reservation_ms,omitempty"`
	LongFence            int64 `json:"long_fence,omitempty"` // the tick at which the fence for odd numbers ends, if that is later
	FencedAt             int64 `json:"fenced_at,omitempty"`  // the tick in which the fence was raised
}

// Validate implements record.Record.
func (r *Record) Validate() error {
	if r.Identity == "" || r.Layout == "" || r.TickMS < 1 || r.LongestTTLMS < 0 || r.Fence < 0 || r.LoweredFence < 0 || r.Writes < 1 {
		return errors.New("a field is missing or out of range")
	}
	return nil
}

// FenceEnd returns the tick at which the fence for even numbers and shards ends.
func (r Record) FenceEnd() int64 { return cmp.Or(r.LoweredFence, r.Fence) }

// FenceFor returns the first tick that a new claim on a number may be granted.
//
//safeguard:fence
func (r Record) FenceFor(number uint64) int64 {
	//safeguard:long-fence
	if MayBeLong(number) {
		return max(r.FenceEnd(), r.LongFence)
	}
	return r.FenceEnd()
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

// toRemember returns what a daemon keeps of the record, which it has read at address.
func (r Record) toRemember(address string) memory.Fleet {
	return memory.Fleet{
		Identity: r.Identity, Address: address, Layout: r.Layout, TickMS: r.TickMS, EpochMS: r.EpochMS,
		FleetWrites: r.Writes, LongestTTLMS: r.longest().TTLMS, Fence: r.Fence, LoweredFence: r.LoweredFence,
		Format: r.Format, LongestReservationMS: r.longest().ReservationMS, LongFence: r.LongFence, FencedAt: r.FencedAt,
	}
}

// recalled is the inverse of toRemember.
func recalled(known memory.Fleet) Record {
	return Record{
		Identity: known.Identity, Layout: known.Layout, TickMS: known.TickMS, EpochMS: known.EpochMS,
		Writes: known.FleetWrites, LongestTTLMS: known.LongestTTLMS, Fence: known.Fence, LoweredFence: known.LoweredFence,
		Header: record.Header{Format: known.Format}, LongestReservationMS: known.LongestReservationMS, LongFence: known.LongFence, FencedAt: known.FencedAt,
	}
}

// after reports whether r is a later state of the same fleet than other.
func (r Record) after(other Record) bool {
	return r.Identity == other.Identity && (r.Fence > other.Fence || r.Fence == other.Fence && r.Writes > other.Writes)
}

// Milliseconds returns d as records hold it, rounded up.
func Milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }
