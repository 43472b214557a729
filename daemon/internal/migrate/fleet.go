// Package migrate reads what earlier releases stored, and turns it into what this one stores. Nothing else knows an old format.
package migrate

import (
	"fmt"
	"slices"
	"strings"

	"example.com/idgen/daemon/internal/fleet"
)

// mostHostsNamed bounds the hosts that an error names.
const mostHostsNamed = 10

// Fleet returns a fleet record of format 1 in today's format, or says what the migration has to wait for. The
// records of numbers and counters need no change, since format 2 only added fields to them.
//
// A daemon of the first release may still claim a number just after machines were listed. That does no harm:
// it holds a short lease as it always did, and stops when it finds that it cannot read the fleet record.
func Fleet(old fleet.Record, machines fleet.Machines, tick int64) (fleet.Record, error) {
	var hosts []string
	for _, machine := range machines {
		//safeguard:migration-waits-for-all
		if machine.Damage == nil && machine.Held() && WriterFormat(machine.Machine) == 1 {
			hosts = append(hosts, fmt.Sprintf("%q", machine.Host))
		}
	}
	slices.Sort(hosts)
	if hosts = slices.Compact(hosts); len(hosts) > 0 {
		return old, fmt.Errorf("the fleet is in format 1, and daemons that know no other hold numbers on %s (hosts in all: %d); upgrade or stop them",
			strings.Join(hosts[:min(len(hosts), mostHostsNamed)], ", "), len(hosts))
	}
	// Format 1 does not say when its fence was raised, so the latest possible moment is taken.
	migrated := old
	migrated.Format, migrated.FencedAt = fleet.Format, min(old.Fence().Even, tick)
	return migrated, nil
}

// WriterFormat returns the newest format that the daemon which wrote a record can work in, or 0 if a command wrote it.
func WriterFormat(machine fleet.Machine) int {
	switch {
	case machine.ByOperator():
		return 0
	case machine.Member == "":
		return 1
	}
	return max(machine.NewestFormat, 2)
}
