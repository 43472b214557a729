package backup

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

// Contents is an export whose records have all been checked.
type Contents struct {
	retired    bool // whether its counters were the highest there had been when its store stopped for good
	exportedAt time.Time
	fleet      fleet.Record
	machines   map[uint64]fleet.Machine
	counters   []counter.Named
	load       load
}

// Parse reads an export. Its errors are BAD_REQUEST.
func Parse(data []byte) (*Contents, error) {
	contents, err := parse(data)
	if err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "nothing was imported: %v", err)
	}
	return contents, nil
}

// utf8Text undoes what Windows does to a file: editors add a byte order mark, and PowerShell's redirection writes UTF-16.
func utf8Text(data []byte) ([]byte, error) {
	if !bytes.HasPrefix(data, []byte{0xFF, 0xFE}) && !bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

func parse(data []byte) (*Contents, error) {
	data, err := utf8Text(data)
	if err != nil {
		return nil, err
	}
	var f file
	if err := record.Decode("the file", data, &f); err != nil {
		return nil, err
	}
	c := &Contents{machines: map[uint64]fleet.Machine{}}
	for _, part := range []section{f.Machines, f.Sequences, f.Scopes, f.Pools} {
		if err := part.each(c.load.add); err != nil {
			return nil, err
		}
	}
	if err := c.load.check(); err != nil {
		return nil, err
	}
	if err := record.Decode("the file's fleet record", f.Fleet, &c.fleet); err != nil {
		return nil, err
	}
	c.retired, c.exportedAt = f.Retired && !c.fleet.NeedsRecovery, f.ExportedAt
	if err := f.Machines.each(c.parseMachine); err != nil {
		return nil, err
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

func (c *Contents) parseMachine(name string, value []byte) error {
	number, ok := fleet.NumberOf(fleet.MachineFolder + name)
	if !ok {
		return fmt.Errorf("%.80q in the file's machines is not a number; take it out", name)
	}
	var machine fleet.Machine
	err := record.Decode("the file's machine "+name, value, &machine)
	c.machines[number] = machine
	return err
}

// parseCounters appends the counters of a section in order of name.
func (c *Contents) parseCounters(kind *counter.Kind, records section) error {
	start := len(c.counters)
	err := records.each(func(name string, value []byte) error {
		if err := kind.CheckName(name); err != nil {
			return err
		}
		if len(value) > protocol.MaxRecordBytes {
			return fmt.Errorf("the file's %s %s has more than %d bytes, which no stored record has; take it out", kind.Name, name, protocol.MaxRecordBytes)
		}
		r, err := kind.Decode(name, value)
		c.counters = append(c.counters, counter.Named{Kind: kind, Name: name, Record: r})
		return err
	})
	if err != nil {
		return err
	}
	added := c.counters[start:]
	slices.SortFunc(added, func(a, b counter.Named) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(added); i++ {
		if added[i].Name == added[i-1].Name {
			return fmt.Errorf("the file has the %s %s twice; keep the one that is further on", kind.Name, added[i].Name)
		}
	}
	return nil
}
