// Package backup moves the store's contents to and from one JSON file.
package backup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/idgen/daemon/internal/counter"
	"example.com/idgen/daemon/internal/counter/keys"
	"example.com/idgen/daemon/internal/counter/sequence"
	"example.com/idgen/daemon/internal/fleet"
	"example.com/idgen/daemon/internal/migrate"
	"example.com/idgen/daemon/internal/record"
	"example.com/idgen/protocol"
)

const (
	// fileFormat is the format of the file itself. Each record in it has its own.
	fileFormat = 2
	// mostRecordBytes bounds what is held of the text at once. Consul stores no record above 512 KiB.
	mostRecordBytes = 2 << 20
)

// requiredParts are the members of the file's object. It may also have a notice, which is only for people.
var requiredParts = []string{"format", "exported_at", "retired", "fleet", "past", "machines", "sequences", "scopes", "pools"}

// Contents is an export whose records have all been checked.
type Contents struct {
	format     int
	retired    bool // whether its counters were the highest there had been when its store stopped for good
	exportedAt time.Time
	fleet      fleet.Record
	past       counter.Past
	machines   map[uint64]fleet.Machine

	sequences, scopes, pools *spool
	familyInUse              string // the name of a family that has scopes, if there is one; one that was put back after a wipe may have lost them
}

// Parse reads a whole export, also one that Windows has saved as UTF-16. Its errors are BAD_REQUEST.
func Parse(file io.Reader) (*Contents, error) {
	c := &Contents{
		machines:  map[uint64]fleet.Machine{},
		sequences: &spool{kind: sequence.Kind}, scopes: &spool{kind: sequence.ScopeKind}, pools: &spool{kind: keys.Kind},
	}
	p := &parser{source: transform.NewReader(file, unicode.BOMOverride(transform.Nop)), contents: c}
	p.decoder = json.NewDecoder(p)
	err := p.file()
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("the file is not JSON (%w); give the whole output of `idgen export`", syntax)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends too soon; give the whole output of `idgen export`")
	}
	if err != nil {
		return nil, protocol.Errorf(protocol.BadRequest, "nothing was imported: near line %d, %v", p.line(), err)
	}
	return c, nil
}

// A parser goes through a file record by record.
type parser struct {
	source   io.Reader
	read     int64 // bytes of source
	lineEnds int   // in those
	decoder  *json.Decoder
	value    json.RawMessage
	contents *Contents
	families []uint64 // the hashed names of the sequences that have scopes in the file
}

// Read feeds the decoder, which keeps all that it has read of the value that it is at.
func (p *parser) Read(into []byte) (int, error) {
	pending := p.read - p.decoder.InputOffset()
	if pending > mostRecordBytes {
		return 0, fmt.Errorf("a part of the file goes on for more than %d MiB, which no stored record does", mostRecordBytes>>20)
	}
	// The decoder scans pending white space again after each read, so short reads would make a long stretch slow.
	n, err := io.ReadAtLeast(p.source, into, min(len(into), int(pending)+1))
	p.lineEnds += bytes.Count(into[:n], []byte("\n"))
	if p.read += int64(n); n > 0 {
		return n, nil
	}
	return 0, err
}

// line returns the line up to which the decoder has accepted the file.
func (p *parser) line() int {
	pending, _ := io.ReadAll(p.decoder.Buffered()) // This reads from memory.
	return 1 + p.lineEnds - bytes.Count(bytes.TrimLeft(pending, " \t\r\n"), []byte("\n"))
}

func (p *parser) file() error {
	c := p.contents
	var seen []string
	err := p.object("the file", func(name string) error {
		if slices.Contains(seen, name) {
			return fmt.Errorf("the file has the part %q twice; give the output of one `idgen export`", name)
		}
		seen = append(seen, name)
		return p.part(name)
	})
	if err != nil {
		return err
	}
	if _, err := p.decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the file's object; give the output of one `idgen export`")
	}
	for _, name := range requiredParts {
		//safeguard:whole-exports-only
		if !slices.Contains(seen, name) && !migrate.ExportMayLack(c.format, name) {
			return fmt.Errorf("the file lacks the part %q; give the whole output of `idgen export`", name)
		}
	}
	if c.familyInUse != "" && !slices.Contains(seen, "scopes") {
		return fmt.Errorf(`the file has no "scopes", though its sequence %s counts some; give the whole output of `+"`idgen export`", c.familyInUse)
	}
	if err := p.checkFamilies(); err != nil {
		return err
	}
	c.retired = c.retired && !c.fleet.NeedsRecovery
	// A loss that awaited its recovery at the export is not the one that the next margin will be about.
	c.past.Unbounded, c.past.Open = c.past.Unbounded || c.past.Open || c.fleet.NeedsRecovery, false
	return nil
}

// checkFamilies refuses a sequence that has scopes in the file but no field for them, since it would come back as a plain one.
func (p *parser) checkFamilies() error {
	slices.Sort(p.families)
	return p.contents.sequences.inBatches(func(batch []counter.Named) error {
		for _, c := range batch {
			_, hasScopes := slices.BinarySearch(p.families, maphash.String(nameSeed, c.Name))
			if hasScopes && c.Record.Common().Scopes == nil && counter.Live(c.Record) {
				return fmt.Errorf(`the file has scopes of the sequence %s, which lacks the field "scopes"; put that back, or take them out`, c.Name)
			}
		}
		return nil
	})
}

// object calls member with the name of each member of the next value, which member must then read.
func (p *parser) object(what string, member func(name string) error) error {
	start, err := p.decoder.Token()
	if err != nil {
		return err
	}
	if start != json.Delim('{') {
		return fmt.Errorf("%s is not a JSON object; give the whole output of `idgen export`", what)
	}
	for p.decoder.More() {
		name, err := p.decoder.Token()
		if err == nil {
			err = member(name.(string))
		}
		if err != nil {
			return err
		}
	}
	_, err = p.decoder.Token()
	return err
}

func (p *parser) part(name string) error {
	c := p.contents
	switch name {
	case "format":
		err := p.plain(name, &c.format)
		if err == nil && (c.format < 1 || c.format > fileFormat) {
			return fmt.Errorf("the file has format %d and this idgen knows only formats 1 to %d; upgrade idgen", c.format, fileFormat)
		}
		return err
	case "exported_at":
		return p.plain(name, &c.exportedAt)
	case "retired":
		return p.plain(name, &c.retired)
	case "notice":
		return p.plain(name, new(string))
	case "fleet":
		return p.record("the file's fleet record", &c.fleet)
	case "past":
		return p.record(`the file's "past"`, &c.past)
	case "machines":
		return p.object(`the file's "machines"`, p.machine)
	case "sequences":
		return p.counters(name, c.sequences)
	case "scopes":
		return p.counters(name, c.scopes)
	case "pools":
		return p.counters(name, c.pools)
	}
	return fmt.Errorf("the file has a part %.80q, which this idgen does not know; correct its name, or upgrade idgen", name)
}

// plain reads a part that is a number, a text or a switch.
func (p *parser) plain(name string, into any) error {
	if err := p.decoder.Decode(&p.value); err != nil {
		return err
	}
	if string(p.value) == "null" || json.Unmarshal(p.value, into) != nil {
		return fmt.Errorf("the file's %q is not as `idgen export` writes it; give that output unchanged", name)
	}
	return nil
}

func (p *parser) record(what string, into record.Record) error {
	if err := p.decoder.Decode(&p.value); err != nil {
		return err
	}
	err := record.Decode(what, p.value, into)
	//safeguard:whole-records-only
	if err == nil {
		err = checkFields(what, p.value, reflect.TypeOf(into).Elem())
	}
	return err
}

func (p *parser) machine(name string) error {
	number, ok := fleet.NumberOf(fleet.MachineFolder + name)
	if _, twice := p.contents.machines[number]; !ok || twice {
		return fmt.Errorf("%.80q in the file's machines is not a number, or is there twice; take it out", name)
	}
	var machine fleet.Machine
	err := p.record("the file's machine "+name, &machine)
	p.contents.machines[number] = machine
	return err
}

func (p *parser) counters(part string, into *spool) error {
	err := p.object(fmt.Sprintf("the file's %q", part), func(name string) error {
		if err := into.kind.CheckName(name); err != nil {
			return err
		}
		r := into.kind.New()
		if err := p.record("the file's "+into.kind.Name+" "+name, r); err != nil {
			return err
		}
		if scopes := r.Common().Scopes; scopes != nil && scopes.Count > 0 && counter.Live(r) && !r.Common().AwaitsRecovery() {
			p.contents.familyInUse = name
		}
		if family, _, isScope := strings.Cut(name, "/"); isScope {
			if hash := maphash.String(nameSeed, family); len(p.families) == 0 || p.families[len(p.families)-1] != hash {
				p.families = append(p.families, hash)
			}
		}
		return into.add(name, r)
	})
	if err != nil {
		return err
	}
	return into.finish()
}
