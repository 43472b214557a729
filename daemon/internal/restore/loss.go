package restore

import (
	"fmt"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
)

// A reading is what one read of the store showed. It leaves out the leases and counters that are
// damaged: nobody can take values from those, so they prove nothing and endanger nothing.
type reading struct {
	fleet    *fleet.Record // nil if the store has none
	pulse    pulse
	machines fleet.Machines
	counters map[string]*memory.Position // by key; nil for a missing record
}

// findLoss compares a reading with what the daemon remembered before it sent that read, and returns the evidence of a loss, if any.
// The order matters: a write of the daemon's own that lands in between would otherwise look lost.
//
// Write counts, fences and counters only ever rise, so one that is lower than remembered proves a restore or a wipe.
func findLoss(known memory.Snapshot, found reading) string {
	switch {
	case known.Identity == "":
		return "" // The daemon has never seen a fleet.
	case found.fleet == nil:
		return "the fleet record is missing"
	case found.fleet.Identity != known.Identity:
		return "the fleet record has a new identity"
	}
	// While the fleet is blocked, a counter that is behind needs no new fence. It is put back instead.
	if behind := found.behind(known); len(behind) > 0 && !found.fleet.NeedsRecovery {
		return behind[0] + " is missing or has gone back"
	}
	// A second restore, of a later snapshot than the first, brings higher counts. But a pulse says which doubt was lifted,
	// and one that was written over a restored store is dated after the doubt.
	lifted := found.pulse.Lifted >= known.Doubt || found.pulse.TimeMS >= known.EpochMS+known.Doubt*known.TickMS
	//safeguard:doubt-outlasts-a-second-restore
	if known.Doubt != 0 && found.pulse.doubtID() != known.Doubt && !lifted {
		return "the pulse has lost its doubt"
	}
	//safeguard:one-fence-for-a-restore
	if fenceCovers(known, *found.fleet) {
		return ""
	}
	switch doubt := found.pulse.Doubt; {
	case found.fleet.Writes < known.FleetWrites:
		return fmt.Sprintf("the fleet record has had %d writes, down from %d", found.fleet.Writes, known.FleetWrites)
	case found.fleet.FenceID < known.Fence: // A wipe restarts the write count, so a restore after a wipe may lower only the fence.
		return "the fleet record has lost its fence"
	//safeguard:pulse-count
	case found.pulse.Count < known.Pulse:
		return fmt.Sprintf("the pulse has had %d beats, down from %d", found.pulse.Count, known.Pulse)
	//safeguard:doubt-keeps-the-evidence
	case doubt != nil && found.pulse.doubtID() != known.Doubt && doubt.Last.Count < known.Pulse:
		return fmt.Sprintf("the pulse fell silent after %d beats, down from %d", doubt.Last.Count, known.Pulse)
	}
	if known.Number != nil {
		stored, writes := found.machines.Of(*known.Number), known.Writes[*known.Number]
		//safeguard:write-count
		if stored.Damage == nil && stored.Writes < writes {
			return fmt.Sprintf("%s has had %d writes, down from %d", stored.Entry.Key, stored.Writes, writes)
		}
	}
	if position, read := found.counters[known.CounterKey]; read && isBehind(position, known.Counter) && !found.fleet.NeedsRecovery {
		if _, remembered := known.Counters[known.CounterKey]; !remembered {
			return known.CounterKey + " is missing or has gone back"
		}
	}
	return ""
}

// fenceCovers reports whether another daemon has raised a fence since this one last looked, and whether that lies above all that
// this one was granted. A second fence would protect nothing more, and would stop a fleet that may have recovered long ago.
func fenceCovers(known memory.Snapshot, found fleet.Record) bool {
	var number uint64
	if known.Number != nil {
		number = *known.Number
	}
	return found.FenceID > known.Fence && found.Fence().For(number) >= known.Ceiling && found.LiveTerms().Covers(recalled(known.Fleet).Terms())
}

// behind returns the keys of the sequences and pools that have come less far than the daemon remembers, in order.
func (r reading) behind(known memory.Snapshot) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r.counters)), func(key string) bool {
		remembered, ok := known.Counters[key]
		return !ok || !isBehind(r.counters[key], remembered.Position)
	})
}

func isBehind(stored *memory.Position, remembered memory.Position) bool {
	return stored == nil || stored.Before(remembered)
}

// findOverlap is findLoss for a daemon that finds another's claim on a number whose ceiling it has not released.
// An honest successor starts at that ceiling. One that starts lower cannot have seen it, so the store has lost it,
// even if the successor's writes have since made up the count.
func findOverlap(number uint64, ownCeiling int64, successor fleet.Stored, fence fleet.Fence) string {
	if successor.Damage != nil || successor.Writes == 0 || successor.ByOperator() || successor.Floor >= ownCeiling || fence.For(number) >= ownCeiling {
		return ""
	}
	return fmt.Sprintf("%q claimed %s below the ceiling that this daemon holds", successor.Host, successor.Entry.Key)
}

// toRemember returns what a daemon keeps of the records that it has read at address.
func toRemember(r fleet.Record, p pulse, address string) memory.Fleet {
	terms := r.LiveTerms()
	return memory.Fleet{
		Identity: r.Identity, Address: address, Layout: r.Layout, TickMS: r.TickMS, EpochMS: r.EpochMS, FleetWrites: r.Writes,
		LongestTTLMS: fleet.Milliseconds(terms.TTL), LongestReservationMS: fleet.Milliseconds(terms.Reservation),
		Fence: r.FenceID, LoweredFence: r.LoweredFence, LongFence: r.LongFence, FencedAt: r.FencedAt,
		Pulse: p.Count, Doubt: p.doubtID(),
	}
}

// recalled returns the fleet record as a daemon remembers it.
func recalled(known memory.Fleet) fleet.Record {
	r := fleet.Record{
		Identity: known.Identity, Layout: known.Layout, TickMS: known.TickMS, EpochMS: known.EpochMS, Writes: known.FleetWrites,
		LongestTTLMS: known.LongestTTLMS, LongestReservationMS: known.LongestReservationMS,
		FenceID: known.Fence, LoweredFence: known.LoweredFence, LongFence: known.LongFence, FencedAt: known.FencedAt,
	}
	r.Format = fleet.Format
	return r
}
