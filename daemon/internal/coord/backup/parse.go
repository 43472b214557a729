package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unicode/utf16"

	"example.com/idgen/daemon/internal/coord/counter"
	"example.com/idgen/daemon/internal/coord/fleet"
	"example.com/idgen/daemon/internal/issue/keys"
	"example.com/idgen/daemon/internal/issue/sequence"
	"example.com/idgen/daemon/internal/storage/record"
	"example.com/idgen/protocol"
)

// Contents is an export whose records have all been checked.
type Contents struct {
	final    bool // whether its counters are known to be the highest there have been
	fleet    fleet.Record
	machines map[uint64]fleet.Machine
	counters []counter.Named
}

// Parse reads an export. Its errors are BAD_REQUEST.
func Parse(data []byte) (*Contents, error) {
	contents, err := parse(asUTF8(data))
	if err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "nothing was imported: %v", err)
	}
	return contents, nil
}

// asUTF8 undoes what Windows editors and PowerShell's redirection do to a file.
func asUTF8(data []byte) []byte {
	wide, ok := bytes.CutPrefix(data, []byte{0xFF, 0xFE})
	if !ok {
		return bytes.TrimPrefix(data, []byte("\uFEFF"))
	}
	units := make([]uint16, len(wide)/2)
	for i := range units {
		units[i] = uint16(wide[2*i]) | uint16(wide[2*i+1])<<8
	}
	return []byte(string(utf16.Decode(units)))
}

func parse(data []byte) (*Contents, error) {
	var f file
	if err := record.Decode("the file", data, &f); err != nil {
		return nil, err
	}
	c := &Contents{machines: map[uint64]fleet.Machine{}}
	if err := record.Decode("the file's fleet record", f.Fleet, &c.fleet); err != nil {
		return nil, err
	}
	c.final = f.Retired && !c.fleet.Blocked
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
	if err := c.parseCounters(sequence.Kind, f.Sequences); err != nil {
		return nil, err
	}
	return c, c.parseCounters(keys.Kind, f.Pools)
}

func (c *Contents) parseCounters(kind *counter.Kind, section map[string]json.RawMessage) error {
	for _, name := range slices.Sorted(maps.Keys(section)) {
		if err := protocol.CheckName(name); err != nil {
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
