package backup

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/protocol"
)

// Contents is an export whose records have all been checked.
type Contents struct {
	retired    bool // whether its counters were the highest there had been when its store stopped for good
	exportedAt time.Time
	fleet      fleet.Record
	machines   map[uint64]fleet.Machine
	counters   []counter.Named
}

// Parse reads an export. Its errors are BAD_REQUEST.
func Parse(data []byte) (*Contents, error) {
	contents, err := parse(data)
	if err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "nothing was imported: %v", err)
	}
	return contents, nil
}

func parse(data []byte) (*Contents, error) {
	// Windows editors add a byte order mark, and PowerShell's redirection writes UTF-16.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, err
	}
	var f file
	if err := record.Decode("the file", data, &f); err != nil {
		return nil, err
	}
	c := &Contents{machines: map[uint64]fleet.Machine{}}
	if err := record.Decode("the file's fleet record", f.Fleet, &c.fleet); err != nil {
		return nil, err
	}
	c.retired, c.exportedAt = f.Retired && !c.fleet.NeedsRecovery, f.ExportedAt
	for name, value := range f.Machines {
		number, ok := fleet.NumberOf(fleet.MachineFolder + name)
		if !ok {
			return nil, fmt.Errorf("%.80q in the file's machines is not a number; take it out", name)
		}
		var machine fleet.Machine
		if err := record.Decode("the file's machine "+name, value, &machine); err != nil {
			return nil, err
		}
		c.machines[number] = machine
	}
	// An import writes in this order. If a family came before its scopes, a caller could start one of them anew in between.
	if err := c.parseCounters(sequence.ScopeKind, f.Scopes); err != nil {
		return nil, err
	}
	if err := c.parseCounters(sequence.Kind, f.Sequences); err != nil {
		return nil, err
	}
	return c, c.parseCounters(keys.Kind, f.Pools)
}

func (c *Contents) parseCounters(kind *counter.Kind, section map[string]json.RawMessage) error {
	for _, name := range slices.Sorted(maps.Keys(section)) {
		if err := kind.CheckName(name); err != nil {
			return err
		}
		r, err := kind.Decode(name, section[name])
		if err != nil {
			return err
		}
		c.counters = append(c.counters, counter.Named{Kind: kind, Name: name, Record: r})
	}
	return nil
}
