package restore

import (
	"fmt"

	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/state/memory"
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

// CheckRememberedLayout refuses a layout other than the one that the state folder remembers of its fleet.
// The store would refuse it too, but while the store is away the mistake would look like part of the outage.
func (g *Guard) CheckRememberedLayout() error {
	//safeguard:remembered-layout
	if known := g.config.Memory.Recall(); known.Layout != "" {
		return g.checkLayout(recalled(known.Fleet))
	}
	return nil
}

// checkMayJoin refuses a store that this daemon must not use. stored is nil if the store has no fleet record.
// With joined, this process has already read its fleet at this address. A loss there is a wipe, which findLoss deals with.
func (g *Guard) checkMayJoin(stored *fleet.Record, known memory.Fleet, joined bool) error {
	moved := known.Address != "" && known.Address != g.config.Address
	switch {
	case stored != nil && (joined || known.Identity == "" || known.Identity == stored.Identity):
		return g.checkLayout(*stored)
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

func (g *Guard) checkLayout(r fleet.Record) error {
	if setting, recorded, given := r.Differs(g.config.Layout); setting != "" {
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
