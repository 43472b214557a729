// Package declaration reads the files that describe sequences and pools: the TOML file of `idgen apply`, and blocklists.
package declaration

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"example.com/idgen/cmd/idgen/internal/input"
	"example.com/idgen/cmd/idgen/internal/settings"
	"example.com/idgen/protocol"
)

// File is a declaration with the remarks that came up as it was read.
type File struct {
	protocol.Declaration
	Warnings []string

	path       string
	places     map[string]place
	at         keyPath             // of what is being read
	blocklists map[string][]string // by path, so that pools which share a file read it once
	words      int                 // in the blocklist files of all pools
}

// Read reads a TOML file with tables such as [sequences.orders] and [pools.links], whose keys are the flags of create.
func Read(path string) (*File, error) {
	text, err := input.ReadTOML(path)
	if err != nil {
		return nil, err
	}
	var sections map[string]any
	if err := toml.Unmarshal(text, &sections); err != nil {
		if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := fault.Position()
			lines := strings.Split(string(text), "\n")
			return nil, fmt.Errorf(`%s:%d: %.120q is not valid (%s); write [sequences.NAME] or [pools.NAME], and under it lines such as start = 100 or prefix = "p"`,
				path, line, lines[min(line, len(lines))-1], strings.TrimPrefix(fault.Error(), "toml: "))
		}
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f := &File{path: path, places: placesOf(text), blocklists: map[string][]string{}}
	f.Sequences, f.Pools = map[string]protocol.SequenceSettings{}, map[string]protocol.PoolSettings{}
	for _, section := range slices.Sorted(maps.Keys(sections)) {
		if err := f.readSection(section, sections[section]); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, f.places[f.at.String()].line, err)
		}
	}
	if len(f.Sequences)+len(f.Pools) == 0 {
		f.Warnings = append(f.Warnings, path+" declares no sequence and no pool")
	}
	return f, nil
}

func (f *File) readSection(section string, content any) error {
	f.at = keyPath{section}
	read, known := map[string]func(string, map[string]any) error{"sequences": f.readSequence, "pools": f.readPool}[strings.ToLower(section)]
	tables, isTable := content.(map[string]any)
	if !known || !isTable {
		return fmt.Errorf("%.80q is out of place; put each sequence under [sequences.NAME], and each pool under [pools.NAME]", section)
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		f.at = keyPath{section, name}
		table, isTable := tables[name].(map[string]any)
		if !isTable {
			return fmt.Errorf("%.80q under [%s] is not a table; put settings under [%s.NAME]", name, section, section)
		}
		if err := protocol.CheckName(name); err != nil {
			return err
		}
		if err := read(name, table); err != nil {
			return fmt.Errorf("[%s.%s]: %w", section, name, err)
		}
	}
	return nil
}

var errTwice = errors.New("it is given twice; keep one of the two")

func (f *File) readSequence(name string, table map[string]any) error {
	if _, twice := f.Sequences[name]; twice {
		return errTwice
	}
	var s protocol.SequenceSettings
	var isNew *bool
	err := f.readTable(table, map[string]setter{
		"start": number(&s.Start), "stride": number(&s.Stride), "block": number(&s.Block), "max": number(&s.Max),
		"scoped": boolean(&s.Scoped), "max-scopes": number(&s.MaxScopes), "new": boolean(&isNew),
	})
	s.New = isNew != nil && *isNew
	f.Sequences[name] = s
	return err
}

func (f *File) readPool(name string, table map[string]any) error {
	if _, twice := f.Pools[name]; twice {
		return errTwice
	}
	var p protocol.PoolSettings
	var ttl *int64
	var isNew *bool
	err := f.readTable(table, map[string]setter{
		"length": number(&p.Length), "max-length": number(&p.MaxLength), "alphabet": text(&p.Alphabet), "prefix": text(&p.Prefix),
		"ttl": milliseconds(&ttl, input.TypicalTTL), "quarantine": milliseconds(&p.QuarantineMS, input.TypicalQuarantine), "filter": boolean(&p.Filter), "blocklist": f.blocklist(&p.Blocklist),
		"new": boolean(&isNew),
	})
	if err == nil && p.Alphabet == "" && table["alphabet"] != nil {
		f.at, err = append(f.at[:2], "alphabet"), errors.New("alphabet: this is empty; name one, or take the line out")
	}
	p.New = isNew != nil && *isNew
	if ttl != nil {
		p.TTLMS = *ttl
	}
	f.Pools[name] = p
	return err
}

// readTable passes each value of a table to the setter of its key.
func (f *File) readTable(table map[string]any, setters map[string]setter) error {
	known, seen := slices.Sorted(maps.Keys(setters)), map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(table)) {
		f.at = append(f.at[:2], key)
		name := settings.Normalize(key)
		if _, isTable := table[key].(map[string]any); isTable {
			return fmt.Errorf(`%.80q is a table; put a name that has a dot in quotes, as in [sequences."eu.orders"]`, key)
		}
		if setters[name] == nil {
			if meant := input.Nearest(name, known); meant != "" {
				return fmt.Errorf("%.80q is not a setting; did you mean %s?", key, meant)
			}
			return fmt.Errorf("%.80q is not a setting; use one of %s", key, strings.Join(known, ", "))
		}
		if seen[name] {
			return fmt.Errorf("%s: %w", name, errTwice)
		}
		seen[name] = true
		value := table[key]
		if number, isFloat := value.(float64); isFloat {
			value = float{number, f.places[f.at.String()].text}
		}
		if err := setters[name](value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}
