package restore

import (
	"fmt"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
	"example.com/idgen/protocol/layout"
)

// MismatchError says that this daemon cannot join the fleet that it found.
type MismatchError struct {
	Setting string
	Reason  string
}

func (e *MismatchError) Error() string { return e.Reason }

func mismatch(setting, format string, args ...any) error {
	return &MismatchError{Setting: setting, Reason: fmt.Sprintf(format, args...)}
}

// CheckRememberedLayout refuses a layout other than the one that the state folder remembers of its fleet. The store
// would refuse it too, but it may be away, and until it answers a resumed lease would be read in the wrong ticks.
func CheckRememberedLayout(known memory.Fleet, l layout.Layout) error {
	//safeguard:remembered-layout
	if known.Layout != "" {
		return checkLayout(recalled(known), l)
	}
	return nil
}

// checkMayJoin refuses a store that this daemon must not use. stored is nil if the store has no fleet record.
// With joined, this process has already read its fleet at this address. A loss there is a wipe, which findLoss deals with.
func (g *Guard) checkMayJoin(stored *fleet.Record, known memory.Fleet, joined bool) error {
	moved := known.Address != "" && known.Address != g.config.Address
	switch {
	case stored != nil && (joined || known.Identity == "" || known.Identity == stored.Identity):
		return checkLayout(*stored, g.config.Layout)
	case stored != nil:
		return mismatch("state-dir", "the state folder remembers the fleet %s%s, but the store%s holds the fleet %s; "+
			"check the store's address and its prefix or schema, or, to join this fleet, use an empty state folder",
			known.Identity, at(known.Address), at(g.config.Address), stored.Identity)
	//safeguard:no-founding-elsewhere
	case moved && !joined:
		// The fleet may well be alive at the old address. A second one here would repeat all its values.
		return mismatch("", "the state folder remembers the fleet %s at %s, but the store at %s holds no fleet; "+
			"set the address back, or first restore a snapshot of the fleet at the new one. "+
			"If the fleet is gone for good, start on an empty state folder, then run `idgen init --after-loss`, `idgen import` and `idgen recover`",
			known.Identity, known.Address, g.config.Address)
	}
	return nil
}

func checkLayout(r fleet.Record, l layout.Layout) error {
	if setting, recorded, given := r.Differs(l); setting != "" {
		return mismatch(setting, "this daemon has the %s %s, but its fleet has %s; use the fleet's, "+
			"or start a new fleet with another --state-dir and, in a shared store, another prefix or schema", setting, given, recorded)
	}
	return nil
}

func at(address string) string {
	if address == "" {
		return ""
	}
	return " at " + address
}
