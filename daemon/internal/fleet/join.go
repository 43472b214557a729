package fleet

import (
	"cmp"
	"fmt"

	"example.com/idgen/daemon/internal/record"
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

// draft returns the record with which this daemon would found its fleet. After a wipe
// the fleet keeps its identity and format, so that the daemons that are stopped now can start again.
func (m *Member) draft(known memory.Fleet) Record {
	l, format := m.config.Layout, Format2
	if known.Identity != "" {
		format = max(known.Format, Format1) // The fleet may still have daemons of the first release.
	}
	return Record{
		Header:   record.Header{Format: format},
		Identity: cmp.Or(known.Identity, m.config.Identity), Layout: l.String(), TickMS: l.Tick.Milliseconds(), EpochMS: l.Epoch.UnixMilli(),
		LongestTTLMS: cmp.Or(known.LongestTTLMS, Milliseconds(m.config.TTL)),
	}
}

// checkMayJoin refuses a store that this daemon must not use. stored is nil if the store has no fleet record.
// With joined, the daemon has already read its fleet at this address. A loss there is a wipe, which DetectRollback deals with.
func (m *Member) checkMayJoin(stored *Record, known memory.Fleet, joined bool) error {
	moved := known.Address != "" && known.Address != m.config.Address
	switch {
	case stored != nil && (joined || known.Identity == "" || known.Identity == stored.Identity):
		return m.checkLayout(*stored)
	case stored != nil:
		return mismatch("state-dir", "the state folder remembers the fleet %s%s, but the store%s holds the fleet %s; "+
			"check --consul and --consul-prefix, or, to join this fleet, use an empty state folder",
			known.Identity, at(known.Address), at(m.config.Address), stored.Identity)
	//safeguard:no-founding-elsewhere
	case moved && !joined:
		// The fleet may well be alive at the old address. A second one here would repeat all its values.
		return mismatch("consul", "the state folder remembers the fleet %s at %s, but Consul at %s holds no fleet under this prefix; "+
			"set --consul back, or first restore a snapshot of the fleet at the new address. "+
			"If the fleet is gone for good, start on an empty state folder, then run `idgen import` and `idgen recover`",
			known.Identity, known.Address, m.config.Address)
	//safeguard:remembered-layout
	case known.Layout != "":
		return m.checkLayout(recalled(known))
	}
	return nil
}

func (m *Member) checkLayout(fleet Record) error {
	if setting, recorded, given := fleet.Differs(m.config.Layout); setting != "" {
		return mismatch(setting, "this daemon has the %s %s, but its fleet has %s; use the fleet's, "+
			"or start a new fleet with another --state-dir and, on Consul, another --consul-prefix", setting, given, recorded)
	}
	return nil
}

func at(address string) string {
	if address == "" {
		return ""
	}
	return " at " + address
}
