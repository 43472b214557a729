package fleet

import (
	"fmt"
	"maps"
	"slices"

	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol/layout"
)

// Found is what one read of the store showed. It leaves out records that are damaged:
// nobody can take values from those, so they prove nothing and endanger nothing.
type Found struct {
	Fleet    *Record                     // nil if the store has none
	Machines map[uint64]Machine          // by number; a missing record is the zero Machine
	Counters map[string]*memory.Position // by key; nil for a missing record
}

// A Verdict says how the store compares with what a daemon remembers of it.
type Verdict int

// The verdicts.
const (
	// Intact means that the store has lost nothing that the daemon knows of.
	Intact Verdict = iota
	// WentBack means that the store has lost writes, and that the daemon must raise a fence.
	WentBack
	// AlreadyFenced means that another daemon has raised a fence since this one last looked, and that
	// the fence lies above all that this one was granted. A second fence would protect nothing more,
	// and would stop a fleet that may have recovered long ago.
	AlreadyFenced
)

// A Finding is a verdict with its grounds.
type Finding struct {
	Verdict  Verdict
	Key      string // of the record that went back
	Evidence string // how it went back, for the log
}

// DetectRollback compares a read of the store with what the daemon remembered before it sent that read.
// The order matters: a write of the daemon's own that lands in between would otherwise look lost.
//
// Write counts, fences and counters only ever rise, so one that is lower than remembered proves a restore or a wipe.
func DetectRollback(known memory.Snapshot, found Found) Finding {
	fleet, lastNumber := found.Fleet, uint64(0)
	if known.Number != nil {
		lastNumber = *known.Number
	}
	switch {
	case known.Identity == "":
		return Finding{Verdict: Intact} // The daemon has never seen a fleet.
	case fleet == nil:
		return wentBack(Key, "the fleet record is missing")
	case fleet.Identity != known.Identity:
		return wentBack(Key, "the fleet record has a new identity")
	}
	// A counter that is behind needs no new fence while the fleet awaits recovery, since the daemon then puts it back.
	for _, key := range slices.Sorted(maps.Keys(found.Counters)) {
		remembered, ok := known.Counters[key]
		if stored := found.Counters[key]; ok && !fleet.NeedsRecovery && (stored == nil || stored.Before(remembered.Position)) {
			return wentBack(key, "%s is missing or has gone back", key)
		}
	}
	switch {
	//safeguard:lost-upgrade
	case fleet.Format < known.Format: // A fence that was raised in format 1 knows nothing of long reservations.
		return wentBack(Key, "the fleet record is back in format %d", fleet.Format)
	case fleet.Fence > known.Fence && fleet.FenceFor(lastNumber) >= known.Ceiling:
		return Finding{Verdict: AlreadyFenced}
	case fleet.Writes < known.FleetWrites:
		return wentBack(Key, "the fleet record has had %d writes, down from %d", fleet.Writes, known.FleetWrites)
	case fleet.Fence < known.Fence: // A wipe restarts the write count, so a restore after a wipe may lower only the fence.
		return wentBack(Key, "the fleet record has lost its fence")
	}
	for _, number := range slices.Sorted(maps.Keys(found.Machines)) {
		key, stored := MachineKey(number), found.Machines[number]
		//safeguard:write-count
		if stored.Writes < known.Writes[number] {
			return wentBack(key, "%s has had %d writes, down from %d", key, stored.Writes, known.Writes[number])
		}
	}
	return Finding{Verdict: Intact}
}

// DetectOverlap is DetectRollback for a daemon that finds another's claim on a number whose ceiling it has not released.
// An honest successor starts at that ceiling. One that starts lower cannot have seen it, so the store has lost it,
// even if the successor's writes have since made up the count.
func DetectOverlap(number uint64, ownCeiling int64, successor Machine, fleet Record, l layout.Layout) Finding {
	switch {
	case successor.Writes == 0 || successor.byOperator() || successor.floorAtMost(l) >= ownCeiling:
		return Finding{Verdict: Intact}
	case fleet.FenceFor(number) >= ownCeiling:
		return Finding{Verdict: AlreadyFenced}
	}
	key := MachineKey(number)
	return wentBack(key, "%q claimed %s below the ceiling that this daemon holds", successor.Host, key)
}

func wentBack(key, format string, args ...any) Finding {
	return Finding{Verdict: WentBack, Key: key, Evidence: fmt.Sprintf(format, args...)}
}
